"""What a job is doing, in words."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.execute("ALTER TABLE jobs ADD stage text")
