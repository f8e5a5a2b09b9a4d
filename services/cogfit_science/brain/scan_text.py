"""A scan that is text: a table of numbers, with whatever comments, header and row names its program wrote."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.dialect import NumberDialect, sniff_numbers, split
from cogfit_science.files.table import Decimal, ReadOptions
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError, quoted


class Scan(NamedTuple):
    """A table of numbers, with the names of its columns and of its rows where the file gives them."""

    values: Floats
    columns: list[str] | None = None
    rows: list[str] | None = None
    is_fisher_z: bool = False


def read_text(text: str, options: ReadOptions) -> Scan:
    if (dialect := sniff_numbers(text, options)) is None:
        raise InputError("A scan must be a table of numbers, but this has under two rows.")
    grid, labels = _grid(dialect), dialect.label_columns
    numbers = grid.filter(np.arange(len(grid)) % dialect.width >= labels) if labels else grid
    columns = dialect.width - labels
    values, wrong = cells.parse_many(numbers, options.decimal or _decimal(dialect))
    if wrong.any():
        place = int(wrong.argmax())
        raise InputError(f"{quoted(numbers[place].as_py())} is not a number.", row=dialect.lines[place // columns].row)
    rows = [label.strip() for label in grid[:: dialect.width].to_pylist()] if labels else None
    return Scan(values.reshape(-1, columns), dialect.header[-columns:] or None, rows)


def _decimal(dialect: NumberDialect) -> Decimal:
    """Commas are decimal if they are not the delimiter, and the last row's numbers have no point."""
    last = split(dialect.lines[-1].text, dialect.delimiter)
    if dialect.delimiter == "," or "." in "".join(last[dialect.label_columns :]):
        return "."
    return "," if any("," in line.text for line in dialect.lines) else "."


def _grid(dialect: NumberDialect) -> pa.Array:
    """Return every cell, row after row."""
    lines = [line.text for line in dialect.lines]
    if any('"' in line for line in lines):
        rows = pa.array([split(line, dialect.delimiter) for line in lines])
    elif dialect.delimiter == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pa.array(lines)))
    else:
        rows = pc.split_pattern(pa.array(lines), dialect.delimiter)
    widths = pc.list_value_length(rows).to_numpy()
    if (widths != dialect.width).any():
        usual = int(np.bincount(widths).argmax())
        odd = int((widths != usual).argmax())
        raise InputError(f"it has {widths[odd]} cells, but the others have {usual}.", row=dialect.lines[odd].row)
    return rows.flatten()
