"""Datasets and jobs as a project sees them: its own, and no sign of anyone else's."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from cogfit_db.tables import ENDED, datasets, job_inputs, jobs

Row = sa.Row[*tuple[Any, ...]]


class Caller(NamedTuple):
    project_id: int
    key_id: str
    read_only: bool = False
    operator: bool = False
    secret: str = ""
    """The project's secret seals what is handed out."""

    @property
    def as_owner(self) -> dict[str, Any]:
        return {"project_id": self.project_id, "key_id": self.key_id}


class NotFoundError(Exception):
    pass


class ConflictError(Exception):
    pass


class ParameterError(Exception):
    """A query parameter or a header is at fault."""

    def __init__(self, parameter: str, message: str) -> None:
        super().__init__(message)
        self.parameter = parameter


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def get(connection: sa.Connection, table: sa.Table, caller: Caller, id: str, *, lock: bool = False) -> Row:
    query = table.select().filter_by(id=id, project_id=caller.project_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        raise NotFoundError(f"There is no {table.name.removesuffix('s')} {id[:60]!r}.")
    return row


def newest(
    connection: sa.Connection, table: sa.Table, caller: Caller, before: int | None, limit: int, **equal: Any
) -> Sequence[Row]:
    query = table.select().filter_by(project_id=caller.project_id, **equal)
    if before is not None:
        query = query.where(table.c.number < before)
    return connection.execute(query.order_by(table.c.number.desc()).limit(limit)).all()


def delete_dataset(connection: sa.Connection, caller: Caller, id: str) -> None:
    get(connection, datasets, caller, id, lock=True)
    if user := connection.scalar(sa.select(job_inputs.c.job_id).filter_by(dataset_id=id).limit(1)):
        raise ConflictError(f"This dataset is part of the provenance of {user}. Delete its jobs first.")
    connection.execute(datasets.delete().filter_by(id=id))


def delete_job(connection: sa.Connection, caller: Caller, id: str) -> None:
    job = get(connection, jobs, caller, id, lock=True)
    if job.state not in ENDED:
        raise ConflictError(f"This job is {job.state}. Cancel it first.")
    if user := connection.scalar(sa.select(job_inputs.c.job_id).filter_by(parent_id=id).limit(1)):
        raise ConflictError(f"This job is part of the provenance of {user}. Delete that first.")
    connection.execute(jobs.delete().filter_by(id=id))
