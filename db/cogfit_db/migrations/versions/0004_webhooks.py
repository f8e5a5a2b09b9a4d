"""Webhooks, and files among a job's results."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute("ALTER TABLE jobs ADD webhook json, ADD webhook_due timestamptz, ADD files json NOT NULL DEFAULT '[]'")
    op.execute("CREATE INDEX ON jobs (webhook_due) WHERE webhook_due IS NOT NULL")
