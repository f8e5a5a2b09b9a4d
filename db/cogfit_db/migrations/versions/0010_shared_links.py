"""Links to reports that can be revoked."""

from alembic import op

revision = "0010"
down_revision = "0009"

_SCHEMA = """
CREATE TABLE shared_links (
    id text PRIMARY KEY,
    job_id text NOT NULL REFERENCES jobs ON DELETE CASCADE,
    key_id text NOT NULL REFERENCES api_keys,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON shared_links (job_id);
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
