"""A table from records, which name each value beside it, as JSON and E-Prime's logs do."""

import json
from typing import Any

import pyarrow as pa

from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.files.tidy import check_size, named_columns

Record = dict[str, Any]

_MOST_CELLS = 100_000_000


def from_records(rows: list[Record], read: ReadOptions) -> Dataset:
    names = dict.fromkeys(name for row in rows for name in row)
    check_size(len(rows), len(names), _MOST_CELLS)
    return named_columns(
        [(name, pa.array([_cell(row.get(name)) for row in rows], pa.string())) for name in names], read
    )


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
