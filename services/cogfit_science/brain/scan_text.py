"""A scan that is text: a table of numbers, with whatever comments, header and row names its program wrote."""

import io
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.dialect import NumberDialect, sniff_numbers, split
from cogfit_science.files.table import Decimal, ReadOptions
from cogfit_science.files.text import decode
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError, quoted

_HEAD_LINES = 8
"""These and the last line show a plain scan's dialect."""


class Scan(NamedTuple):
    """A table of numbers, with the names of its columns and of its rows where the file gives them."""

    values: Floats
    columns: list[str] | None = None
    rows: list[str] | None = None
    is_fisher_z: bool = False


def read_plain(content: bytes, options: ReadOptions) -> Scan | None:
    """Read a scan that has only plain numbers under its header, at a fraction of the cost, or else return None."""
    from cogfit_science.brain.plain_numbers import parse_lines

    content = content if content.endswith(b"\n") else content + b"\n"
    head = list(islice(io.BytesIO(content), _HEAD_LINES))
    end = len(content) - _trailing(content)
    sample = b"".join(head) + content[content.rfind(b"\n", 0, end) + 1 :]
    if len(head) < _HEAD_LINES or b"\0" in sample or b"\r" in sample.replace(b"\r\n", b""):
        return None
    try:
        dialect = sniff_numbers(decode(sample, options.encoding or ("utf-8" if sample.isascii() else None))[1], options)
    except InputError:
        return None
    if dialect is None or dialect.label_columns or options.decimal == "," or dialect.lines[1].row > _HEAD_LINES:
        return None
    text = np.frombuffer(content, np.uint8, offset=sum(map(len, head[: dialect.lines[0].row - 1])))
    # A cell takes two bytes at least, which bounds the rows without counting the lines.
    values = np.empty((len(text) // (2 * dialect.width) + 1, dialect.width))
    rows = parse_lines(text, ord(dialect.delimiter), values)
    return Scan(values[:rows], dialect.header[-dialect.width :] or None) if rows > 0 else None


def _trailing(content: bytes) -> int:
    tail = content[-100:]
    return len(tail) - len(tail.rstrip())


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
