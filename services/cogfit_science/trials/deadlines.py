"""Deadlines. A trial that has no response by its deadline still says that it would have been slower."""

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.roles import Column, Columns, Role, Unit, look_for
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.times import in_seconds

DEADLINE = Role(
    "deadline", "Optional: the time allowed for a response, in the RTs' unit", "deadlinems responsedeadline"
)

_MOST_LATE = 0.5
"""If a larger share of the RTs is past the deadline, its unit must be wrong."""


def find(sheet: Sheet, given: Columns) -> Column:
    """Return the column of deadlines. One that only says which trials had a deadline, or what kind, is passed over."""
    if sheet.deadline and given.get("deadline"):
        raise InputError("Give the deadline as a number or as a column, not both.", at=("deadline",))
    column = None if sheet.deadline else look_for(sheet, DEADLINE, given)
    if isinstance(column, str) and "deadline" not in given:
        words = sheet.words(column) - cells.MISSING
        is_times = any(word[0].isdecimal() for word in words) and not ("0" in words and words <= {"0", "1"})
        return column if is_times else None
    return column


def read_deadlines(sheet: Sheet, given: str | float, unit: Unit | None) -> Floats:
    """Return each row's deadline in seconds, or infinity if it had none. `given` is a column, or seconds."""
    if not isinstance(given, str):
        return np.full(len(sheet.rows), given)
    deadlines = in_seconds(sheet.numbers(given), unit)
    sheet.refuse(deadlines <= 0, given, "is no deadline. Leave the cell blank if the trial had none.")
    return np.nan_to_num(deadlines, nan=np.inf)


def missed(sheet: Sheet, rt: Floats, deadlines: Floats) -> Flags:
    """Return the rows that timed out. Programs log them with no RT, or with one at the deadline or just after it."""
    timed = sheet.kept & (rt > 0)
    late: Flags = timed & (rt >= deadlines)
    if late.sum() > _MOST_LATE * timed.sum():
        message = f"{late.sum():,} of {timed.sum():,} RTs are at or past the deadline."
        raise InputError(f"{message} Give it in seconds, or as a column in the RTs' unit.", at=("deadline",))
    if late.any():
        sheet.warnings.append(f"{late.sum():,} RTs are at or past the deadline, and count as having no response.")
    return late | (sheet.kept & ~(rt > 0) & np.isfinite(deadlines))
