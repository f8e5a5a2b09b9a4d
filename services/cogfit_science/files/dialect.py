"""Finds the delimiter and the header of a table that is text.

There are two ways in, because the two kinds of table offer different evidence. `sniff` is for any table: it has a
header, but its cells may hold delimiters, so each delimiter is tried on the first rows. `sniff_numbers` is for a table
of numbers, such as a scan: it may have no header, but its last line shows the delimiter, so only a few lines are split.
"""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise, takewhile
from typing import NamedTuple, get_args

from cogfit_science.files import eprime
from cogfit_science.files.cells import MISSING, looks_numeric
from cogfit_science.files.table import Delimiter, ReadOptions
from cogfit_science.specs.errors import InputError

_DELIMITERS: tuple[Delimiter, ...] = get_args(Delimiter)
"""The rarer come first, since commas and spaces also turn up inside cells."""
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 8_000_000
_COMMENT = re.compile(r"\s*(sep=|#(?!N/A|[A-Z/0]+[!?]))")
"""A line that starts with a spreadsheet's error, such as #DIV/0!, is no comment."""
_INDEX_NAMES = ("", "node", "index", "unnamed: 0", "time", "tr", "volume", "frame")

csv.field_size_limit(2**31 - 1)


class Dialect(NamedTuple):
    delimiter: Delimiter
    header_row: int
    header: list[str]
    header_lines: int
    """The header ends on this line, which is past `header_row` if a quoted cell spans several."""
    rows: list[list[str]]
    """These are the first rows under the header."""
    has_header: bool = True
    """If false, `header_row` and `header_lines` count whatever is above the first row."""

    @property
    def agreement(self) -> float:
        """Return the share of the first rows that are as wide as the header, or have a row name besides."""
        width = len(_trimmed(self.header))
        fitting = sum(len(_trimmed(row)) <= width + 1 and len(row) >= width for row in self.rows)
        return fitting / len(self.rows) if self.rows and width > 1 else 0.0

    @property
    def usual_width(self) -> int:
        return Counter(len(row) for row in self.rows or [self.header]).most_common(1)[0][0]


class Line(NamedTuple):
    row: int
    text: str


class NumberDialect(NamedTuple):
    delimiter: Delimiter
    header: list[str]
    """This is empty if the columns have no names."""
    lines: list[Line]
    """These are all the lines under the header."""
    width: int
    label_columns: int
    """Each line has `width` cells, of which this many name the row and come before its numbers."""


class _Merit(NamedTuple):
    """The evidence for a delimiter, with the weightiest first."""

    is_convincing: bool
    marks_off_words: bool
    rows_agree: bool
    is_fully_split: bool
    names: int


def tidy(text: str, delimiter: Delimiter) -> str:
    """Remove the padding that would be taken for empty cells, or would hide an opening quote."""
    if delimiter == " ":
        text = re.sub(r'("[^"]*")|( ) +', r"\1\2", text.replace("\t", " ").replace("\xa0", " "))
        return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")
    padding = f'([{delimiter}]) +(?=")'
    return re.sub(f'("[^"]*")|{padding}', r"\1\2", text) if ' "' in text and re.search(padding, text) else text


def sniff(text: str, options: ReadOptions) -> Dialect:
    wanted = (options.header_row or 0) + _SAMPLE_ROWS
    sample = "\n".join(text[:_SAMPLE_CHARACTERS].split("\n", 5 * wanted)[: 5 * wanted])
    excel_hint = re.match(r'"?sep=(.)"?\n', sample)
    given = options.delimiter or (excel_hint and excel_hint[1])
    candidates = [d for d in _DELIMITERS if d == given] or [d for d in _DELIMITERS if d in sample] or _DELIMITERS[:1]
    tried = (_dialect(tidy(sample, delimiter), delimiter, options.header_row, wanted) for delimiter in candidates)
    best = max(tried, key=_merit) if len(candidates) > 1 else next(tried)
    if options.header_row or not (options.header_row == 0 or options.names or _is_data(best.header, best.rows)):
        return best
    # The columns get their usual names later, as any without a name do.
    rows, above = [best.header, *best.rows], best.header_row - 1
    header = options.names or [""] * max(map(len, rows))
    return Dialect(best.delimiter, above, header, above, rows, has_header=False)


def sniff_numbers(text: str, options: ReadOptions) -> NumberDialect | None:
    """Return None if the text has under two rows."""
    lines = [Line(row, line) for row, line in enumerate(text.split("\n"), start=1) if line.strip(' \t,;"\x1a')]
    comments = list(takewhile(lambda line: _COMMENT.match(line.text), lines))
    if len(lines := lines[len(comments) :]) < 2:
        return None
    delimiter = options.delimiter or _delimiter_in(lines[-1].text)
    if all(line.text.rstrip(" ").endswith(delimiter) for line in lines):
        lines = [Line(row, line.rstrip(" ")[:-1]) for row, line in lines]
    last = split(lines[-1].text, delimiter)
    header, lines = _header_over_numbers(lines, comments, delimiter, len(last))

    first_and_last = zip(split(lines[0].text, delimiter)[:-1], last, strict=False)
    labels = len(list(takewhile(lambda cells: not any(map(_is_number, cells)), first_and_last)))
    if header and not labels and (len(header) == len(last) - 1 or header[0].casefold() in _INDEX_NAMES):
        labels = 1
    return NumberDialect(delimiter, header, lines, len(last), labels)


def split(line: str, delimiter: Delimiter) -> list[str]:
    """Return the cells of one line, without their padding and their quotes."""
    line = line.replace("\t", " ").strip() if delimiter == " " else line
    return list(map(str.strip, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))


def _delimiter_in(text: str) -> Delimiter:
    """Return the rarest delimiter that the text has, or else a space."""
    return next((delimiter for delimiter in _DELIMITERS if delimiter in text), " ")


def _is_value(cell: str) -> bool:
    """Say whether a cell is a number or the mark of a missing one, and could not well be a column's name."""
    return looks_numeric(cell) or (cell.casefold() in MISSING and cell.casefold() != "missing")


def _is_number(cell: str) -> bool:
    """Among numbers, the words "missing" and "inf" are values too."""
    if cell.isdecimal() or _is_value(cell):
        return True
    return cell.casefold() == "missing" or cell.casefold().lstrip("-+\u2212") == "inf"


def _merit(dialect: Dialect) -> _Merit:
    names, rows_agree = [name for name in dialect.header if name], dialect.agreement >= 0.6
    are_words = len(names) > 1 and not any(map(_is_value, names))
    is_fully_split = len(names) > 1 and _delimiter_in("".join(names)) == " "
    return _Merit(
        is_convincing=rows_agree and are_words and is_fully_split,
        marks_off_words=dialect.delimiter != " " and are_words,
        rows_agree=rows_agree,
        is_fully_split=is_fully_split,
        names=len(names),
    )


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
    if delimiter == " ":  # A comment's mark is no cell, though a space follows it.
        records = [[f"# {r[1]}", *r[2:]] if r[:1] == ["#"] and len(r) > 1 else r for r in records]
    index = header_row - 1 if header_row else eprime.export_header(records) or _find_header(records)
    if header_row is None and index and _is_data(records[index], records[index + 1 :]):
        # fast-dm and NumPy write the header as a comment.
        index -= _is_comment(records[index - 1]) and len(_trimmed(records[index - 1])) == len(_trimmed(records[index]))
    header = [name.removeprefix("# ") for name in records[index][:1]] + records[index][1:]
    rows = [record for record in records[index + 1 :] if any(record)]
    return Dialect(delimiter, index + 1, header, lines[index], rows)


def _is_data(first: list[str], rows: list[list[str]]) -> bool:
    """Say whether a row is like those under it: it has numbers where they do, and a word that recurs, if it has any."""
    numbers = [cell for cell in first if looks_numeric(cell)]
    if not (numbers and rows) or (len(numbers) > 2 and _counts_up(numbers)):
        return False
    words = [
        (cell, [row[k] for row in rows if k < len(row) and row[k]])
        for k, cell in enumerate(first)
        if not _is_value(cell)
    ]
    if any(all(map(looks_numeric, column)) for _, column in words if column):
        return False
    return not words or any(cell in column for cell, column in words)


def _counts_up(cells: list[str]) -> bool:
    return all(map(str.isdecimal, cells)) and all(int(b[:18]) == int(a[:18]) + 1 for a, b in pairwise(cells))


def _find_header(records: list[list[str]]) -> int:
    """Find the fullest row of words that spans the table. Titles, notes and settings above it are shorter."""
    widths = [len(_trimmed(record)) for record in records]
    usual = Counter(width for width in widths if width).most_common(1)[0][0] if any(widths) else 0
    best, most = None, 0
    for index, record in enumerate(records[:100]):
        cells = [cell for cell in record if cell]
        if widths[index] < usual - 1 or 2 * len(cells) <= usual or _is_comment(cells):
            continue
        if any(map(_is_value, cells)):
            if best is not None and widths[index] >= usual:
                break
        elif (fullness := min(len(cells), max(widths[index + 1 :], default=usual))) > most:
            best, most = index, fullness
    if best is not None:
        return best
    wide = [
        index for index, width in enumerate(widths) if width >= usual or sum(map(looks_numeric, records[index])) > 1
    ]
    return next((index for index in wide if not _is_comment(records[index])), wide[0])


def _is_comment(cells: list[str]) -> bool:
    return bool(cells) and cells[0].startswith("# ")


def _header_over_numbers(
    lines: list[Line], comments: list[Line], delimiter: Delimiter, width: int
) -> tuple[list[str], list[Line]]:
    """Return the columns' names, if there are any, and the lines under them."""
    while len(lines) > 2 and _is_title(split(lines[0].text, delimiter), width):
        lines = lines[1:]
    first, second = (split(line.text, delimiter) for line in lines[:2])
    if _names_numbers(first, second):
        if len(first) not in (width, width - 1) and len(second) == width:
            raise InputError(f"the header has {len(first)} names, but the rows have {width} cells.", row=lines[0].row)
        return first, lines[1:]
    # AFNI's header is its last comment.
    header = [name.lstrip("#") for name in split(comments[-1].text.lstrip("# "), delimiter)] if comments else []
    return header if len(header) == width else [], lines


def _is_title(cells: list[str], width: int) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) == 1 and width > 2 and not _is_number(filled[0])


def _names_numbers(first: list[str], second: list[str]) -> bool:
    """Say whether the first row is a header. Names are words, or whole numbers in order over rows that are not."""
    if len(first) == len(second) - 1 or not all(map(_is_number, first[1:])):
        return True
    counts_up = all(map(str.isdecimal, first[1:])) and all(int(a) < int(b) for a, b in pairwise(first[1:]))
    return counts_up and len(first) > 2 and not all(map(str.isdecimal, second[1:]))
