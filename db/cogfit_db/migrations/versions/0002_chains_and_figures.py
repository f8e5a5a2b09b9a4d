"""Jobs that read other jobs, figures, and archives."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("ALTER TABLE datasets ADD kind text NOT NULL DEFAULT 'table'")
    op.execute("ALTER TABLE jobs ADD figures json NOT NULL DEFAULT '[]'")
    op.execute("""
        ALTER TABLE job_inputs
            ALTER dataset_id DROP NOT NULL, ADD parent_id text REFERENCES jobs, ADD parent_table text
    """)
    op.execute("CREATE INDEX ON job_inputs (parent_id)")
