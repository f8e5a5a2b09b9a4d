"""Brings a database up to the current schema."""

import sqlalchemy as sa

from cogfit_db.tables import REVISION, datasets, jobs, metadata

NOT_MIGRATED = "The database's schema is not this version's. Run `cogfit migrate`."

_LOCK = 0x636F6701


class NewerSchemaError(Exception):
    pass


def revision(connection: sa.Connection) -> str | None:
    if connection.scalar(sa.text("SELECT to_regclass('alembic_version')")) is None:
        return None
    current: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return current


def is_current(connection: sa.Connection) -> bool:
    return revision(connection) == REVISION


def migrate(connection: sa.Connection) -> None:
    """Applies all the missing migrations or none, within the caller's transaction."""
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
    current = revision(connection)
    if current == REVISION:
        return
    if current and current > REVISION:
        raise NewerSchemaError(f"The database is from a newer cogfit (schema {current}). Upgrade cogfit.")

    from alembic import command, config

    # Better to fail than to queue behind a long query and block everything that comes after.
    connection.execute(sa.text("SET LOCAL lock_timeout = '10s'"))
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "cogfit_db:migrations")
    command.upgrade(settings, "head")


def drop_if_unused(connection: sa.Connection) -> bool:
    """Removes cogfit's tables, unless they hold a dataset or a job."""
    if revision(connection) is None:
        return True
    connection.execute(sa.text("LOCK datasets, jobs"))
    if any(connection.execute(sa.select(table.c.id).limit(1)).first() for table in (datasets, jobs)):
        return False
    connection.execute(sa.text(f"DROP TABLE IF EXISTS alembic_version, {', '.join(metadata.tables)}"))
    return True
