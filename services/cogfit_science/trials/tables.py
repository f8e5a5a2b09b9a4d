"""Trials as arrays, which models take, and as tables, which users and units get."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Ints, Trials, scored


def to_table(trials: Trials, labels: Mapping[str, pa.Array]) -> pa.Table:
    """The table begins with the `labels`. NaN becomes null, and so does the score of a row that is not scored."""
    columns = dict(labels)
    for name, values in trials.items():
        values = np.where(np.isinf(values), np.nan, values) if name in ("deadline", "rt_max") else values
        kind = pa.string() if values.dtype.kind in "OU" else None
        columns[name] = pa.array(values, kind, ~scored(trials) if name == "correct" else None, from_pandas=True)
    return pa.table(columns)


def from_table(table: pa.Table) -> Trials:
    fillings = {"correct": False, "deadline": np.inf, "rt_max": np.inf}
    return {
        name: (column.fill_null(fillings[name]) if name in fillings else column).to_numpy()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def grouped_trials(trials: pa.Table, keys: pa.Table) -> tuple[pa.Table, Ints]:
    """Take the trials of each fit in `keys` from a job's table. Return them without labels, and how many each has."""
    factors = keys.column_names
    # The row numbers go under "parameter", which is a name that no factor may have.
    rows = trials.select(factors).append_column("parameter", pa.array(np.arange(len(trials))))
    spans = rows.group_by(factors, use_threads=False).aggregate([("parameter", "min"), ("parameter", "count")])
    span = {
        tuple(row[name] for name in factors): (row["parameter_min"], row["parameter_count"])
        for row in spans.to_pylist()
    }
    starts, sizes = np.array([span[tuple(key.values())] for key in keys.to_pylist()], dtype=np.int64).reshape(-1, 2).T
    kept = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
    return trials.drop_columns(trials.column_names[: trials.column_names.index(factors[-1]) + 1]).take(kept), sizes
