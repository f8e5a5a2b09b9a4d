"""Requests that came with an Idempotency-Key, and what each made, so that a retry makes nothing more."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cogfit_db.resources import Caller, ParameterError
from cogfit_db.tables import requests

HEADER = "Idempotency-Key"

_KEPT = timedelta(days=7)
_EARLIER = requests.select().filter_by(project_id=sa.bindparam("project_id"), key=sa.bindparam("key"))
_CLAIM = insert(requests).on_conflict_do_nothing().returning(requests.c.key)

Made = dict[str, str]
"""A request makes ids, which are kept by the name of their step. A lone resource has the empty name."""


class Once:
    """A request takes effect once for its Idempotency-Key. Without a key, it is never taken for a retry."""

    def __init__(self, caller: Caller, key: str | None = None, fingerprint: str = "") -> None:
        self._place, self.fingerprint = {"project_id": caller.project_id, "key": key}, fingerprint

    def recall(self, connection: sa.Connection) -> Made | None:
        if self._place["key"] is None:
            return None
        earlier = connection.execute(_EARLIER, self._place).first()
        if earlier and earlier.fingerprint != self.fingerprint:
            raise ParameterError(HEADER, f"This {HEADER} was used for a different request. Make a new one.")
        return earlier.made if earlier else None

    def claim(self, connection: sa.Connection, made: Made) -> Made | None:
        """Returns None if this transaction is the first. Otherwise it returns what the first made, once committed."""
        if self._place["key"] is None:
            return None
        is_first = connection.execute(_CLAIM, self._place | {"fingerprint": self.fingerprint, "made": made}).first()
        return None if is_first else self.recall(connection)


def forget_old(connection: sa.Connection) -> None:
    connection.execute(requests.delete().where(requests.c.created_at < sa.func.now() - _KEPT))
