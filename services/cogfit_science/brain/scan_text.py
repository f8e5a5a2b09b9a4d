"""A scan that is text: a table of numbers, with whatever comments, header and row names its program wrote."""

import csv
import re
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.table import ReadOptions
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError, quoted

_COMMENT = re.compile(r"\s*(sep=|#(?!N/A|[A-Z/0]+[!?]))")  # but not a spreadsheet's error
_INDEX_NAMES = ("", "node", "index", "unnamed: 0", "time", "tr", "volume", "frame")


class _Line(NamedTuple):
    row: int
    text: str


class Scan(NamedTuple):
    values: Floats
    columns: list[str] | None = None
    rows: list[str] | None = None


def read_text(text: str, options: ReadOptions) -> Scan:
    lines = [_Line(row, line) for row, line in enumerate(text.split("\n"), start=1) if line.strip(' \t,;"\x1a')]
    comments = list(takewhile(lambda line: _COMMENT.match(line.text), lines))
    if len(lines := lines[len(comments) :]) < 2:
        raise InputError("A scan must be a table of numbers, but this has under two rows.")
    found = next((mark for mark in "\t;,|" if mark in lines[-1].text), " ")
    delimiter = options.delimiter or found
    if all(line.text.rstrip(" ").endswith(delimiter) for line in lines):
        lines = [_Line(row, line.rstrip(" ")[:-1]) for row, line in lines]
    last = _split(lines[-1].text, delimiter)
    header, lines = _header(lines, comments, delimiter, len(last))
    grid, first = _grid(lines, delimiter, len(last)), _split(lines[0].text, delimiter)

    labels = len(list(takewhile(lambda both: not any(map(_is_number, both)), zip(first[:-1], last, strict=False))))
    if header and not labels and (len(header) == len(last) - 1 or header[0].casefold() in _INDEX_NAMES):
        labels = 1
    numbers, width = grid.filter(np.arange(len(grid)) % len(last) >= labels) if labels else grid, len(last) - labels
    has_commas = delimiter != "," and "." not in "".join(last[labels:]) and any("," in line.text for line in lines)
    values, wrong = cells.parse_many(numbers, options.decimal or ("," if has_commas else "."))
    if wrong.any():
        place = int(wrong.argmax())
        raise InputError(f"{quoted(numbers[place].as_py())} is not a number.", row=lines[place // width].row)
    rows = [label.strip() for label in grid[:: len(last)].to_pylist()] if labels else None
    return Scan(values.reshape(-1, width), header[-width:] or None, rows)


def _header(lines: list[_Line], comments: list[_Line], delimiter: str, width: int) -> tuple[list[str], list[_Line]]:
    """The columns' names, if there are any, and the lines under them."""
    while len(lines) > 2 and sum(map(bool, top := _split(lines[0].text, delimiter))) == 1 < width - 1:
        if _is_number(max(top)):
            break
        lines = lines[1:]  # a title
    header = _split(lines[0].text, delimiter)
    if _is_header(header, _split(lines[1].text, delimiter)):
        if len(header) not in (width, width - 1) and len(_split(lines[1].text, delimiter)) == width:
            raise InputError(f"the header has {len(header)} names, but the rows have {width} cells.", row=lines[0].row)
        return header, lines[1:]
    # AFNI's header is its last comment.
    header = [name.lstrip("#") for name in _split(comments[-1].text.lstrip("# "), delimiter)] if comments else []
    return header if len(header) == width else [], lines


def _split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _is_number(cell: str) -> bool:
    """Or the mark of a missing one."""
    return cells.looks_numeric(cell) or cell.casefold().lstrip("-+\u2212") == "inf" or cell.casefold() in cells.MISSING


def _is_header(first: list[str], second: list[str]) -> bool:
    """Names are words, or whole numbers in order over rows that are not."""
    if len(first) == len(second) - 1 or not all(map(_is_number, first[1:])):
        return True
    counted = all(map(str.isdecimal, first[1:])) and all(int(a) < int(b) for a, b in pairwise(first[1:]))
    return counted and len(first) > 2 and not all(map(str.isdecimal, second[1:]))


def _grid(numbered: list[_Line], delimiter: str, width: int) -> pa.Array:
    """Every cell, row after row."""
    lines = [line for _, line in numbered]
    if any('"' in line for line in lines):
        rows = pa.array([_split(line, delimiter) for line in lines])
    elif delimiter == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pa.array(lines)))
    else:
        rows = pc.split_pattern(pa.array(lines), delimiter)
    widths = pc.list_value_length(rows).to_numpy()
    if (widths != width).any():
        usual = int(np.bincount(widths).argmax())
        odd = int((widths != usual).argmax())
        raise InputError(f"it has {widths[odd]} cells, but the others have {usual}.", row=numbered[odd].row)
    return rows.flatten()
