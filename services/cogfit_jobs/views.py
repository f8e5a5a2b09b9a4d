"""A stored table as users get it: by the page, or whole as CSV or Parquet. Packed edges get a column each."""

import tempfile
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from cogfit_db.blobs import CHUNK, Blob
from cogfit_jobs import formats
from cogfit_science.brain import edges

_PAGE_CELLS = 500_000
_CSV_CELLS, _PARQUET_CELLS = 3_000_000, 12_000_000  # at once; each Parquet row group adds metadata for every column


class View:
    def __init__(self, content: Blob) -> None:
        self._content, self._file = content, pq.ParquetFile(content, pre_buffer=False)
        self._layout, self.total = edges.layout_of(self._file.schema_arrow), self._file.metadata.num_rows
        self.columns = (
            ["participant", *edges.names(self._layout.regions)] if self._layout else self._file.schema_arrow.names
        )

    def rows(self, offset: int, limit: int, cells: int = _PAGE_CELLS) -> pa.Table:
        """Reads a page of rows, which for a wide table has fewer than the limit."""
        count = max(min(limit, self._fitting(cells), self.total - offset), 0)
        pieces = self._pieces(offset, offset + count)
        if self._layout:
            return edges.unpacked(pieces, count, self.columns)
        return pa.concat_tables([self._file.schema_arrow.empty_table(), *pieces])

    def _fitting(self, cells: int) -> int:
        return max(cells // len(self.columns), 1)

    def _pieces(self, first: int, end: int) -> Iterator[pa.Table]:
        start = 0
        for group in range(self._file.num_row_groups):
            stop = start + self._file.metadata.row_group(group).num_rows
            if max(first, start) < min(end, stop):
                yield self._file.read_row_group(group, use_threads=False)[max(first - start, 0) : end - start]
            start = stop

    def _parts(self, cells: int) -> Iterator[pa.Table]:
        """Reads the table in parts. Even an empty table has one, which carries its columns."""
        return (self.rows(offset, self.total, cells) for offset in range(0, self.total or 1, self._fitting(cells)))

    def csv(self) -> Iterator[bytes]:
        return formats.for_spreadsheets(self._parts(_CSV_CELLS))

    def parquet(self) -> tuple[Iterator[bytes], int | None]:
        """Returns the table as a stream of Parquet, with its size if that is known."""
        self._content.seek(0)
        return (self._unpacked_parquet(), None) if self._layout else (self._content.chunks(), self._content.size)

    def _unpacked_parquet(self) -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            formats.write_parquet(self._parts(_PARQUET_CELLS), file)
            file.seek(0)
            yield from iter(partial(file.read, CHUNK), b"")
