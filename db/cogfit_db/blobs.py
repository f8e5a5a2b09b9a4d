"""Named bytes of a dataset or a job, in chunks, since a Postgres field ends at 1 GB."""

import io
import shutil
from collections.abc import Iterator
from typing import IO, Any

import sqlalchemy as sa

from cogfit_db.engine import reading
from cogfit_db.resources import NotFoundError

CHUNK = 1 << 20
_AT_ONCE = 8 * CHUNK


class Writer(io.RawIOBase):
    """A file that stores a chunk whenever it has one. `finish` stores the rest."""

    def __init__(self, connection: sa.Connection, chunks: sa.Table, owner: str, name: str) -> None:
        self._connection, self._insert = connection, chunks.insert().values(owner=owner, name=name)
        self._pending, self._stored = bytearray(), 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stored + len(self._pending)

    def write(self, content: Any) -> int:
        view = memoryview(content).cast("B")
        for start in range(0, len(view), _AT_ONCE):
            self._pending += view[start : start + _AT_ONCE]
            if len(self._pending) >= _AT_ONCE:
                self._store(len(self._pending) // CHUNK * CHUNK)
        return len(view)

    def finish(self) -> None:
        self._store(len(self._pending))

    def _store(self, size: int) -> None:
        view, self._pending = memoryview(self._pending)[:size], self._pending[size:]
        starts = range(0, size, CHUNK)
        if rows := [{"position": (self._stored + k) // CHUNK, "data": view[k : k + CHUNK]} for k in starts]:
            self._connection.execute(self._insert, rows)
        self._stored += size


def write(connection: sa.Connection, chunks: sa.Table, owner: str, name: str, content: bytes) -> None:
    copy(connection, chunks, owner, name, io.BytesIO(content))


def copy(connection: sa.Connection, chunks: sa.Table, owner: str, name: str, file: IO[bytes]) -> None:
    writer = Writer(connection, chunks, owner, name)
    file.seek(0)
    shutil.copyfileobj(file, writer, _AT_ONCE)
    writer.finish()


class Blob(io.RawIOBase):
    """A seekable file over the chunks, so that a page of a large table reads only its own part.

    It takes a connection for each chunk, and so holds none while a slow client downloads.
    """

    def __init__(self, engine: sa.Engine, chunks: sa.Table, owner: str, name: str) -> None:
        self._engine, self._offset = engine, 0
        self._chunks = chunks
        self._select = sa.select(chunks.c.position, chunks.c.data).filter_by(owner=owner, name=name)
        self._position, self._data = self._fetch(self._select.order_by(chunks.c.position.desc()).limit(1))
        self.size = self._position * CHUNK + len(self._data)

    def _fetch(self, query: sa.Select[Any, Any]) -> tuple[int, bytes]:
        with reading(self._engine) as connection:
            row = connection.execute(query, execution_options={"binary": True}).first()
        if row is None:
            raise NotFoundError("The content has been deleted.")
        return row.position, row.data

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self.size)[whence]
        return self._offset

    def read(self, size: int = -1) -> bytes:
        end = self.size if size < 0 else min(self._offset + size, self.size)
        parts = []
        while self._offset < end:
            position, start = divmod(self._offset, CHUNK)
            if position != self._position:
                self._position, self._data = self._fetch(self._select.where(self._chunks.c.position == position))
            parts.append(self._data[start : start + end - self._offset])
            self._offset += len(parts[-1])
        return b"".join(parts)

    def chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(CHUNK), b"")
