"""Applies the conventions of every registered lab program to a table of trials."""

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.trials.exports.program import PartColumn
from cogfit_science.trials.exports.registry import PROGRAMS
from cogfit_science.trials.roles import Columns, column_of
from cogfit_science.trials.sheet import Sheet


def find_part(sheet: Sheet, given: Columns, rt: str | None) -> Columns:
    """Return the RT and the score of the one part that people responded to. `rt` is the column found so far."""
    scores = _scores_by_rt(sheet)
    if rt is None:
        answered = [name for name in scores if sheet.words(name) - cells.MISSING - {"0"}]
        answered = [name for name in answered if scores[name] == given.get("correct")] or answered
        answered = [name for name in answered if sheet.words(scores[name]) & cells.YES] or answered
        if len(answered) > 1:
            raise InputError(
                f"More than one column could be rt: {listed(answered)}. Name the right one.", at=("columns", "rt")
            )
        rt = answered[0] if answered else None
    return {"rt": rt, "correct": scores[rt]} if rt and rt in scores and not given.get("answer") else {"rt": rt}


def is_one_run(sheet: Sheet) -> bool:
    return any(program.is_one_run(sheet) for program in PROGRAMS if program.is_one_run)


def exclude_non_trials(sheet: Sheet, columns: Columns) -> None:
    """Instructions, fixations and the like have rows of their own, with no score. A missed trial has one."""
    score = column_of(columns.get("correct")) or column_of(columns.get("answer"))
    has_screens = any(program.logs_other_screens(sheet) for program in PROGRAMS if program.logs_other_screens)
    # A part's columns are blank in the rows in which that part did not run.
    if score and (has_screens or _part_column(str(columns["rt"]))):
        sheet.exclude(sheet.holds(score, [None]), "not a trial")


def timeouts(sheet: Sheet, rt: str) -> Flags:
    """Return the rows that had no response, whatever their column `rt` says."""
    timed_out = np.zeros(len(sheet.rows), dtype=bool)
    for program in PROGRAMS:
        if program.timeouts and (rows := program.timeouts(sheet, rt)) is not None:
            timed_out |= rows
    return timed_out


def _part_column(name: str) -> PartColumn | None:
    return next(filter(None, (program.part_column(name) for program in PROGRAMS)), None)


def _scores_by_rt(sheet: Sheet) -> dict[str, str]:
    """Map each part's column of RTs to its column of scores, where it has both."""
    parts: dict[tuple[str, str | None], dict[str, str]] = {}
    for name in sheet.dataset.columns:
        if column := _part_column(name):
            parts.setdefault((column.part, column.level), {})["rt" if column.is_rt else "score"] = name
    return {names["rt"]: names["score"] for names in parts.values() if len(names) == 2}
