"""What every format's columns go through: the limits, trimming and naming."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files.table import ROW, Dataset, ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import LONGEST_TEXT

MOST_COLUMNS = 100_000
MOST_CELLS = 500_000_000
PADDING = " \t\n\xa0\ufeff\u200b\x1a"  # The last is DOS's end of file.


class NoRowsError(InputError):
    def __init__(self, message: str = "The file needs a row of column names, and rows of data under it.") -> None:
        super().__init__(message, at=("file",))


def damaged(format: str, error: Exception) -> InputError:
    cause = str(error)[:200] or type(error).__name__
    return InputError(f"This {format} file cannot be read ({cause}). Save it again.", at=("file",))


def check_size(rows: int, columns: int, most: int = MOST_CELLS) -> None:
    if columns > MOST_COLUMNS or rows * columns > most:
        raise InputError(f"The table is past the limits of {MOST_COLUMNS:,} columns and {most:,} cells.", at=("file",))


def distinct(header: Sequence[str], used: Sequence[bool]) -> list[str]:
    """Return a distinct name for each column, or "" for one with neither a name nor a value."""
    names, seen = [], Counter[str]()
    for position, (given, has_values) in enumerate(zip(header, used, strict=True), start=1):
        given = " ".join(given.replace("\0", "").strip(PADDING).split())
        name = base = given[: LONGEST_TEXT - 10] or (f"column {position}" if has_values else "")
        while name and seen[name]:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] = 1
        names.append(name)
    return names


def named_columns(columns: Sequence[tuple[str, pa.Array]], read: ReadOptions) -> Dataset:
    """Build the dataset of a format that has no header among its rows, so that they count from 1."""
    if not columns or not len(columns[0][1]):
        raise NoRowsError
    cells = {ROW: np.arange(len(columns[0][1])) + 1}
    for name, (_, column) in zip(distinct([name for name, _ in columns], [True] * len(columns)), columns, strict=True):
        cells[name] = pc.utf8_trim(pc.replace_substring(column.fill_null(""), "\0", ""), PADDING)
    return Dataset(pa.table(cells), read.model_copy(update={"header_row": None, "delimiter": None}))
