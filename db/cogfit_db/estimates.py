"""Estimates as plain rows, which can be queried across jobs."""

from collections.abc import Collection, Iterable
from typing import cast

import psycopg
import sqlalchemy as sa

from cogfit_db.resources import Caller, Listing
from cogfit_db.tables import estimates

COLUMNS = [column.name for column in estimates.columns if column.name != "number"]


def store(connection: sa.Connection, csv: Iterable[bytes]) -> None:
    """Copies in rows of CSV, which have the `COLUMNS` and no header."""
    driver = cast(psycopg.Connection, connection.connection.driver_connection)
    with driver.cursor().copy(f"COPY estimates ({', '.join(COLUMNS)}) FROM STDIN (FORMAT csv)") as copy:
        for block in csv:
            copy.write(block)


def discard(connection: sa.Connection, job_ids: Collection[str]) -> None:
    connection.execute(estimates.delete().where(estimates.c.job_id.in_(job_ids)))


def search(connection: sa.Connection, caller: Caller, after: int | None, limit: int, **equal: str | None) -> Listing:
    """Finds estimates in the order of their storing. The filters are participant, parameter, model and job."""
    filters = {**estimates.c, "job": estimates.c.job_id}
    query = (
        estimates.select()
        .where(estimates.c.project_id == caller.project_id, estimates.c.number > (after or 0))
        .where(*(filters[name] == value for name, value in equal.items() if value is not None))
    )
    rows = connection.execute(query.order_by(estimates.c.number).limit(limit + 1)).all()
    return Listing(rows[:limit], has_more=len(rows) > limit)
