"""Gorilla writes one file for each task, with a row for each event on each screen, and scores all the others 0.

Its first task builder says what an event was in `Zone Type`, and its second in `Response Type`.
"""

from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports import screens
from cogfit_science.trials.exports.program import Program, has_columns
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet

_ID = "Participant Private ID"
_SCREEN = ("Task Name", "Display", "Screen Number", "Screen Name", "Screen")
_ZONE = ("Zone Name", "Zone Type", "Object ID", "Object Name")


def _holds(sheet: Sheet, column: str, value: str | bool) -> Flags:
    return sheet.holds(name, [value]) if (name := sheet.column_like(column)) else sheet.rows < 0


def _timeouts(sheet: Sheet, columns: Columns) -> Flags:
    return _holds(sheet, "Timed Out", True) | _holds(sheet, "Response Type", "timedout")


def _screens(sheet: Sheet, columns: Columns) -> Flags:
    """A trial is the first response in a zone that is ever scored right, or a timeout on such a zone's screen."""
    if zone := sheet.column_like("Zone Type"):
        responses = sheet.labels(zone).where(lambda text: text.startswith("response"))
    else:
        responses = _holds(sheet, "Response Type", "response")
    if attempt := sheet.column_like("Attempt"):
        responses &= ~(sheet.parsed(attempt) > 1)
    if (right := responses & _holds(sheet, "Correct", True)).any():
        responses &= screens.like(sheet, _SCREEN + _ZONE, right)
    return ~(responses | (_timeouts(sheet, columns) & screens.like(sheet, _SCREEN, responses)))


GORILLA = Program(
    "Gorilla",
    lambda sheet: has_columns(_ID, "Zone Type")(sheet) or has_columns(_ID, "Response Type")(sheet),
    ids=(_ID,),
    screens=_screens,
    timeouts=_timeouts,
    task="Task Name",
)
