"""Picks the table among the variables that R or MATLAB has saved, and makes text of its cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.files import cells, typed
from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.files.tidy import check_size, named_columns
from cogfit_science.specs.errors import InputError, choices, listed, quoted

Columns = Mapping[str, Any]
"""Each column is an array or a pandas Series, and all are as long."""

_AT = ("read", "sheet")


def main_table(tables: Mapping[str, Columns], options: ReadOptions) -> Dataset:
    """Unless the option `sheet` names one, the table is the one with RTs, beside any that are much shorter."""
    lengths = {name: len(next(iter(columns.values()))) for name, columns in tables.items() if columns}
    if not lengths:
        raise InputError("This file holds no table, and no vectors that could be its columns.", at=("file",))
    if options.sheet and options.sheet not in lengths:
        raise InputError(f"There is no table {quoted(options.sheet)}. {choices(options.sheet, lengths)}", at=_AT)
    names = [name for name in lengths if any(map(cells.names_an_rt, tables[name]))] or list(lengths)
    longest = max(map(lengths.__getitem__, names))
    names = [options.sheet] if options.sheet else [name for name in names if 5 * lengths[name] >= longest]
    if len(names) > 1:
        raise InputError(
            f"Several variables hold tables: {listed(names)}. Name one, with the read option sheet.", at=_AT
        )
    check_size(lengths[names[0]], len(tables[names[0]]))
    texts = [(name, text) for name, column in tables[names[0]].items() if (text := _text(column)) is not None]
    return named_columns(texts, options.model_copy(update={"decimal": options.decimal or ".", "sheet": names[0]}))


def _text(column: Any) -> pa.Array | None:
    """A column of lists is passed over. One that mixes words and numbers is spelled cell by cell."""
    try:
        array = pa.array(column, from_pandas=True)
    except pa.ArrowException, TypeError, ValueError:
        array = pa.array([str(cell) if np.isscalar(cell) else None for cell in column], pa.string())
    return None if typed.is_opaque(array.type) else typed.as_text(array)
