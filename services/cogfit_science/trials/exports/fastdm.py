"""fast-dm's files: `RESPONSE` is 1 for the upper boundary, `TIME` is in seconds, and any other column is a condition.

The names are in a comment, or in the `format` line of the control file, or nowhere if there is no condition.
"""

import re
from fnmatch import fnmatchcase

import numpy as np

from cogfit_science.files.archive import Archive
from cogfit_science.files.text import decode
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.trials.exports.program import Files, Program
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet

_LARGEST_CONTROL_FILE = 1 << 20
_LEAST_TRIALS, _LEAST_RIGHT = 20, 0.35


def _files(archive: Archive) -> Files | None:
    for path in (path for path in archive.sizes if path.lower().endswith(".ctl")):
        lines = dict(
            re.findall(
                r"^[ \t]*(format|load)[ \t]+(.+)", decode(archive.read(path, _LARGEST_CONTROL_FILE), None)[1], re.M
            )
        )
        pattern = "*" + re.split(r"[\\/]", lines.get("load", "").strip('" \t'))[-1]
        paths = [other for other in archive.sizes if fnmatchcase(other, pattern) and not other.endswith(".ctl")]
        if len(lines) == 2 and paths:
            return Files(paths, names=[name.strip("*") for name in lines["format"].split()])
    return None


def _columns(sheet: Sheet) -> tuple[str, str] | None:
    names = [name for name in sheet.dataset.columns if not name.startswith("source_")]
    if {"RESPONSE", "TIME"} <= (spelled := {name.lstrip("#"): name for name in names}).keys():
        return spelled["RESPONSE"], spelled["TIME"]
    return ("column 1", "column 2") if names == ["column 1", "column 2"] else None


def _recognises(sheet: Sheet) -> bool:
    return bool((columns := _columns(sheet)) and sheet.words(columns[0]) <= {"0", "1", ""})


def _roles(sheet: Sheet, given: Columns) -> Columns:
    response, time = _columns(sheet) or ("", "")
    others = [name for name in sheet.dataset.columns if name not in (response, time) and not name.startswith("source_")]
    if given.get("answer") or given.get("correct"):
        return {"rt": time, "response": response} if given.get("answer") else {"rt": time}
    is_upper = sheet.holds(response, [1])
    for name in others:
        counts = np.bincount(codes := sheet.labels(name).codes)
        if (np.bincount(codes, is_upper) < _LEAST_RIGHT * counts)[counts >= _LEAST_TRIALS].any():
            raise InputError(
                f"{quoted(response)} is mostly 0 in one level of {quoted(name)}, so it may say which response was "
                "given, and not whether that was right. Name the column of right responses as answer, or name "
                f"{quoted(response)} as correct.",
                at=("columns", "correct"),
            )
    return {"rt": time, "correct": response}


FASTDM = Program("fast-dm", _recognises, files=_files, has_one_person=True, roles=_roles)
