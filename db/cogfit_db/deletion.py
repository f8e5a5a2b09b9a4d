"""Deleting datasets and jobs, one by one or by their age. Whatever a kept job has read is kept too."""

from collections.abc import Sequence
from datetime import datetime
from itertools import batched
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from cogfit_db import chunks, estimates
from cogfit_db.engine import reading, transact
from cogfit_db.resources import Caller, ConflictError, get
from cogfit_db.tables import ENDED, dataset_chunks, datasets, job_chunks, job_inputs, jobs

_AT_ONCE = 200  # So few that their locks hold up nobody.


class Pruned(NamedTuple):
    jobs: int
    datasets: int


def delete_dataset(connection: sa.Connection, caller: Caller, id: str) -> None:
    get(connection, datasets, caller, id, lock=True)
    if user := connection.scalar(sa.select(job_inputs.c.job_id).filter_by(dataset_id=id).limit(1)):
        raise ConflictError(f"This dataset is part of the provenance of {user}. Delete its jobs first.")
    _remove_datasets(connection, [id])


def delete_job(connection: sa.Connection, caller: Caller, id: str) -> None:
    job = get(connection, jobs, caller, id, lock=True)
    if job.state not in ENDED:
        raise ConflictError(f"This job is {job.state}. Cancel it first.")
    if user := connection.scalar(sa.select(job_inputs.c.job_id).filter_by(parent_id=id).limit(1)):
        raise ConflictError(f"This job is part of the provenance of {user}. Delete that first.")
    _remove_jobs(connection, [id])


def prune(engine: sa.Engine, project_id: int, before: datetime, *, dry_run: bool = False) -> Pruned:
    """Deletes the jobs that ended before a time, and then the datasets from before it that no job has read."""
    with reading(engine) as connection:
        ended = sa.select(jobs.c.id).where(jobs.c.project_id == project_id, jobs.c.finished_at < before)
        old_jobs = _unneeded(connection, connection.scalars(ended.order_by(jobs.c.number.desc())).all())
        old = sa.select(datasets.c.id).where(datasets.c.project_id == project_id, datasets.c.created_at < before)
        old_datasets = connection.scalars(old.where(_is_unread(but_by=old_jobs))).all()
    if dry_run:
        return Pruned(len(old_jobs), len(old_datasets))
    # Each batch is looked at again under its locks, since a new job may have come to need part of it.
    job_batches, dataset_batches = (batched(ids, _AT_ONCE, strict=False) for ids in (old_jobs, old_datasets))
    return Pruned(
        sum(transact(engine, _prune_jobs, batch) for batch in job_batches),
        sum(transact(engine, _prune_datasets, batch) for batch in dataset_batches),
    )


def _prune_jobs(connection: sa.Connection, ids: Sequence[str]) -> int:
    return _remove_jobs(connection, _unneeded(connection, _lock(connection, jobs, ids)))


def _prune_datasets(connection: sa.Connection, ids: Sequence[str]) -> int:
    unread = sa.select(datasets.c.id).where(datasets.c.id.in_(_lock(connection, datasets, ids)), _is_unread())
    return _remove_datasets(connection, connection.scalars(unread).all())


def _lock(connection: sa.Connection, table: sa.Table, ids: Sequence[str]) -> Sequence[str]:
    query = sa.select(table.c.id).where(table.c.id.in_(ids)).order_by(table.c.number)
    return connection.scalars(query.with_for_update()).all()


def _listed(ids: Sequence[str]) -> sa.Select[str]:
    """Sends any number of ids as one parameter."""
    return sa.select(sa.func.unnest(sa.literal(list(ids), ARRAY(sa.Text))))


def _unneeded(connection: sa.Connection, ids: Sequence[str]) -> list[str]:
    """Leaves out of some jobs those that any other depends on, however indirectly."""
    query = sa.select(job_inputs.c.job_id, job_inputs.c.parent_id).where(job_inputs.c.parent_id.in_(_listed(ids)))
    parents: dict[str, list[str]] = {}
    for child, parent in connection.execute(query):
        parents.setdefault(child, []).append(parent)
    needed, to_follow = set[str](), list(parents.keys() - set(ids))
    while to_follow:
        newly_needed = set(parents.get(to_follow.pop(), ())) - needed
        needed |= newly_needed
        to_follow += newly_needed
    return [id for id in ids if id not in needed]


def _is_unread(but_by: Sequence[str] = ()) -> sa.ColumnElement[bool]:
    excused = _listed(but_by).subquery()
    is_counted = ~sa.exists().where(excused.c[0] == job_inputs.c.job_id)
    return ~sa.exists().where(job_inputs.c.dataset_id == datasets.c.id, is_counted)


def _remove_datasets(connection: sa.Connection, ids: Sequence[str]) -> int:
    chunks.release(connection, dataset_chunks, ids)
    return connection.execute(datasets.delete().where(datasets.c.id.in_(ids))).rowcount


def _remove_jobs(connection: sa.Connection, ids: Sequence[str]) -> int:
    chunks.release(connection, job_chunks, ids)
    estimates.discard(connection, ids)
    connection.execute(job_inputs.delete().where(job_inputs.c.job_id.in_(ids)))  # Some may be others' parents.
    return connection.execute(jobs.delete().where(jobs.c.id.in_(ids))).rowcount
