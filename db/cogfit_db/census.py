"""How much there is, for one project or for all."""

import sqlalchemy as sa

from cogfit_db.queue import QUEUED, RUNNING
from cogfit_db.tables import jobs, units


def _in_project(table: sa.Table, project_id: int | None) -> sa.ColumnElement[bool]:
    return sa.true() if project_id is None else table.c.project_id == project_id


def jobs_by_state(connection: sa.Connection, project_id: int | None) -> dict[str, int]:
    counts = sa.select(jobs.c.state, sa.func.count()).where(_in_project(jobs, project_id)).group_by(jobs.c.state)
    return {state: count for state, count in connection.execute(counts)}  # noqa: C416  # a result is no mapping


def units_by_state(connection: sa.Connection, project_id: int | None) -> dict[str, int]:
    count = sa.select(sa.func.count()).select_from(units).where(_in_project(units, project_id))
    return {
        name: connection.scalar(count.where(in_state)) or 0
        for name, in_state in (("queued", QUEUED), ("running", RUNNING))
    }


def longest_wait(connection: sa.Connection, project_id: int | None) -> float:
    """Returns the age in seconds of the oldest job that no worker has started on."""
    age = sa.select(sa.extract("epoch", sa.func.now() - sa.func.min(jobs.c.created_at)))
    return float(connection.scalar(age.where(_in_project(jobs, project_id), jobs.c.state == "queued")) or 0)
