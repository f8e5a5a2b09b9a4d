"""Work done straight on the database: migrations, keys, and the checks before a start."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from cogfit.display import printable, say
from cogfit.errors import CogfitError, UsageError
from cogfit.launcher.attach import attach
from cogfit.launcher.settings import load
from cogfit_db import keys, schema
from cogfit_db.engine import UNAVAILABLE, connect
from cogfit_jobs.settings import DatabaseSettings, Settings


class UnreachableError(CogfitError):
    pass


@contextmanager
def transaction(*, migrated: bool = True) -> Iterator[sa.Connection]:
    """On the database at COGFIT_DATABASE_URL, or else on the embedded one."""
    with ExitStack() as stack:
        if not os.environ.get("COGFIT_DATABASE_URL"):
            os.environ.update(stack.enter_context(attach(say)).environment)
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

        if Broker(settings.broker_url).backlog() is None:
            raise CogfitError("The broker at COGFIT_BROKER_URL cannot be reached.")


def database_answers() -> bool:
    try:
        with transaction(migrated=False):
            return True
    except UnreachableError:
        return False


def migrate() -> None:
    with transaction(migrated=False) as connection:
        schema.migrate(connection)


def create_key(project: str, name: str, key: str | None = None) -> str:
    key = key or keys.new_key()
    with transaction() as connection:
        keys.register(connection, key, project, name)
    return key


def list_keys() -> list[str]:
    with transaction() as connection:
        rows = keys.listing(connection)
    states = ((row.id, row.project, row.name, "revoked" if row.revoked_at else "active") for row in rows)
    return ["\t".join(map(printable, state)) for state in states]


def revoke_key(key_id: str) -> None:
    with transaction() as connection:
        if not keys.revoke(connection, key_id):
            raise UsageError("There is no key with that id. `cogfit keys list` shows the ids.")
