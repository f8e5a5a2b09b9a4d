"""Conversions between the tasks' tables and plain rows, columns and arrays."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats


def labels(keys: pa.Table) -> list[tuple[str, ...]]:
    return list(zip(*(column.to_pylist() for column in keys.columns), strict=True))


def columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def nullable(values: Floats) -> pa.Array:
    """Makes a column in which each value that is not finite is null."""
    return pa.array(values, pa.float64(), mask=~np.isfinite(values))


def tabulate(keys: pa.Table, names: Sequence[str], numbers: Floats) -> pa.Table:
    """Appends `numbers`, which has a row for each key and a column for each name, to the keys."""
    return pa.table(columns(keys) | {name: nullable(column) for name, column in zip(names, numbers.T, strict=True)})


def matrix(table: pa.Table) -> Floats:
    return np.column_stack([column.to_numpy() for column in table.columns])
