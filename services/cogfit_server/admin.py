"""Work done straight on the database: migrations, keys, and the checks before a start."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import sqlalchemy as sa

from cogfit.display import printable, say
from cogfit.errors import CogfitError, UsageError
from cogfit_db import keys, schema, workers
from cogfit_db.engine import UNAVAILABLE, connect, reading
from cogfit_jobs.settings import DatabaseSettings, Settings
from cogfit_server.attach import attach
from cogfit_server.home import Home, write_private
from cogfit_server.settings import load


class UnreachableError(CogfitError):
    pass


@contextmanager
def database() -> Iterator[bool]:
    """Sees that COGFIT_DATABASE_URL is set, if need be to the embedded one. Gives whether it is that."""
    if os.environ.get("COGFIT_DATABASE_URL"):
        yield False
    else:
        with attach(say) as stack:
            stack.adopt()
            yield True


@contextmanager
def transaction(*, migrated: bool = True) -> Iterator[sa.Connection]:
    with database(), ExitStack() as stack:
        engine = connect(load(DatabaseSettings).database_url)
        stack.callback(engine.dispose)
        try:
            with engine.begin() as connection:
                if migrated and not schema.is_current(connection):
                    raise CogfitError(schema.NOT_MIGRATED)
                yield connection
        except UNAVAILABLE as error:
            raise UnreachableError(f"The database cannot be used: {getattr(error, 'orig', error)}") from None
        except schema.NewerSchemaError as error:
            raise CogfitError(str(error)) from None


def check_settings(*, reach_broker: bool) -> None:
    settings = load(Settings)
    if reach_broker:
        from cogfit_jobs.broker import Broker

        if fault := Broker(settings.broker_url).fault():
            raise CogfitError(f"The broker at COGFIT_BROKER_URL cannot be reached: {fault}")


def database_answers() -> bool:
    try:
        with transaction(migrated=False):
            return True
    except UnreachableError:
        return False


@contextmanager
def watching_workers() -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether any worker is alive, and keeps its connection between calls."""
    engine = connect(load(DatabaseSettings).database_url)

    def is_any_alive() -> bool:
        with suppress(*UNAVAILABLE), reading(engine) as connection:
            return bool(workers.count_alive(connection))
        return False

    try:
        yield is_any_alive
    finally:
        engine.dispose()


def migrate() -> None:
    with transaction(migrated=False) as connection:
        schema.migrate(connection)


def register_key_of_home(connection: sa.Connection, key: str) -> None:
    keys.register(connection, key, "default", "embedded", operator=True)


def ensure_key_of_home(home: Home) -> str:
    kept = home.key.read_text().strip() if home.key.exists() else None
    with transaction() as connection:
        register_key_of_home(connection, key := kept or keys.new_key())
    if key != kept:
        write_private(home.key, key + "\n")
    return key


def create_key(project: str, name: str, **rights: bool) -> str:
    key = keys.new_key()
    with transaction() as connection:
        keys.register(connection, key, project, name, **rights)
    return key


def list_keys() -> list[str]:
    with transaction() as connection:
        rows = keys.listing(connection)
    lines = []
    for row in rows:
        rights = ("read-only" if row.read_only else "read-write") + ", operator" * row.operator
        fields = row.id, row.project, row.name, rights, "revoked" if row.revoked_at else "active"
        lines.append("\t".join(printable(field).replace("\n", " ") for field in fields))
    return lines


def revoke_key(key_id: str) -> None:
    with transaction() as connection:
        if not keys.revoke(connection, key_id):
            raise UsageError("There is no key with that id. `cogfit keys list` shows the ids.")
