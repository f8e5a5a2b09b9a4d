"""Lists, a page at a time.

A cursor is sealed with its project's secret: rows are numbered across projects, so a number would show others' work.
"""

import base64
import hmac
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field

from cogfit_db.resources import Caller, Listing, ParameterError, Row
from cogfit_science.specs.fields import Spec

_HALF = 9  # bytes, so that both halves make whole characters


class Page[T](BaseModel, use_attribute_docstrings=True):
    items: list[T]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


class Paging(Spec):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: str | None = None

    def position(self, caller: Caller) -> int | None:
        if self.cursor is None:
            return None
        with suppress(ValueError):
            sealed = base64.urlsafe_b64decode(self.cursor)
            position = int.from_bytes(sealed[_HALF:][:_HALF]) ^ _digest(caller, sealed[:_HALF])
            if hmac.compare_digest(cursor_at(caller, position), self.cursor):
                return position
        raise ParameterError("cursor", "This is not a cursor. Pass the `next_cursor` of the page before.")

    def page[T](self, caller: Caller, listing: Listing, view: Callable[[Row], T]) -> Page[T]:
        cursor = cursor_at(caller, listing.rows[-1].number) if listing.has_more and listing.rows else None
        return Page(items=list(map(view, listing.rows)), next_cursor=cursor)


def cursor_at(caller: Caller, position: int) -> str:
    tag = _digest(caller, b"%d" % position).to_bytes(_HALF)
    return base64.urlsafe_b64encode(tag + (position ^ _digest(caller, tag)).to_bytes(_HALF)).decode()


def _digest(caller: Caller, content: bytes) -> int:
    return int.from_bytes(hmac.digest(caller.secret.encode(), b"cursor " + content, "sha256")[:_HALF])
