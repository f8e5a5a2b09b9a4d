"""The code that planned each unit and that each worker runs, and why a figure failed."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # The tables are locked in the order in which a running worker's sweeper takes them.
    op.execute("ALTER TABLE units ADD code text, ADD error json")
    op.execute("ALTER TABLE workers ADD code text")
    op.execute("""
        ALTER TABLE units ADD CONSTRAINT units_run_by_their_code
        CHECK (state <> 'running' OR code IS NULL OR code = versions ->> 'code_sha256')
    """)
