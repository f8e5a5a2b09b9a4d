"""Which worker processes are alive, by their heartbeats."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cogfit_db.tables import workers


def beat(connection: sa.Connection, worker: str, code: str | None, duration: timedelta) -> None:
    until = {"alive_until": sa.func.now() + duration}
    connection.execute(
        insert(workers).values(id=worker, code=code, **until).on_conflict_do_update(index_elements=["id"], set_=until)
    )


def count_alive(connection: sa.Connection, prefix: str = "") -> int:
    alive = sa.select(sa.func.count()).where(workers.c.alive_until > sa.func.now())
    return connection.scalar(alive.where(workers.c.id.startswith(prefix, autoescape=True)) if prefix else alive) or 0


_CUT_OFF = sa.text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND xact_start IS NOT NULL
        AND application_name IN (SELECT id FROM workers WHERE alive_until < now())
""")


def forget_lost(connection: sa.Connection) -> None:
    """A lost worker may be frozen and hold locks, so its transactions are ended too. Its connections bear its name."""
    lost = sa.select(workers.c.id).where(workers.c.alive_until < sa.func.now())
    if connection.execute(lost).first():
        connection.execute(_CUT_OFF)
        connection.execute(workers.delete().where(workers.c.id.in_(lost.with_for_update(skip_locked=True))))


def forget(connection: sa.Connection, prefix: str) -> None:
    connection.execute(workers.delete().where(workers.c.id.startswith(prefix, autoescape=True)))
