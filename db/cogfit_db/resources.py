"""Datasets and jobs as a project sees them: its own, and no sign of anyone else's."""

import secrets
from bisect import bisect
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

Row = sa.Row[*tuple[Any, ...]]

_PAGE_BYTES = 8 << 20


class Caller(NamedTuple):
    project_id: int
    key_id: str
    read_only: bool = False
    operator: bool = False
    secret: str = ""
    """The project's secret seals what is handed out."""
    quota: int | None = None
    """The project may store so many bytes, if it has a quota of its own."""

    @property
    def as_owner(self) -> dict[str, Any]:
        return {"project_id": self.project_id, "key_id": self.key_id}


class Listing(NamedTuple):
    rows: Sequence[Row]
    has_more: bool


class NotFoundError(Exception):
    pass


class ConflictError(Exception):
    pass


class ParameterError(Exception):
    """A query parameter or a header is at fault."""

    def __init__(self, parameter: str, message: str) -> None:
        super().__init__(message)
        self.parameter = parameter

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.parameter, str(self))


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


@cache
def _by_id(table: sa.Table, lock: bool, share: bool) -> sa.Select[*tuple[Any, ...]]:
    query = table.select().filter_by(id=sa.bindparam("id"), project_id=sa.bindparam("project_id"))
    return query.with_for_update(read=share, key_share=share) if lock else query


def get(
    connection: sa.Connection, table: sa.Table, caller: Caller, id: str, *, lock: bool = False, share: bool = False
) -> Row:
    """Fetches a dataset or a job. A lock that others may `share` only keeps it from being deleted."""
    row = connection.execute(_by_id(table, lock, share), {"id": id, "project_id": caller.project_id}).first()
    if row is None:
        raise NotFoundError(f"There is no {table.name.removesuffix('s')} {id[:60]!r}.")
    return row


def newest(
    connection: sa.Connection,
    table: sa.Table,
    caller: Caller,
    before: int | None,
    limit: int,
    *conditions: sa.ColumnElement[bool],
) -> Listing:
    """Fetches a page of datasets or of jobs. It is shorter than the limit if their descriptions are very long."""
    sizes = (sa.func.octet_length(sa.cast(column, sa.Text)) for column in table.c if isinstance(column.type, sa.JSON))
    size = sum((sa.func.coalesce(size, 0) for size in sizes), sa.literal(0))
    query = sa.select(table.c.id, size).where(table.c.project_id == caller.project_id, *conditions)
    if before is not None:
        query = query.where(table.c.number < before)
    heads = connection.execute(query.order_by(table.c.number.desc()).limit(limit + 1)).all()
    count = min(bisect(list(accumulate(size for _, size in heads)), _PAGE_BYTES) or 1, limit)
    page = table.select().where(table.c.id.in_([id for id, _ in heads[:count]])).order_by(table.c.number.desc())
    return Listing(connection.execute(page).all(), has_more=len(heads) > count)
