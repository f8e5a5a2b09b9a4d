"""The read options that an upload asked for."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0011", "0010"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("asked", sa.JSON))
