"""The schema. A test holds the migrations to it."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

REVISION = "0012"
"""The migration that this schema is the result of."""

ENDED = ("succeeded", "failed", "cancelled")

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)


def _required(name: str, kind: Any, *details: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *details, nullable=False, **options)


def _owner(name: str, target: str, **options: Any) -> sa.Column[Any]:
    return _required(name, sa.Text, sa.ForeignKey(target, ondelete="CASCADE"), **options)


def _time(name: str) -> sa.Column[Any]:
    return sa.Column(name, sa.DateTime(timezone=True))


def _created() -> sa.Column[Any]:
    return _required("created_at", sa.DateTime(timezone=True), server_default=sa.func.now())


def _resource() -> list[sa.Column[Any]]:
    """Makes the columns of any resource: a public id, a number that orders lists, and who made it."""
    return [
        sa.Column("id", sa.Text, primary_key=True),
        _required("number", sa.BigInteger, sa.Identity()),
        _required("project_id", sa.Integer, sa.ForeignKey("projects.id")),
        _required("key_id", sa.Text, sa.ForeignKey("api_keys.id")),
        _created(),
    ]


def _chunks(name: str, owner: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        _owner("owner", owner, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary),  # It is here or in the shared chunk.
        sa.Column("shared_id", sa.BigInteger, sa.ForeignKey("shared_chunks.id")),
        sa.Index(None, "shared_id", postgresql_where=sa.text("shared_id IS NOT NULL")),
    )


# JSON rather than JSONB, because JSONB would reorder a spec's keys.
_JSON = sa.JSON(none_as_null=True)

projects = sa.Table(
    "projects",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    _required("name", sa.Text, unique=True),
    _required("secret", sa.Text, server_default=sa.text("gen_random_uuid()::text || gen_random_uuid()::text")),
    sa.Column("quota", sa.BigInteger),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("project_id", sa.Integer, sa.ForeignKey("projects.id")),
    _required("name", sa.Text),
    _required("sha256", sa.Text, unique=True),
    _created(),
    _time("revoked_at"),
    _required("read_only", sa.Boolean, server_default="false"),
    _required("operator", sa.Boolean, server_default="false"),
)

datasets = sa.Table(
    "datasets",
    metadata,
    *_resource(),
    _required("name", sa.Text),
    _required("kind", sa.Text, server_default="table"),
    _required("sha256", sa.Text),
    _required("size", sa.BigInteger),
    _required("n_rows", sa.BigInteger),
    _required("columns", _JSON),
    _required("read", _JSON),
    sa.Column("asked", _JSON),  # The read options that were given, before the rest were worked out.
    sa.Column("recipe", sa.Text),  # The hash of the options that were asked for, and of the code that read it.
    sa.Index(None, "project_id", "sha256"),
    sa.Index(None, "project_id", "number"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    *_resource(),
    _required("task", sa.Text),
    sa.Column("model", sa.Text),
    _required("state", sa.Text, server_default="queued"),
    _required("submitted_spec", _JSON),
    _required("spec", _JSON),
    _required("versions", _JSON),
    _required("warnings", _JSON, server_default="[]"),
    _required("tables", _JSON, server_default="[]"),
    _required("figures", _JSON, server_default="[]"),
    sa.Column("error", _JSON),
    _required("round", sa.Integer, server_default="0"),
    _required("units_total", sa.Integer, server_default="0"),
    _required("units_done", sa.Integer, server_default="0"),
    _time("started_at"),
    _time("finished_at"),
    sa.Column("rerun", _JSON),
    sa.Column("webhook", _JSON),
    _time("webhook_due"),
    _required("files", _JSON, server_default="[]"),
    _required("reading", _JSON, server_default="[]"),
    _required("labels", JSONB, server_default="{}"),  # The spec's, in a form that can be searched.
    sa.Column("stage", sa.Text),
    sa.Index(None, "labels", postgresql_using="gin"),
    sa.Index(None, "project_id", "task", "number"),
    sa.Index(None, "project_id", "model", "number"),
    sa.Index(None, "project_id", "created_at"),
    sa.Index(None, "webhook_due", postgresql_where=sa.text("webhook_due IS NOT NULL")),
    sa.Index(None, "project_id", "state", "number"),
    sa.Index(None, "project_id", "number"),
)

job_inputs = sa.Table(
    "job_inputs",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    sa.Column("field", sa.Text, primary_key=True),
    sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id"), index=True),
    sa.Column("parent_id", sa.Text, sa.ForeignKey("jobs.id"), index=True),
    sa.Column("parent_table", sa.Text),
)

units = sa.Table(
    "units",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    _owner("job_id", "jobs.id"),
    _required("round", sa.Integer),
    _required("position", sa.Integer),
    _required("kind", sa.Text),
    _required("turn", sa.BigInteger),
    _required("state", sa.Text, server_default="queued"),
    _required("attempts", sa.Integer, server_default="0"),
    sa.Column("worker", sa.Text),
    sa.Column("versions", _JSON),
    _time("lease_until"),
    sa.Column("input", sa.LargeBinary),
    sa.Column("output", sa.LargeBinary),
    _required("project_id", sa.Integer),
    _required("long", sa.Boolean, server_default="false"),
    sa.Column("code", sa.Text),  # The hash of the code that planned it, if only that code can read its input.
    sa.Column("error", _JSON),  # Why a figure last failed. Any other unit's error is its job's.
    sa.UniqueConstraint("job_id", "round", "position"),
    # A claim heeds `code` by itself. This stops the workers from before that column, whose claims do not.
    sa.CheckConstraint(
        "state <> 'running' OR code IS NULL OR code = versions ->> 'code_sha256'", name="units_run_by_their_code"
    ),
    sa.Index("units_queued_idx", "project_id", "turn", "id", postgresql_where=sa.text("state = 'queued'")),
    sa.Index("units_leased_idx", "lease_until", postgresql_where=sa.text("state = 'running'")),
)

estimates = sa.Table(
    "estimates",
    metadata,
    _required("number", sa.BigInteger, sa.Identity()),
    _required("job_id", sa.Text),  # A foreign key would be checked for each row, while a user waits for the job's end.
    _required("participant", sa.Text),
    _required("factors", _JSON),
    _required("parameter", sa.Text),
    sa.Column("estimate", sa.Double),
    sa.Column("se", sa.Double),
    sa.Column("lower", sa.Double),
    sa.Column("upper", sa.Double),
    _required("status", sa.Text),
    _required("project_id", sa.Integer),
    _required("model", sa.Text),
    sa.PrimaryKeyConstraint("project_id", "number"),
    sa.Index(None, "job_id", "number"),
    sa.Index(None, "project_id", "model", "number"),
    sa.Index(None, "project_id", "participant", "number"),
    sa.Index(None, "project_id", "parameter", "number"),
)

shared_links = sa.Table(
    "shared_links",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _owner("job_id", "jobs.id"),
    _required("key_id", sa.Text, sa.ForeignKey("api_keys.id")),
    _required("expires_at", sa.DateTime(timezone=True)),
    sa.Index(None, "job_id"),
)

requests = sa.Table(
    "requests",
    metadata,
    _required("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    _required("fingerprint", sa.Text),
    _required("made", _JSON),
    _created(),
    sa.Index(None, "created_at"),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("alive_until", sa.DateTime(timezone=True)),
    sa.Column("code", sa.Text),
)

shared_chunks = sa.Table(
    "shared_chunks",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    _required("project_id", sa.Integer, sa.ForeignKey("projects.id")),
    _required("sha256", sa.LargeBinary),
    _required("size", sa.Integer),
    _required("data", sa.LargeBinary),  # It is compressed if it is shorter than `size`.
    sa.UniqueConstraint("project_id", "sha256"),
)
dataset_chunks = _chunks("dataset_chunks", "datasets.id")
job_chunks = _chunks("job_chunks", "jobs.id")
