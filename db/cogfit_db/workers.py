"""Which worker processes are alive, by their heartbeats."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cogfit_db.tables import workers


def beat(connection: sa.Connection, worker: str, duration: timedelta) -> None:
    until = {"alive_until": sa.func.now() + duration}
    connection.execute(
        insert(workers).values(id=worker, **until).on_conflict_do_update(index_elements=["id"], set_=until)
    )


def count_alive(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(workers.c.alive_until > sa.func.now())) or 0


def forget_lost(connection: sa.Connection) -> None:
    connection.execute(workers.delete().where(workers.c.alive_until < sa.func.now()))


def forget(connection: sa.Connection, prefix: str) -> None:
    connection.execute(workers.delete().where(workers.c.id.startswith(prefix, autoescape=True)))
