"""PsyToolkit's files have no header. A script saves the RT in ms, and a status: 1 right, 2 wrong or 3 too slow."""

import re

import numpy as np

from cogfit_science.files.archive import Archive
from cogfit_science.files.table import FILE
from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports.program import Files, Program
from cogfit_science.trials.roles import Columns, Marked, column_of
from cogfit_science.trials.sheet import Sheet

_DATA_FILE = re.compile(r"\.\d{4}-\d\d-\d\d-\d{4}\.data\.[^/]+\.txt$")
_TOO_SLOW = 3
_LEAST_RIGHT = 0.6


def _files(archive: Archive) -> Files | None:
    return Files(paths) if (paths := list(filter(_DATA_FILE.search, archive.sizes))) else None


def _rts(sheet: Sheet) -> list[str]:
    """RTs are whole numbers that vary widely, and in no order."""

    def could_be(numbers: np.ndarray) -> bool:
        is_whole = len(numbers) > 0.9 * len(sheet.rows) and (numbers % 1 == 0).all()
        return bool(
            is_whole
            and 150 <= np.median(numbers) <= 10_000
            and len(np.unique(numbers)) > min(len(numbers) / 2, 30)
            and (np.diff(numbers) < 0).mean() > 0.2
        )

    return [name for name in sheet.dataset.columns if could_be((rts := sheet.parsed(name))[~np.isnan(rts)])]


def _statuses(sheet: Sheet, rt: str) -> list[str]:
    """Most trials are right, and those that were too slow have the longest times."""
    rts, candidates = sheet.parsed(rt), list[str]()
    for name in sheet.dataset.columns:
        if {"1"} < sheet.words(name) - {""} <= {"1", "2", "3"}:
            status = sheet.parsed(name)
            late, in_time = rts[status == _TOO_SLOW], rts[status < _TOO_SLOW]
            if (status == 1).mean() > _LEAST_RIGHT and (
                not len(late) or np.median(late) >= np.nanquantile(in_time, 0.98)
            ):
                candidates.append(name)
    return [name for name in candidates if "3" in sheet.words(name)] or candidates


def _recognises(sheet: Sheet) -> bool:
    if sheet.dataset.read.header_row != 0 or sheet.dataset.read.delimiter != " ":
        return False
    if FILE in sheet.dataset.cells.column_names and _DATA_FILE.search(sheet.dataset.cells[FILE][0].as_py()):
        return True
    # Without the file's name, only trials that were too slow show that 2 is an error and not a response.
    return any("3" in sheet.words(status) for rt in _rts(sheet) for status in _statuses(sheet, rt))


def _roles(sheet: Sheet, given: Columns) -> Columns:
    if len(rts := [str(given["rt"])] if given.get("rt") else _rts(sheet)) != 1:
        return {}
    statuses = _statuses(sheet, rts[0])
    return {"rt": rts[0]} | ({"correct": Marked(column=statuses[0], values=[1])} if len(statuses) == 1 else {})


def _timeouts(sheet: Sheet, columns: Columns) -> Flags | None:
    status = column_of(columns.get("correct"))
    return sheet.parsed(status) == _TOO_SLOW if status else None


PSYTOOLKIT = Program("PsyToolkit", _recognises, files=_files, has_one_person=True, roles=_roles, timeouts=_timeouts)
