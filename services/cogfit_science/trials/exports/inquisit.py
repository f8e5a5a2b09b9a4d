"""Inquisit has a row for every screen that a script calls a trial. Where nothing was pressed, the response is 0."""

import numpy as np

from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports import screens
from cogfit_science.trials.exports.program import Program, has_columns
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet


def _roles(sheet: Sheet, given: Columns) -> Columns:
    score = sheet.column_like("correct")
    return {"rt": sheet.column_like("latency"), "correct": score} if score else {"rt": sheet.column_like("latency")}


def _timeouts(sheet: Sheet, columns: Columns) -> Flags:
    return sheet.holds(str(sheet.column_like("response")), ["0", ""])


def _screens(sheet: Sheet, columns: Columns) -> Flags:
    """A kind of trial is a screen if it is never right, or never gets a key with which errors are made too."""
    kinds, responses = ["trialcode"], sheet.labels(response := str(sheet.column_like("response"))).codes
    pressed = ~_timeouts(sheet, columns)
    right = sheet.holds(score, [True]) if (score := sheet.column_like("correct")) else pressed
    can_be_right = screens.like(sheet, kinds, right) | ~right.any()
    can_err = can_be_right & screens.like(sheet, kinds, pressed & ~right)
    has_a_choice_key = pressed & (np.isin(responses, responses[pressed & can_err]) | ~can_err.any())
    is_abort = sheet.labels(response).where(lambda text: text.startswith("ctrl+"))
    return is_abort | ~(can_be_right & screens.like(sheet, kinds, has_a_choice_key))


INQUISIT = Program(
    "Inquisit",
    has_columns("trialcode", "response", "latency"),
    ids=("subject", "script.subjectid"),
    roles=_roles,
    screens=_screens,
    timeouts=_timeouts,
)
