"""What is particular to the exports of E-Prime, PsychoPy, jsPsych and OpenSesame."""

import re

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.trials.roles import Columns, column_of
from cogfit_science.trials.sheet import Sheet

# E-Prime and PsychoPy log each part of a trial under its name, as in Stim.RT and key_resp.corr.
_OF_A_PART = re.compile(r"(.+)\.(rt|acc|corr)(\[\w+])?", re.IGNORECASE)


def _parts(sheet: Sheet) -> dict[str, str]:
    """Each part's column of RTs and of scores, where it has both."""
    found: dict[tuple[str, str], dict[bool, str]] = {}
    for name in sheet.dataset.columns:
        if match := _OF_A_PART.fullmatch(name):
            found.setdefault((match[1], match[3]), {})[match[2].lower() == "rt"] = name
    return {own[True]: own[False] for own in found.values() if len(own) == 2}


def find_part(sheet: Sheet, given: Columns, rt: str | None) -> Columns:
    """The RT and the score of the one part that people responded to. `rt` is the column found so far."""
    parts = _parts(sheet)
    if rt is None:
        answered = [name for name in parts if sheet.words(name) - cells.MISSING - {"0"}]
        answered = [name for name in answered if parts[name] == given.get("correct")] or answered
        answered = [name for name in answered if sheet.words(parts[name]) & cells.YES] or answered
        if len(answered) > 1:
            raise InputError(
                f"More than one column could be rt: {listed(answered)}. Name the right one.", at=("columns", "rt")
            )
        rt = answered[0] if answered else None
    return {"rt": rt, "correct": parts[rt]} if rt and rt in parts and not given.get("answer") else {"rt": rt}


def _is_jspsych(sheet: Sheet) -> bool:
    return {"trial_type", "trial_index", "time_elapsed"} <= set(sheet.dataset.columns)


def is_one_run(sheet: Sheet) -> bool:
    """jsPsych names nobody, but counts each run's rows from 0."""
    return _is_jspsych(sheet) and len(sheet.labels("trial_index").levels) == len(sheet.rows)


def exclude_non_trials(sheet: Sheet, columns: Columns) -> None:
    """Instructions, fixations and the like have rows of their own, with no score. A missed trial has one."""
    score = column_of(columns.get("correct")) or column_of(columns.get("answer"))
    if score and (_is_jspsych(sheet) or _OF_A_PART.fullmatch(str(columns["rt"]))):
        sheet.exclude(sheet.holds(score, [None]), "not a trial")


def timeouts(sheet: Sheet, rt: str) -> Flags:
    """OpenSesame gives them the time that was allowed, as if it were an RT."""
    response = rt.replace("response_time", "response")
    if response != rt and {"subject_nr", response} <= set(sheet.dataset.columns):
        return sheet.holds(response, ["none", "timeout"])
    return np.zeros(len(sheet.rows), dtype=bool)


def warn_of_practice(sheet: Sheet, used: set[str]) -> None:
    for name in (name for name in sheet.dataset.columns if name.casefold() in {"practice", "is_practice"} - used):
        if 0 < (count := (sheet.holds(name, [True]) & sheet.kept).sum()) < sheet.kept.sum():
            sheet.warnings.append(f"{count:,} trials are marked as {name}, and count. select.where can leave them out.")
