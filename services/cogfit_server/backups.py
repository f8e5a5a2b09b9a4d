"""Backing up the database and restoring it. Each happens whole or not at all."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

import psycopg
import sqlalchemy as sa

from cogfit.errors import CogfitError, UsageError
from cogfit_db import schema, tables
from cogfit_db.engine import is_deadlock
from cogfit_jobs.settings import DatabaseSettings
from cogfit_server import admin, dumps
from cogfit_server.home import Home
from cogfit_server.settings import load

_STANDARD_STREAM = Path("-")


def back_up(path: Path) -> None:
    """Writes one consistent snapshot, even while jobs run."""
    _refuse_terminal(path, sys.stdout)
    with nullcontext() if path == _STANDARD_STREAM else _new_file(path) as draft, admin.database() as embedded:
        dumps.write(load(DatabaseSettings).database_url, draft, embedded=embedded)


def _refuse_terminal(path: Path, stream: IO[str]) -> None:
    if path == _STANDARD_STREAM and stream.isatty():
        raise UsageError("With -, a backup goes through a pipe or a redirection, and this is a terminal.")


@contextmanager
def _new_file(path: Path) -> Iterator[Path]:
    """Gives a draft to write. The file appears only once it is whole, and is private from the start."""
    _refuse_to_replace(path)
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=".partial") as draft:
        yield Path(draft.name)
        os.fsync(draft.fileno())
        _refuse_to_replace(path)
        Path(draft.name).rename(path)


def _refuse_to_replace(path: Path) -> None:
    if path.exists(follow_symlinks=False):
        raise UsageError(f"{path} exists. Name a new file.")


def restore(path: Path) -> None:
    """Restores into a database that holds no datasets and no jobs. Its keys give way to the backup's."""
    if path != _STANDARD_STREAM and not path.is_file():
        raise UsageError(f"There is no file {path}.")
    _refuse_terminal(path, sys.stdin)
    source = nullcontext(sys.stdin.buffer) if path == _STANDARD_STREAM else path.open("rb")
    with source as file, admin.database() as embedded:
        try:
            with admin.transaction(migrated=False) as connection:
                _clear(connection)
                _fill(connection, file)
                if embedded:
                    admin.register_key_of_home(connection, Home().key.read_text().strip())
        except CogfitError as error:
            raise type(error)(f"{error}\nNothing was restored, and the database is as it was.") from None


def _clear(connection: sa.Connection) -> None:
    """Tries again after a deadlock, which a running worker's hold on two tables can cause."""
    while True:
        try:
            with connection.begin_nested():
                if not schema.drop_if_unused(connection):
                    raise UsageError("This database has datasets or jobs. Restore into a new home, or a new database.")
                return
        except sa.exc.OperationalError as error:
            if not is_deadlock(error):
                raise


def _fill(connection: sa.Connection, file: IO[bytes]) -> None:
    driver = connection.connection.driver_connection
    assert driver
    try:
        dumps.replay(file, driver)
        if not (schema.revision(connection) and sa.inspect(connection).has_table(tables.api_keys.name)):
            raise UsageError("That is not a backup of cogfit.")
        schema.migrate(connection)
    except (psycopg.Error, sa.exc.DBAPIError) as error:
        raise CogfitError(f"The database refused the backup: {getattr(error, 'orig', error)}") from None
