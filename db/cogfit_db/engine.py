"""Connections to Postgres."""

import errno
import select
from collections.abc import Callable
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy import exc

UNAVAILABLE = (exc.InterfaceError, exc.OperationalError, exc.TimeoutError, psycopg.OperationalError)
"""The database could not be used just now. Nothing was wrong with what was asked of it."""

# A host that vanishes closes no connection. These notice within about half a minute.
_OPTIONS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_SESSION = """
    SET idle_in_transaction_session_timeout = '5min'; -- a process that freezes cannot keep its locks for ever
    SET datestyle = ISO; -- psycopg reads no other
    SET extra_float_digits = 1; -- every digit of an estimate
"""


def connect(url: str, name: str = "cogfit") -> sa.Engine:
    engine = sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        connect_args={**_OPTIONS, "client_encoding": "utf8", "application_name": name},
        isolation_level="READ COMMITTED",  # whatever the server's default: a lock is followed by a fresh look
        pool_size=10,
        hide_parameters=True,  # users' data stays out of logs
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection, _: Any) -> None:
        connection.execute(_SESSION)
        connection.commit()

    @sa.event.listens_for(engine, "before_cursor_execute")
    def choose_format(_: Any, cursor: psycopg.Cursor, __: str, ___: Any, context: Any, ____: bool) -> None:
        """A query for many bytes asks for `binary`, or they would come as hexadecimal text."""
        if context and context.execution_options.get("binary"):
            cursor.format = psycopg.pq.Format.BINARY

    @sa.event.listens_for(engine, "checkout")
    def drop_if_closed(connection: psycopg.Connection, *_: Any) -> None:
        """An idle connection has something to read only once the server has gone. That spares a ping."""
        poll = select.poll()
        poll.register(connection, select.POLLIN)
        if poll.poll(0):
            raise exc.DisconnectionError

    @sa.event.listens_for(engine, "handle_error")
    def as_outage(context: sa.engine.ExceptionContext) -> Exception | None:
        """Postgres reports that timeout as an internal error."""
        error = context.original_exception
        is_timeout = isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout)
        return exc.OperationalError(None, None, error) if is_timeout else None

    return engine


def driver_options(engine: sa.Engine) -> dict[str, Any]:
    """Returns the arguments for a connection of psycopg's own, outside the engine's pool."""
    _, address = engine.dialect.create_connect_args(engine.url)
    return {name: value for name, value in address.items() if name != "context"} | _OPTIONS  # That holds adapters.


def accepts_connections(engine: sa.Engine) -> bool:
    """Opens a new connection, since a server can go on serving the old ones after it has begun to refuse others."""
    try:
        psycopg.connect(**driver_options(engine)).close()
    except psycopg.Error:
        return False
    return True


def reading(engine: sa.Engine) -> sa.Connection:
    """Connects without a transaction, whose rollback would cost two round trips and every prepared statement."""
    return engine.connect().execution_options(isolation_level="AUTOCOMMIT")


def is_deadlock(error: BaseException) -> bool:
    return isinstance(getattr(error, "orig", error), psycopg.errors.DeadlockDetected)


def transact[T](engine: sa.Engine, work: Callable[..., T], *arguments: Any) -> T:
    """Calls `work(connection, *arguments)` in a transaction, and again if Postgres undoes it to end a deadlock.

    A large blob locks its shared chunks a batch at a time, so no order of locks can keep it from a deletion's.
    """
    while True:
        try:
            with engine.begin() as connection:
                return work(connection, *arguments)
        except exc.OperationalError as error:
            if not is_deadlock(error):
                raise


def is_disk_full(error: BaseException | None) -> bool:
    """Says whether a full disk caused an error, be it the database's disk or this machine's."""
    while error:
        if isinstance(error, psycopg.errors.DiskFull) or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
            return True
        error = error.__cause__ or error.__context__
    return False
