"""Who did each trial."""

import re

import numpy as np
import pyarrow as pa

from cogfit_science.files.table import SOURCE_FILE, SOURCE_PARTICIPANT
from cogfit_science.numerics.arrays import Flags, Ints
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials.exports.program import Program
from cogfit_science.trials.limits import numbered
from cogfit_science.trials.roles import PARTICIPANT, Columns, column_of, named_like
from cogfit_science.trials.sheet import Labels, Sheet

SOURCE_RUN = "source_run"
"""This column numbers the runs of a program that names nobody."""

_FROM_FILES = (SOURCE_RUN, SOURCE_PARTICIPANT, SOURCE_FILE)
_LIKE_AN_ID = re.compile(
    r"particip|subj(?!ective)|worker|prolific|sona|turk|user|person|child|student|pseudonym|^element$", re.IGNORECASE
)
_OCCASION = re.compile(r"(source)?(session|sess|ses|day|visit|run|block|wave|time ?point)", re.IGNORECASE)
_LEAST_ROWS = 5
_AT = ("columns", "participant")


def _named_ids(sheet: Sheet) -> list[str]:
    """Return the table's own columns that are named like a participant's id, and are not empty."""
    empty = [name for name in named_like(sheet, PARTICIPANT) if sheet.equals(name, "").all()]
    return named_like(sheet, PARTICIPANT, [*empty, *_FROM_FILES])


def number_runs(sheet: Sheet, starts: Flags) -> None:
    """Add a column for runs that follow each other in one file, or for the only run of a lone file."""
    files = _files(sheet)
    starts = starts | (np.diff(files.codes, prepend=-1) != 0)
    counts = np.cumsum(starts)
    if SOURCE_FILE not in sheet.dataset.columns:
        sheet.put(SOURCE_RUN, pa.array(counts).cast(pa.string()))
    elif counts[-1] > len(files.levels):
        firsts = np.flatnonzero(starts)
        names = [f"{files.levels[files.codes[row]]} {number}" for number, row in enumerate(firsts, start=1)]
        sheet.put(SOURCE_RUN, pa.array(names).take(counts - 1))


def find_participant(sheet: Sheet, program: Program, given: Columns) -> str | None:
    """Return the column of ids, with its blanks filled where the file shows whose they are."""
    if "participant" in given:
        column = column_of(given["participant"])
    else:
        own = [name for name in map(sheet.column_like, program.ids) if name and not sheet.equals(name, "").all()]
        column = _choose(sheet, own[:1] or [name for name in _named_ids(sheet) if name not in given.values()])
    if column:
        _fill_blanks(sheet, column)
    return column


def _choose(sheet: Sheet, candidates: list[str]) -> str | None:
    stand_in = next((name for name in _FROM_FILES if name in sheet.dataset.columns), None)
    has_files = stand_in in (SOURCE_PARTICIPANT, SOURCE_FILE)
    if stand_in and has_files and [name.casefold() for name in candidates] == ["id"] and len(_files(sheet).levels) > 1:
        # So bare a name may be the trials' or the items'.
        if 2 * _ids_by_file(sheet, candidates[0])[0].sum() > len(sheet.rows) > 2 * len(_files(sheet).levels):
            candidates = []
        elif not _comes_in_stretches(sheet, candidates[0]):
            candidates.append(stand_in)
    if len(candidates) > 1 and not _name_the_same_people(sheet, candidates):
        message = f"More than one column could be participant: {listed(candidates)}. Name the right one."
        raise InputError(message, at=_AT)
    if candidates:
        _rule_out_a_default(sheet, candidates[0])
        return candidates[0]
    if stand_in and has_files:
        _rule_out_unusual_ids(sheet, stand_in)
    return stand_in


def _name_the_same_people(sheet: Sheet, columns: list[str]) -> bool:
    filled = ~np.logical_or.reduce([sheet.equals(name, "") for name in columns])
    combinations = np.unique(numbered((sheet.labels(name).codes for name in columns), len(filled))[filled])
    return all(len(set(sheet.labels(name).levels) - {""}) == len(combinations) for name in columns)


def _comes_in_stretches(sheet: Sheet, column: str) -> bool:
    """Say whether each value's rows in a file are together, as a person's are."""
    stretches = np.count_nonzero(np.diff(sheet.labels(column).codes[~sheet.equals(column, "")])) + 1
    return bool(stretches <= _ids_by_file(sheet, column)[0].sum())


def _files(sheet: Sheet) -> Labels:
    column = next((name for name in (SOURCE_RUN, SOURCE_FILE) if name in sheet.dataset.columns), None)
    return sheet.labels(column) if column else Labels([""], np.zeros(len(sheet.rows), dtype=np.int64))


def _ids_by_file(sheet: Sheet, column: str) -> tuple[Ints, Ints]:
    """Return how many ids each file has, and one of them."""
    ids, files, named = sheet.labels(column), _files(sheet), ~sheet.equals(column, "")
    changes = named & (np.diff(files.codes * len(ids.levels) + ids.codes, prepend=-1) != 0)
    file_of, id_of = np.divmod(np.unique(files.codes[changes] * len(ids.levels) + ids.codes[changes]), len(ids.levels))
    one = np.zeros(len(files.levels), dtype=np.int64)
    one[file_of] = id_of
    return np.bincount(file_of, minlength=len(one)), one


def _varies_in_a_file(sheet: Sheet, column: str) -> bool:
    return bool(_ids_by_file(sheet, column)[0].max() > 1)


def _fill_blanks(sheet: Sheet, column: str) -> None:
    """An id that is typed once holds for its whole run or file, or for the rows under it. A file may be its own id."""
    if not (blank := sheet.equals(column, "")).any():
        return
    ids, files = sheet.labels(column), _files(sheet)
    codes, levels = ids.codes, ids.levels
    if (~blank).sum() == len(levels) - 1 and blank.mean() > 0.5 and not blank[0] and len(files.levels) == 1:
        codes = codes[np.maximum.accumulate(np.arange(len(codes)) * ~blank)]
    elif files.levels != [""]:
        counts, one = _ids_by_file(sheet, column)
        own = np.where(counts == 1, one, len(levels) + np.arange(len(one)))
        codes, levels = np.where(blank & (counts[files.codes] < 2), own[files.codes], codes), levels + files.levels
    sheet.put(column, pa.array(levels).take(codes))


def _rule_out_a_default(sheet: Sheet, column: str) -> None:
    """A program's number for the participant is often left as it is, or only serves to counterbalance."""
    if SOURCE_FILE not in sheet.dataset.columns or sheet.dataset.annex.parts:
        return
    files, ids = sheet.labels(SOURCE_FILE).among(sheet.rows > 0), sheet.labels(column).among(sheet.rows > 0)
    if len(files) < 2 * len(ids) or _varies_in_a_file(sheet, column):
        return
    # A few numbers from 0 or 1 on could as well be conditions, unless the files' names have them too.
    each = zip(_files(sheet).levels, _ids_by_file(sheet, column)[1], strict=True)
    in_names = all(sheet.labels(column).levels[code] in re.findall(r"0*(\d+)", file) for file, code in each)
    are_named = len(ids) > 1 and (max(map(len, ids)) > 1 or in_names)
    occasions = [name for name in sheet.dataset.columns if _OCCASION.fullmatch(name.replace("_", ""))]
    if not are_named and not any(
        len(sheet.words(name)) > 1 and not _varies_in_a_file(sheet, name) for name in occasions
    ):
        raise InputError(
            f"All {len(files):,} files have just {listed(ids, 5)} in {quoted(column)}. If each is of another "
            f"person, name {SOURCE_FILE} as participant; if not, name {quoted(column)}.",
            at=_AT,
        )


def _rule_out_unusual_ids(sheet: Sheet, stand_in: str) -> None:
    """A file is no participant if it has several values of what may be an id."""
    for name in (name for name in sheet.dataset.columns if _LIKE_AN_ID.search(name) and name not in _FROM_FILES):
        counts = _ids_by_file(sheet, name)[0]
        if (
            counts.max() > 1
            and _LEAST_ROWS * counts.sum() <= (~sheet.equals(name, "")).sum()
            and _comes_in_stretches(sheet, name)
        ):
            message = f"A file has up to {counts.max():,} values of {quoted(name)}, which may be people"
            raise InputError(f"{message}. Name that column as participant, or {stand_in} if each file is one.", at=_AT)
