"""Kinds of keys, idempotency, reruns, and queues and lists by project."""

from alembic import op

revision = "0003"
down_revision = "0002"

_STATEMENTS = """
ALTER TABLE projects ADD secret text NOT NULL DEFAULT gen_random_uuid()::text || gen_random_uuid()::text;
ALTER TABLE api_keys ADD read_only boolean NOT NULL DEFAULT false, ADD operator boolean NOT NULL DEFAULT false;

ALTER TABLE jobs ADD rerun json;
CREATE INDEX ON jobs (project_id, state, number);

ALTER TABLE units ADD project_id integer, ADD long boolean NOT NULL DEFAULT false;
UPDATE units SET project_id = jobs.project_id FROM jobs WHERE jobs.id = units.job_id;
ALTER TABLE units ALTER project_id SET NOT NULL;
DROP INDEX units_queued_idx;
CREATE INDEX units_queued_idx ON units (project_id, turn, id) WHERE state = 'queued';

ALTER TABLE estimates ADD project_id integer, ADD model text;
UPDATE estimates SET project_id = jobs.project_id, model = jobs.model FROM jobs WHERE jobs.id = estimates.job_id;
ALTER TABLE estimates ALTER project_id SET NOT NULL, ALTER model SET NOT NULL;
DROP INDEX estimates_participant_number_idx;
CREATE INDEX ON estimates (project_id, number);
CREATE INDEX ON estimates (project_id, participant, number);
CREATE INDEX ON estimates (project_id, parameter, number);
CREATE INDEX ON estimates (project_id, model, number);

CREATE TABLE requests (
    project_id integer NOT NULL REFERENCES projects,
    key text NOT NULL,
    fingerprint text NOT NULL,
    made json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, key)
);
CREATE INDEX ON requests (created_at)
"""


def upgrade() -> None:
    for statement in _STATEMENTS.split(";"):
        op.get_bind().exec_driver_sql(statement)
