"""Lists, a page at a time."""

import base64
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field, field_validator

from cogfit_db.resources import Row
from cogfit_science.spec import Spec

T = TypeVar("T")


class Page(BaseModel, Generic[T], use_attribute_docstrings=True):
    items: list[T]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


class Paging(Spec):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: str | None = None

    @field_validator("cursor")
    @classmethod
    def _is_ours(cls, cursor: str | None) -> str | None:
        try:
            if cursor is None or _decode(cursor) < 2**63:
                return cursor
        except ValueError:
            pass
        raise ValueError("This is not a cursor. Pass the `next_cursor` of the page before.")

    @property
    def position(self) -> int | None:
        return None if self.cursor is None else _decode(self.cursor)

    def page(self, rows: Sequence[Row], view: Callable[[Row], T]) -> Page[T]:
        """`rows` were fetched with one more than the limit, which shows whether another page follows."""
        more = len(rows) > self.limit
        cursor = cursor_at(rows[self.limit - 1].number) if more else None
        return Page(items=[view(row) for row in rows[: self.limit]], next_cursor=cursor)


def cursor_at(position: int) -> str:
    return base64.urlsafe_b64encode(position.to_bytes(9)).decode()


def _decode(cursor: str) -> int:
    return int.from_bytes(base64.b64decode(cursor, b"-_", validate=True))
