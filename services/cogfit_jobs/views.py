"""A stored table as users get it: by the page, or whole as CSV or Parquet. Packed edges get a column each."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cogfit_db.blobs import Blob
from cogfit_db.resources import ParameterError
from cogfit_jobs import formats
from cogfit_science.brain import edges
from cogfit_science.specs.errors import choices, quoted

_BYTES = 16 << 20
_PAGE_CELLS, _SORTED_CELLS = 500_000, 30_000_000
_CSV_CELLS, _PARQUET_CELLS = 3_000_000, 12_000_000  # at once; each Parquet row group adds metadata for every column


class Part(NamedTuple):
    """A download is written a part at a time."""

    following: int | None
    """The next part starts at this offset, if there is one."""
    total: int | None = None
    """All the parts have this many bytes, if that is known beforehand."""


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

    def sorted_rows(self, offset: int, limit: int, column: str, *, descending: bool) -> pa.Table:
        if column not in self.columns:
            raise ParameterError("sort", f"There is no column {quoted(column)}. {choices(column, self.columns)}")
        if self.total * len(self.columns) > _SORTED_CELLS:
            raise ParameterError("sort", f"A table of over {_SORTED_CELLS:,} cells is not sorted here. Download it.")
        whole = self.rows(0, self.total, _SORTED_CELLS)
        if pa.types.is_nested(whole[column].type):
            raise ParameterError("sort", f"{quoted(column)} holds lists, which have no order.")
        order = pc.array_sort_indices(whole[column].combine_chunks(), order="descending" if descending else "ascending")
        return whole.take(order[offset:][: min(limit, self._fitting(_PAGE_CELLS))])

    def _fitting(self, cells: int) -> int:
        return max(cells // len(self.columns), 1)

    def _pieces(self, first: int, end: int) -> Iterator[pa.Table]:
        start = 0
        for group in range(self._file.num_row_groups):
            stop = start + self._file.metadata.row_group(group).num_rows
            if max(first, start) < min(end, stop):
                yield self._file.read_row_group(group, use_threads=False)[max(first - start, 0) : end - start]
            start = stop

    def following(self, offset: int, rows: pa.Table) -> int | None:
        """Returns the offset after some rows, unless they are the last."""
        return offset + len(rows) if offset + len(rows) < self.total else None

    def write_csv(self, offset: int, file: IO[bytes]) -> Part:
        rows = self.rows(offset, self.total, _CSV_CELLS)
        file.write(formats.for_spreadsheets(rows, header=not offset))
        return Part(self.following(offset, rows))

    def write_parquet(self, offset: int, file: IO[bytes]) -> Part:
        if not self._layout:
            return write_bytes(self._content, offset, file)
        starts = range(0, self.total or 1, self._fitting(_PARQUET_CELLS))  # Even an empty table has its columns.
        formats.write_parquet((self.rows(start, self.total, _PARQUET_CELLS) for start in starts), file)
        return Part(None)


def write_bytes(content: Blob, offset: int, file: IO[bytes]) -> Part:
    content.seek(offset)
    end = offset + file.write(content.read(_BYTES))
    return Part(end if end < content.size else None, content.size)
