"""The columns of the data that a model was not given, read for the trials that it was."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.table import FILE, ROW, Dataset
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.trials.roles import Columns, column_of
from cogfit_science.trials.variables import NO_LEVEL

OUTCOMES = ("rt", "correct", "response")


class Coded(NamedTuple):
    """A column as its distinct values. The code -1 is for a cell that is missing."""

    levels: list[str] | Floats
    """Numbers are in order."""
    codes: Ints


def outcome_columns(roles: Columns) -> set[str]:
    return {column for role in OUTCOMES if (column := column_of(roles.get(role)))}


def source_rows(dataset: Dataset, trials: pa.Table) -> Ints:
    """Returns the index in the dataset of each row of a table of trials."""
    theirs, ours = dataset.cells[ROW].to_numpy(), trials["row"].to_numpy()
    if FILE in dataset.cells.column_names:
        files, span = pc.unique(dataset.cells[FILE]), theirs.max() + 1
        theirs = theirs + span * pc.index_in(dataset.cells[FILE], files).to_numpy().astype(np.int64)
        ours = ours + span * pc.index_in(trials["file"], files).to_numpy().astype(np.int64)
    order = theirs.argsort(kind="stable")
    rows: Ints = order[np.searchsorted(theirs, ours, sorter=order)]
    return rows


def coded(column: pa.ChunkedArray, *, as_text: bool = False) -> Coded:
    """Reads a column as numbers, if all its cells are that or are missing. Otherwise letter case makes no level."""
    if column.type != pa.string():
        if not as_text:
            return _of_numbers(column.cast(pa.float64()).to_numpy())
        column = column.cast(pa.string())
    texts = (column.fill_null("") if column.null_count else column).combine_chunks()
    # A few cells spare most columns of words the attempt.
    words = [word for word in texts[:8].to_pylist() if word.casefold() not in cells.MISSING]
    if not as_text and all(map(cells.looks_numeric, words)):
        numbers, is_wrong = cells.parse_many(texts, "," if any("," in word for word in words) else ".")
        if not is_wrong.any():
            return _of_numbers(numbers)
    encoded = texts.dictionary_encode()
    spellings, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    keys = [text or None for text in spellings] if as_text else list(map(_key, spellings))
    spelled = {key: text for key, text in zip(keys[::-1], spellings[::-1], strict=True) if key is not None}
    code_of: dict[str | None, int] = {key: code for code, key in enumerate(spelled)}
    return Coded(list(spelled.values()), np.array([code_of.get(key, -1) for key in keys], dtype=np.int64)[codes])


def _key(text: str) -> str | None:
    return None if (word := cells.folded(text)) in NO_LEVEL else word


def _of_numbers(numbers: Floats) -> Coded:
    is_given, codes = np.isfinite(numbers), np.full(len(numbers), -1)
    levels, codes[is_given] = np.unique(numbers[is_given], return_inverse=True)
    return Coded(levels, codes)
