"""How each job's data were read."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("ALTER TABLE jobs ADD reading json NOT NULL DEFAULT '[]'")
