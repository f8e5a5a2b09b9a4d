"""Estimates are stored with one index fewer, and without a look-up of the job for each row."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("DROP INDEX estimates_project_id_number_idx")
    op.execute("""
        ALTER TABLE estimates
            DROP CONSTRAINT estimates_job_id_fkey, DROP CONSTRAINT estimates_pkey, ADD PRIMARY KEY (project_id, number)
    """)
