"""Named bytes of a dataset or a job, in chunks, since a Postgres field ends at 1 GB."""

import io
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from cogfit_db.resources import NotFoundError

CHUNK = 1 << 20


def write(connection: sa.Connection, chunks: sa.Table, owner: str, name: str, content: bytes) -> None:
    view = memoryview(content)
    rows = [
        {"owner": owner, "name": name, "position": start // CHUNK, "data": view[start : start + CHUNK]}
        for start in range(0, len(content), CHUNK)
    ]
    connection.execute(chunks.insert(), rows)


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
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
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
