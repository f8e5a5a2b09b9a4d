"""Inquisit has a row for every screen that a script calls a trial. Where nothing was pressed, the response is 0."""

import numpy as np

from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports import screens
from cogfit_science.trials.exports.program import Program
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet


def _spelled(sheet: Sheet) -> dict[str, str]:
    return {name.casefold(): name for name in sheet.dataset.columns}


def _roles(sheet: Sheet, given: Columns) -> Columns:
    spelled = _spelled(sheet)
    usual = {"rt": "latency", "correct": "correct"}
    return {role: spelled[name] for role, name in usual.items() if name in spelled}


def _timeouts(sheet: Sheet, columns: Columns) -> Flags:
    return sheet.holds(_spelled(sheet)["response"], ["0", ""])


def _screens(sheet: Sheet, columns: Columns) -> Flags:
    """A kind of trial is a screen if it is never right, or never gets a key with which errors are made too."""
    spelled = _spelled(sheet)
    kinds, responses = [spelled["trialcode"]], sheet.labels(spelled["response"]).codes
    pressed = sheet.kept & ~_timeouts(sheet, columns)
    right = sheet.holds(spelled["correct"], [True]) if "correct" in spelled else sheet.kept
    can_be_right = screens.like(sheet, kinds, right) | ~right.any()
    can_err = can_be_right & screens.like(sheet, kinds, pressed & ~right)
    has_a_choice_key = pressed & (np.isin(responses, responses[pressed & can_err]) | ~can_err.any())
    return ~(can_be_right & screens.like(sheet, kinds, has_a_choice_key))


INQUISIT = Program(
    "Inquisit",
    lambda sheet: {"trialcode", "response", "latency"} <= _spelled(sheet).keys(),
    ids=("subject",),
    roles=_roles,
    screens=_screens,
    timeouts=_timeouts,
)
