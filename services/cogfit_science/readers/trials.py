"""Trials as arrays, which models take, and as tables, which users and units get."""

from collections.abc import Mapping

import pyarrow as pa

from cogfit_science.arrays import Trials, scored


def to_table(trials: Trials, labels: Mapping[str, pa.Array]) -> pa.Table:
    """`labels` come first. NaN becomes null, and so does the score of a row that is not scored."""
    columns = dict(labels)
    for name, values in trials.items():
        kind = pa.string() if values.dtype.kind in "OU" else None
        columns[name] = pa.array(values, kind, ~scored(trials) if name == "correct" else None, from_pandas=True)
    return pa.table(columns)


def from_table(table: pa.Table) -> Trials:
    return {
        name: (column.fill_null(False) if pa.types.is_boolean(column.type) else column).to_numpy()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
