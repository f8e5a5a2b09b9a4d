"""Deadlines. A trial that has no response by its deadline still says that it would have been slower."""

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Floats, Trials
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.roles import Columns, Role, Unit, column_of, look_for
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.times import in_seconds

DEADLINE = Role(
    "deadline", "Optional: the time allowed for a response, in the RTs' unit", "deadlinems responsedeadline"
)

_MOST_LATE = 0.5
"""If a larger share of the RTs is past the deadline, its unit must be wrong."""


def find(sheet: Sheet, given: Columns) -> Columns:
    """Find the column of deadlines. One that only says which trials had a deadline, or what kind, is passed over."""
    if sheet.deadline and given.get("deadline"):
        raise InputError("Give the deadline as a number or as a column, not both.", at=("deadline",))
    column = None if sheet.deadline else look_for(sheet, DEADLINE, given)
    if "deadline" in given:
        return {"deadline": column}
    words = sheet.words(str(column)) - cells.MISSING if column else set()
    is_times = any(word[0].isdecimal() for word in words) and not ("0" in words and words <= {"0", "1"})
    return {"deadline": column} if is_times else {}


def read(sheet: Sheet, columns: Columns, rts: Floats, unit: Unit | None) -> tuple[Flags, Trials]:
    """Return the rows that timed out and, if there are deadlines, a column of them."""
    if not (given := column_of(columns.get("deadline")) or sheet.deadline):
        return np.zeros(len(rts), dtype=bool), {}
    deadlines = _in_seconds(sheet, given, unit)
    return _missed(sheet, rts, deadlines), {"deadline": deadlines}


def _in_seconds(sheet: Sheet, given: str | float, unit: Unit | None) -> Floats:
    """Return each row's deadline in seconds, or infinity if it had none. `given` is a column, or seconds."""
    if not isinstance(given, str):
        return np.full(len(sheet.rows), given)
    deadlines = in_seconds(sheet.numbers(given), unit)
    sheet.refuse(deadlines <= 0, given, "is no deadline. Leave the cell blank if the trial had none.")
    return np.nan_to_num(deadlines, nan=np.inf)


def _missed(sheet: Sheet, rt: Floats, deadlines: Floats) -> Flags:
    """Return the rows that timed out. Programs log them with no RT, or with one at the deadline or just after it."""
    timed = sheet.kept & (rt > 0)
    late: Flags = timed & (rt >= deadlines)
    if late.sum() > _MOST_LATE * timed.sum():
        message = f"{late.sum():,} of {timed.sum():,} RTs are at or past the deadline."
        raise InputError(f"{message} Give it in seconds, or as a column in the RTs' unit.", at=("deadline",))
    if late.any():
        sheet.warnings.append(f"{late.sum():,} RTs are at or past the deadline, and count as having no response.")
    return late | (sheet.kept & ~(rt > 0) & np.isfinite(deadlines))
