"""Excel's workbooks. A sheet is read as the CSV file that it would be saved as."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any

from cogfit_science.files.archive import open_upload
from cogfit_science.files.delimited import read_text
from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.files.tidy import NoRowsError, check_size
from cogfit_science.specs.errors import InputError, choices, listed, quoted

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MOST_CELLS = 50_000_000

_LARGEST_SHEET = 2 << 30
_COLUMN, _ROW = re.compile(rb"""\sr=["']([A-Za-z]{2,})\d"""), re.compile(rb"""\sr=["'][A-Za-z]*(\d{5,})""")
_AT = ("read", "sheet")


def is_workbook(file: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile, OSError, ValueError, NotImplementedError:  # Opening it as an archive says why.
        return False


def read_workbook(content: bytes, options: ReadOptions) -> Dataset:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if content.startswith(b"PK"):
        _check_extent(content)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets if options.sheet or sheet.visible == SheetVisibleEnum.Visible]
            if options.sheet and options.sheet not in names:
                raise InputError(f"There is no sheet {quoted(options.sheet)}. {choices(options.sheet, names)}", at=_AT)
            loaded = {
                name: book.get_sheet_by_name(name, load_merged_cells=True)
                for name in [options.sheet] * bool(options.sheet) or names
                if name
            }
            name = next(iter(loaded)) if len(loaded) == 1 else _main_sheet(loaded)
            rows = _rows(loaded[name])
    except CalamineError as error:
        message = f"This workbook cannot be read ({str(error)[:200]}). Save it again, as xlsx or CSV."
        raise InputError(message, at=("file",)) from None
    if not rows:
        raise NoRowsError
    if len(rows[0]) == 1:  # This was a text file, opened with the wrong delimiter.
        text, delimiter = "\n".join(str(row[0]) for row in rows), options.delimiter
    else:
        csv.writer(sink := io.StringIO(), lineterminator="\n").writerows(map(_cell, row) for row in rows)
        text, delimiter = sink.getvalue(), ","
    table = read_text(text.replace("\r", "\n").replace("\0", ""), options.model_copy(update={"delimiter": delimiter}))
    return replace(table, read=table.read.model_copy(update={"sheet": name, "delimiter": None}))


def _check_extent(content: bytes) -> None:
    """A sheet is held as a full rectangle, so a single cell far away would take all the memory."""
    archive = open_upload(io.BytesIO(content))
    for path in filter(lambda path: path.endswith(".xml"), archive.sizes):
        sheet = archive.read(path, _LARGEST_SHEET)
        if b"sheetData" in sheet:
            letters = max(
                set(_COLUMN.findall(sheet.upper().replace(b"R=", b"r="))) or [b"Z"], key=lambda x: (len(x), x)
            )
            width = sum(26**k * (letter - 64) for k, letter in enumerate(letters[:9][::-1]))
            height = max((int(row[:12]) for row in set(_ROW.findall(sheet))), default=1)
            check_size(height, width, MOST_CELLS)


def _main_sheet(sheets: dict[str, CalamineSheet]) -> str:
    """Notes and summaries beside the data are much shorter, and start differently."""
    if not (filled := {name: sheet for name, sheet in sheets.items() if sheet.height > 1}):
        raise NoRowsError
    longest = max(filled.values(), key=lambda sheet: sheet.height)
    names = [
        name
        for name, sheet in filled.items()
        if 5 * sheet.height > longest.height or sheet.to_python(nrows=1) == longest.to_python(nrows=1)
    ]
    if len(names) > 1:
        raise InputError(f"Several sheets hold tables: {listed(names)}. Name one, with the read option sheet.", at=_AT)
    return names[0]


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged downwards, such as a participant's name, holds for each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if rows and left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def _cell(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value
