"""Named bytes of a dataset or a job, in chunks, since a Postgres field ends at 1 GB.

A small chunk is kept in its owner's row. Any other is one of the project's shared `chunks`.
"""

import io
import shutil
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import accumulate
from typing import IO, Any

import sqlalchemy as sa

from cogfit_db import chunks
from cogfit_db.engine import reading
from cogfit_db.resources import NotFoundError, Row
from cogfit_db.tables import shared_chunks

CHUNK = 1 << 20
_AT_ONCE = 8 * CHUNK
_LEAST_SHARED = 4096


class Store:
    """Takes one owner's blobs, and sends their chunks in batches. `flush` sends the last."""

    def __init__(self, connection: sa.Connection, links: sa.Table, owner: Row) -> None:
        self._connection, self._links, self._owner = connection, links, owner
        self._counts, self._pending_bytes = Counter[str](), 0
        self._rows: list[dict[str, Any]] = []
        self._to_share: list[dict[str, Any]] = []

    def add(self, name: str, content: Any, *, share: bool = True) -> None:
        """Appends to a blob. What is soon deleted is not worth sharing."""
        view = memoryview(content).cast("B")
        for start in range(0, len(view), CHUNK):
            data = bytes(view[start : start + CHUNK])
            row = {"owner": self._owner.id, "name": name, "position": self._counts[name], "shared_id": None}
            self._rows.append(row | {"data": data})
            if share and len(data) >= _LEAST_SHARED:
                self._to_share.append(self._rows[-1])
            self._counts[name] += 1
            self._pending_bytes += len(data)
            if self._pending_bytes >= _AT_ONCE:
                self.flush()

    @contextmanager
    def open(self, name: str) -> Iterator[Writer]:
        yield (writer := Writer(self, name))
        writer.finish()

    def copy(self, name: str, file: IO[bytes]) -> None:
        file.seek(0)
        with self.open(name) as writer:
            shutil.copyfileobj(file, writer, CHUNK)

    def flush(self) -> None:
        ids = chunks.keep(self._connection, self._owner.project_id, [row["data"] for row in self._to_share])
        for row, id in zip(self._to_share, ids, strict=True):
            row |= {"data": None, "shared_id": id}
        if self._rows:
            self._connection.execute(self._links.insert(), self._rows)
        self._rows, self._to_share, self._pending_bytes = [], [], 0


class Writer(io.RawIOBase):
    """A file in which each large write makes a chunk, together with the small write before it.

    Parquet is written a page of one column at a time, each after its header. So tables share their equal columns.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name, self._size = store, name, 0
        self._small, self._header = bytearray(), b""

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, content: Any) -> int:
        view = memoryview(content).cast("B")
        if len(view) >= _LEAST_SHARED or len(self._small) > CHUNK - 2 * _LEAST_SHARED:
            self._store.add(self._name, self._small)
            self._small = bytearray()
        if len(view) >= _LEAST_SHARED:
            self._store.add(self._name, self._header + view)
            self._header = b""
        else:
            self._small += self._header
            self._header = bytes(view)
        self._size += len(view)
        return len(view)

    def finish(self) -> None:
        self._store.add(self._name, self._small + self._header)


@contextmanager
def storing(connection: sa.Connection, links: sa.Table, owner: Row) -> Iterator[Store]:
    yield (store := Store(connection, links, owner))
    store.flush()


def write(connection: sa.Connection, links: sa.Table, owner: Row, name: str, content: bytes) -> None:
    with storing(connection, links, owner) as store:
        store.add(name, content)


def duplicate(connection: sa.Connection, links: sa.Table, source: str, owner: str) -> None:
    """Gives an owner all the blobs of another, which is locked."""
    columns = links.c.name, links.c.position, links.c.data, links.c.shared_id
    rows = sa.select(sa.literal(owner), *columns).where(links.c.owner == source)
    rows = rows.order_by(links.c.shared_id)  # Each row locks its chunk, and a deletion locks them in this order.
    connection.execute(links.insert().from_select([links.c.owner, *columns], rows))


@cache
def _queries(links: sa.Table) -> tuple[sa.Select[Any, Any], sa.Select[Any]]:
    """The first lists a blob's chunks, with the data of its end: a small blob whole, or a table's footer."""
    size = sa.func.coalesce(shared_chunks.c.size, sa.func.octet_length(links.c.data))
    data = sa.func.coalesce(shared_chunks.c.data, links.c.data)
    is_at_end = sa.func.sum(size).over(order_by=links.c.position.desc()) <= CHUNK
    is_wanted = (links.c.owner == sa.bindparam("owner")) & (links.c.name == sa.bindparam("name"))
    joined = links.outerjoin(shared_chunks)
    index = sa.select(size, sa.case((is_at_end, data))).select_from(joined).where(is_wanted)
    in_range = links.c.position.between(sa.bindparam("first"), sa.bindparam("last"))
    part = sa.select(data).select_from(joined).where(is_wanted, in_range)
    return index.order_by(links.c.position), part.order_by(links.c.position)


class Blob(io.RawIOBase):
    """A seekable file over the chunks, so that a page of a large table reads only its own part.

    It takes a connection for each read, and so holds none while a slow client downloads.
    """

    def __init__(self, engine: sa.Engine, links: sa.Table, owner: str, name: str) -> None:
        self._engine, self._place, self._offset = engine, {"owner": owner, "name": name}, 0
        index, self._part = _queries(links)
        rows = self._fetch(index)
        self._starts = [0, *accumulate(size for size, _ in rows)]
        self.size: int = self._starts[-1]
        self._held = b"".join(chunks.expanded(data, size) for size, data in rows if data is not None)
        self._held_from = self.size - len(self._held)

    def _fetch(self, query: sa.Select[*tuple[Any, ...]], **positions: int) -> list[Row]:
        with reading(self._engine) as connection:
            rows = list(connection.execute(query, self._place | positions, execution_options={"binary": True}))
        if not rows:
            raise NotFoundError("The content has been deleted.")
        return rows

    def _hold(self, start: int, end: int) -> None:
        first, last = (bisect_right(self._starts, offset) - 1 for offset in (start, end - 1))
        rows = self._fetch(self._part, first=first, last=last)
        sizes = (self._starts[k + 1] - self._starts[k] for k in range(first, last + 1))
        self._held = b"".join(chunks.expanded(row[0], size) for row, size in zip(rows, sizes, strict=True))
        self._held_from = self._starts[first]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self.size)[whence]
        return self._offset

    def read(self, size: int = -1) -> bytes:
        end, content = self.size if size < 0 else min(self._offset + size, self.size), io.BytesIO()
        while self._offset < end:
            if not 0 <= self._offset - self._held_from < len(self._held):
                self._hold(self._offset, min(end, self._offset + _AT_ONCE))
            self._offset += content.write(
                memoryview(self._held)[self._offset - self._held_from : end - self._held_from]
            )
        return content.getvalue()
