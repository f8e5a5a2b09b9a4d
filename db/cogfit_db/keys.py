"""API keys. Only their hashes are stored; a key is random enough that a fast hash is safe."""

import hashlib
import secrets
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cogfit_db.resources import Caller, Row, new_id
from cogfit_db.tables import api_keys, projects


def new_key() -> str:
    return f"cogfit_{secrets.token_urlsafe(32)}"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def register(
    connection: sa.Connection, key: str, project: str, name: str, *, read_only: bool = False, operator: bool = False
) -> None:
    """Stores a key's hash, unless the key is known already, even as a revoked one."""
    connection.execute(insert(projects).values(name=project).on_conflict_do_nothing())
    project_id = sa.select(projects.c.id).filter_by(name=project).scalar_subquery()
    row = {"id": new_id("key"), "project_id": project_id, "name": name, "sha256": _digest(key)}
    connection.execute(insert(api_keys).values(**row, read_only=read_only, operator=operator).on_conflict_do_nothing())


_CALLER = (
    sa.select(*api_keys.c["project_id", "id", "read_only", "operator"], *projects.c["secret", "quota"])
    .join(projects)
    .where(api_keys.c.revoked_at.is_(None))
)
_BY_DIGEST = _CALLER.where(api_keys.c.sha256 == sa.bindparam("sha256"))


def identify(connection: sa.Connection, key: str) -> Caller | None:
    row = connection.execute(_BY_DIGEST, {"sha256": _digest(key)}).first()
    return Caller(*row) if row else None


def by_id(connection: sa.Connection, key_id: str) -> Caller | None:
    row = connection.execute(_CALLER.where(api_keys.c.id == key_id)).first()
    return Caller(*row) if row else None


def listing(connection: sa.Connection) -> Sequence[Row]:
    columns = api_keys, projects.c.name.label("project")
    return connection.execute(sa.select(*columns).join(projects).order_by(api_keys.c.created_at)).all()


def revoke(connection: sa.Connection, key_id: str) -> bool:
    when = sa.func.coalesce(api_keys.c.revoked_at, sa.func.now())
    return connection.execute(api_keys.update().filter_by(id=key_id).values(revoked_at=when)).rowcount > 0
