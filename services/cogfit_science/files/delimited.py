"""Reads delimited text, as people and programs save it, into a table of text."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import batched, chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cogfit_science.files.cells import decimal_marks
from cogfit_science.files.dialect import Dialect, sniff, tidy
from cogfit_science.files.table import ROW, Dataset, ReadOptions
from cogfit_science.files.text import open_text
from cogfit_science.files.tidy import PADDING, NoRowsError, check_size, distinct
from cogfit_science.numerics.arrays import Flags
from cogfit_science.specs.errors import InputError

_UNCLOSED = 'a cell opens a quote (") and does not end by closing it. Close or remove the quote.'
_MOST_JOINED = 8  # A quote that is still open after so many blocks will never be closed.
_COLUMNS_A_BLOCK, _MOST_AT_ONCE = 4000, 4
"""Each column has a cost in each parse, so a wide table is parsed several blocks at a time."""


class _OpenQuoteError(InputError):
    """The text ends within a quoted cell."""


def read_delimited(content: bytes, options: ReadOptions, only: Collection[str] | None = None) -> Dataset:
    text = open_text(io.BytesIO(content), options.encoding)
    return read_blocks(text.blocks, options.model_copy(update={"encoding": text.encoding}), only)


def read_text(text: str, options: ReadOptions) -> Dataset:
    return read_blocks(iter([text]), options)


def read_blocks(blocks: Iterator[str], options: ReadOptions, only: Collection[str] | None = None) -> Dataset:
    """Read blocks of whole lines. With `only`, columns of other names are passed over, which saves much."""
    dialect = sniff(start := next(blocks), options)
    if not dialect.rows:
        raise NoRowsError
    width = max(len(dialect.header), dialect.usual_width)
    at_once = min(1 + width // _COLUMNS_A_BLOCK, _MOST_AT_ONCE)
    tables = _tables(map("".join, batched(chain([start], blocks), at_once, strict=False)), dialect, width)
    places = list(range(width))
    if only and (wanted := [place for place, name in enumerate(dialect.header) if name in only]):
        header, *sample = ([row[k] if k < len(row) else "" for k in wanted] for row in (dialect.header, *dialect.rows))
        places, dialect = wanted, dialect._replace(header=header, rows=sample)

    parts, has_values, first_row = [], np.zeros(1, bool), dialect.header_row + 1
    for records, may_be_padded in tables:
        table = records.select(places)
        columns = [pc.utf8_trim(column, PADDING) if may_be_padded else column for column in table.columns]
        filled = _are_filled(columns)
        part = pa.table([first_row + np.arange(len(table)), *columns], [ROW, *table.column_names])
        parts.append(part if (used := filled.any(axis=0)).all() else part.filter(used))
        has_values, first_row = has_values | filled.any(axis=1), first_row + len(table)
    rows, *columns = pa.concat_tables(parts).columns
    names = _names(dialect, columns, rows, has_values.tolist())
    cells = pa.table({ROW: rows, **{name: c for name, c in zip(names, columns, strict=True) if name}})

    decimal = options.decimal
    if decimal is None:
        marks = decimal_marks(pa.array([cell for row in dialect.rows for cell in row], pa.string()))
        marks |= {"."} if dialect.delimiter == "," and not marks else set()
        decimal = marks.pop() if len(marks) == 1 else None
    detected = {
        "delimiter": dialect.delimiter,
        "decimal": decimal,
        "header_row": dialect.header_row * dialect.has_header,
    }
    return Dataset(cells, options.model_copy(update=detected))


def _are_filled(columns: list[pa.ChunkedArray]) -> Flags:
    """Mark the cells that are not empty, by column and row. One call serves any number of columns."""
    texts = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())
    filled: Flags = pc.binary_length(texts).to_numpy().reshape(len(columns), -1) > 0
    return filled


def _tables(blocks: Iterator[str], dialect: Dialect, width: int) -> Iterator[tuple[pa.Table, bool]]:
    """Yield each block's records under the header, and whether their cells may have padding.

    A block that ends within a quoted cell is joined to the next.
    """
    pending, above, last_row = list[str](), dialect.header_lines, dialect.header_row
    for block, following in pairwise(chain(blocks, [None])):
        pending.append(block or "")
        body = "".join(tidy("".join(pending), dialect.delimiter).split("\n", above)[above:])
        check_size(last_row - dialect.header_row + body.count("\n"), width)
        try:
            table = _parse(body, dialect, width, last_row, is_cut=following is not None) if body else None
        except _OpenQuoteError:
            if following is None or len(pending) >= _MOST_JOINED:
                raise
            continue
        pending, above = [], 0
        if table:
            last_row += len(table)
            # A line's end is in a cell only within quotes.
            yield table, any(mark in body for mark in {*PADDING, '"'} - {"\n", dialect.delimiter})


def _parse(body: str, dialect: Dialect, width: int, last_row: int, *, is_cut: bool) -> pa.Table:
    """Return the records that come after the file's `last_row`. Rows count as in a spreadsheet."""
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    names, encoded = [str(i) for i in range(width)], body.encode()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(encoded),
        # One thread keeps the numbers of the ragged rows known.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(encoded) + 1, 2**30)),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    records = table.num_rows + len(ragged)
    if records < body.count("\n") + (not body.endswith("\n")):
        _check_quotes(body, dialect, last_row)
    elif is_cut:
        _check_end(body[body.rfind("\n", 0, -1) + 1 :], dialect, last_row + records)
    if ragged:
        mended = [_mend(text, last_row + number, dialect, width) for number, text in ragged.items()]
        late = np.zeros(records, dtype=bool)
        late[np.array(list(ragged)) - 1] = True
        table = pa.concat_tables([table, pa.table(list(zip(*mended, strict=True)), schema=table.schema)])
        table = table.take(np.argsort(np.argsort(late, kind="stable")))
    return table


def _check_end(line: str, dialect: Dialect, row: int) -> None:
    """No cell spans lines, but one may open in a block's last line."""
    if line.strip("\n") and next(csv.reader([line], delimiter=dialect.delimiter))[-1].endswith("\n"):
        raise _OpenQuoteError(_UNCLOSED, row=row)


def _check_quotes(body: str, dialect: Dialect, last_row: int) -> None:
    """A cell spans lines. Make sure that it is not an unclosed quote, swallowing the rows after it."""
    row = last_row + 1
    try:
        for _ in csv.reader(io.StringIO(body), delimiter=dialect.delimiter, strict=True):
            row += 1
    except csv.Error as error:
        raise (_OpenQuoteError if "end of data" in str(error) else InputError)(_UNCLOSED, row=row) from None


def _mend(text: str, row: int, dialect: Dialect, width: int) -> list[str]:
    """Programs drop or add empty cells at the end of a row, which is harmless."""
    cells = next(csv.reader(io.StringIO(text), delimiter=dialect.delimiter), [])
    # Between spaces an empty cell leaves no mark, so there is no telling which one is missing.
    if any(cell.strip() for cell in cells[width:]) or (dialect.delimiter == " " and len(cells) > 1):
        raise _wrong_width(row, len(cells), width, dialect)
    return (cells + [""] * width)[:width]


def _wrong_width(row: int, count: int, expected: int, dialect: Dialect) -> InputError:
    return InputError(
        f"it has {count} cells, but the table has {expected} columns. Quote any cell that holds the "
        f"delimiter {dialect.delimiter!r}, and write NA for a missing value.",
        row=row,
    )


def _names(
    dialect: Dialect, columns: list[pa.ChunkedArray], rows: pa.ChunkedArray, has_values: list[bool]
) -> list[str]:
    """Return a distinct name for each column, or "" for one with neither a name nor a value."""
    header = list(dialect.header)
    if not dialect.has_header and any(header) and len(header) != len(columns):
        raise InputError(f"There are {len(header)} names, and {len(columns)} columns.", at=("read", "names"))
    if any(has_values[len(header) :]):
        first = columns[0].filter(pc.not_equal(columns[0], ""))
        # R writes no name over its row names. They are distinct, which tells them from a split cell.
        if len(columns) > len(header) + 1 or len(pc.unique(first)) < len(first):
            row = rows[int(_are_filled(columns[len(header) :]).any(axis=0).argmax())].as_py()
            raise _wrong_width(row, len(columns), len(header), dialect)
        header.insert(0, "")
    header += [""] * (len(columns) - len(header))

    return distinct(header, has_values)
