"""Finds a text table's delimiter and header from its first rows."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple, get_args

from cogfit_science.files.cells import MISSING, looks_numeric
from cogfit_science.files.table import Delimiter, ReadOptions
from cogfit_science.specs.errors import InputError

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 8_000_000
_GAPS = MISSING - {"missing"}  # which is also a column's name

csv.field_size_limit(2**31 - 1)


class Dialect(NamedTuple):
    delimiter: Delimiter
    header_row: int
    header: list[str]
    header_lines: int
    """How many lines end with the header's; a quoted cell can span several."""
    rows: list[list[str]]
    """The first rows under the header."""

    @property
    def agreement(self) -> float:
        """The share of those rows that are as wide as the header, or have a row name besides."""
        width = len(_trimmed(self.header))
        fitting = sum(len(_trimmed(row)) <= width + 1 and len(row) >= width for row in self.rows)
        return fitting / len(self.rows) if self.rows and width > 1 else 0.0

    @property
    def usual_width(self) -> int:
        return Counter(len(row) for row in self.rows or [self.header]).most_common(1)[0][0]


def tidy(text: str, delimiter: Delimiter) -> str:
    """Remove the padding that would be taken for empty cells, or would hide an opening quote."""
    if delimiter == " ":
        text = re.sub(r'("[^"]*")|( ) +', r"\1\2", text.replace("\t", " "))
        return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")
    padding = f'([{delimiter}]) +(?=")'
    return re.sub(f'("[^"]*")|{padding}', r"\1\2", text) if ' "' in text and re.search(padding, text) else text


def sniff(text: str, options: ReadOptions) -> Dialect:
    wanted = (options.header_row or 0) + _SAMPLE_ROWS
    sample = "".join(islice(io.StringIO(text[:_SAMPLE_CHARACTERS]), 5 * wanted))
    excel_hint = re.match(r'"?sep=(.)"?\n', sample)
    hinted = [d for d in get_args(Delimiter) if d == (options.delimiter or (excel_hint and excel_hint[1]))]
    # A tie goes to the rarer delimiter, since commas and spaces also turn up inside cells.
    tried = (_dialect(tidy(sample, d), d, options.header_row, wanted) for d in hinted or get_args(Delimiter))
    return max(tried, key=_merit)


def _merit(dialect: Dialect) -> tuple[bool | int, ...]:
    names, agrees = [name for name in dialect.header if name], dialect.agreement >= 0.6
    words = len(names) > 1 and not any(map(_is_value, names))
    fully_split = len(names) > 1 and not any(re.search(r"[\t;,|]", name) for name in names)
    marked = dialect.delimiter != " " and words
    return agrees and words and fully_split, marked, agrees, fully_split, len(names)


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or cell.casefold() in _GAPS


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def _dialect(sample: str, delimiter: Delimiter, header_row: int | None, wanted: int) -> Dialect:
    reader = csv.reader(io.StringIO(sample), delimiter=delimiter)
    records, lines = [], []
    for record in islice(reader, wanted):
        records.append([cell.strip() for cell in record])
        lines.append(reader.line_num)
    if header_row and header_row > len(records):
        raise InputError(f"The file has only {len(records)} rows.", at=("read", "header_row"))
    index = header_row - 1 if header_row else _find_header(records)
    rows = [record for record in records[index + 1 :] if any(record)]
    return Dialect(delimiter, index + 1, records[index], lines[index], rows)


def _find_header(records: list[list[str]]) -> int:
    """The fullest row of words that spans the table. Titles, notes and settings above it are shorter."""
    widths = [len(_trimmed(record)) for record in records]
    usual = Counter(width for width in widths if width).most_common(1)[0][0] if any(widths) else 0
    best, most = None, 0
    for index, record in enumerate(records[:100]):
        cells = [cell for cell in record if cell]
        if widths[index] < usual - 1 or 2 * len(cells) <= usual or cells[0].startswith("# "):
            continue
        if any(map(_is_value, cells)):
            if best is not None and widths[index] >= usual:
                break
        elif (fullness := min(len(cells), max(widths[index + 1 :], default=usual))) > most:
            best, most = index, fullness
    return best if best is not None else next(i for i, width in enumerate(widths) if width >= usual)
