"""How much a project stores, and how much it may."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from cogfit_db.resources import Row
from cogfit_db.tables import dataset_chunks, datasets, estimates, job_chunks, jobs, projects, shared_chunks

_BYTES_AN_ESTIMATE = 400  # This is about what its row and its index entries take.
_BYTES_A_JOB = 4000  # Likewise for a job, with its spec and its units.


class Usage(NamedTuple):
    datasets: int
    jobs: int
    bytes: int


def measure(connection: sa.Connection, project_id: int) -> Usage:
    """Counts equal content once, and at its compressed size."""

    def total(what: sa.ColumnElement[int], source: sa.FromClause, owned: sa.Table) -> sa.ScalarSelect[int]:
        query = sa.select(sa.func.coalesce(sa.func.sum(what), 0)).select_from(source)
        return query.where(owned.c.project_id == project_id).scalar_subquery()

    holders = [(shared_chunks, shared_chunks), (dataset_chunks, datasets), (job_chunks, jobs)]
    counts = [total(sa.literal(1), table, table) for table in (datasets, jobs, estimates)]
    sizes = [
        total(sa.func.octet_length(table.c.data), table if table is owner else table.join(owner), owner)
        for table, owner in holders
    ]
    dataset_count, job_count, estimate_count, *content = connection.execute(sa.select(*counts, *sizes)).one()
    rows = estimate_count * _BYTES_AN_ESTIMATE + job_count * _BYTES_A_JOB
    return Usage(dataset_count, job_count, sum(content) + rows)


def set_quota(connection: sa.Connection, project: str, size: int | None) -> bool:
    """Gives a project a quota of its own, or takes it away. Returns whether there is such a project."""
    return connection.execute(projects.update().filter_by(name=project).values(quota=size)).rowcount > 0


def all_projects(connection: sa.Connection) -> Sequence[Row]:
    return connection.execute(sa.select(projects.c.id, projects.c.name, projects.c.quota).order_by("name")).all()
