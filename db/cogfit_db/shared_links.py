"""The links that have been given to colleagues. One opens only while its row is here."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from cogfit_db.resources import NotFoundError, Row
from cogfit_db.tables import api_keys, shared_links


def add(connection: sa.Connection, id: str, job_id: str, key_id: str, life: timedelta) -> None:
    row = {"id": id, "job_id": job_id, "key_id": key_id, "expires_at": sa.func.now() + life}
    connection.execute(shared_links.insert().values(row))


def get(connection: sa.Connection, job_id: str, id: str) -> Row:
    if (link := connection.execute(shared_links.select().filter_by(id=id, job_id=job_id)).first()) is None:
        raise NotFoundError(f"This job has no link {id[:60]!r}.")
    return link


def open_ones(connection: sa.Connection, job_id: str) -> Sequence[Row]:
    is_open = (shared_links.c.expires_at > sa.func.now()) & api_keys.c.revoked_at.is_(None)
    query = shared_links.select().filter_by(job_id=job_id).join(api_keys).where(is_open)
    return connection.execute(query.order_by(shared_links.c.expires_at)).all()


def key_of(connection: sa.Connection, id: str) -> str | None:
    key_id: str | None = connection.scalar(sa.select(shared_links.c.key_id).filter_by(id=id))
    return key_id


def revoke(connection: sa.Connection, id: str) -> None:
    connection.execute(shared_links.delete().filter_by(id=id))
