"""Reads delimited text, as people and programs save it, into a table of text."""

import csv
import io
from collections.abc import Collection

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cogfit_science.files.cells import decimal_marks
from cogfit_science.files.dialect import Dialect, sniff, tidy
from cogfit_science.files.table import ROW, Dataset, ReadOptions
from cogfit_science.files.tidy import PADDING, NoRowsError, check_size, distinct
from cogfit_science.numerics.arrays import Flags
from cogfit_science.specs.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_FILE = ("file",)
_NOT_A_TABLE = "This is not a table in a format that cogfit reads. Save it as CSV or xlsx, and upload that."


def read_delimited(content: bytes, options: ReadOptions, only: Collection[str] | None = None) -> Dataset:
    encoding, text = decode(content, options.encoding)
    return read_text(text, options.model_copy(update={"encoding": encoding}), only)


def read_text(text: str, options: ReadOptions, only: Collection[str] | None = None) -> Dataset:
    """With `only`, columns of other names are passed over, which saves much in a wide file."""
    dialect = sniff(text, options)
    body = "".join(tidy(text, dialect.delimiter).split("\n", dialect.header_lines)[dialect.header_lines :])
    if not dialect.rows:
        raise NoRowsError
    width = max(len(dialect.header), dialect.usual_width)
    check_size(body.count("\n"), width)

    rows, columns = _parse(body, dialect, width)
    if only and (places := [place for place, name in enumerate(dialect.header) if name in only]):
        header, *sample = ([row[k] if k < len(row) else "" for k in places] for row in (dialect.header, *dialect.rows))
        columns, dialect = [columns[k] for k in places], dialect._replace(header=header, rows=sample)
    # A line's end is in a cell only within quotes.
    if any(mark in body for mark in {*PADDING, '"'} - {"\n", dialect.delimiter}):
        columns = [pc.utf8_trim(column, PADDING) for column in columns]
    filled = [pc.not_equal(column, "").to_numpy() for column in columns]
    names = _names(dialect, columns, rows, filled)
    cells = pa.table({ROW: rows, **{name: c for name, c in zip(names, columns, strict=True) if name}})
    if not (used := np.logical_or.reduce(filled)).all():
        cells = cells.filter(used)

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


def decode(content: bytes, given: str | None) -> tuple[str, str]:
    """Return the encoding and the text."""
    encoding = given or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1)["encoding"]
    if encoding is None:
        raise InputError(_NOT_A_TABLE, at=_FILE)
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read().removeprefix("\ufeff")
    except UnicodeError as error:
        message = f"The file is not {encoding} text ({error}). Give its encoding in the read options."
        raise InputError(message, at=("read", "encoding")) from None
    if "\0" in text:
        raise InputError(_NOT_A_TABLE, at=_FILE)
    if not text or text.isspace():
        raise NoRowsError("The file is empty.")
    return encoding, text


def _parse(body: str, dialect: Dialect, width: int) -> tuple[pa.Array, list[pa.ChunkedArray]]:
    """Return each record's row number, and the columns. Rows count as in a spreadsheet."""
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
        _check_quotes(body, dialect)
    if ragged:
        mended = [_mend(text, dialect.header_row + number, dialect, width) for number, text in ragged.items()]
        late = np.zeros(records, dtype=bool)
        late[np.array(list(ragged)) - 1] = True
        table = pa.concat_tables([table, pa.table(list(zip(*mended, strict=True)), schema=table.schema)])
        table = table.take(np.argsort(np.argsort(late, kind="stable")))
    return pa.array(np.arange(records) + dialect.header_row + 1), table.columns


def _check_quotes(body: str, dialect: Dialect) -> None:
    """A cell spans lines. Make sure that it is not an unclosed quote, swallowing the rows after it."""
    row = dialect.header_row + 1
    try:
        for _ in csv.reader(io.StringIO(body), delimiter=dialect.delimiter, strict=True):
            row += 1
    except csv.Error:
        message = 'a cell opens a quote (") and does not end by closing it. Close or remove the quote.'
        raise InputError(message, row=row) from None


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


def _names(dialect: Dialect, columns: list[pa.ChunkedArray], rows: pa.Array, filled: list[Flags]) -> list[str]:
    """Return a distinct name for each column, or "" for one with neither a name nor a value."""
    header = list(dialect.header)
    if not dialect.has_header and any(header) and len(header) != len(columns):
        raise InputError(f"There are {len(header)} names, and {len(columns)} columns.", at=("read", "names"))
    if any(cells.any() for cells in filled[len(header) :]):
        first = columns[0].filter(filled[0])
        # R writes no name over its row names. They are distinct, which tells them from a split cell.
        if len(columns) > len(header) + 1 or len(pc.unique(first)) < len(first):
            row = rows[int(np.argmax(np.logical_or.reduce(filled[len(header) :])))].as_py()
            raise _wrong_width(row, len(columns), len(header), dialect)
        header.insert(0, "")
    header += [""] * (len(columns) - len(header))

    return distinct(header, [bool(cells.any()) for cells in filled])
