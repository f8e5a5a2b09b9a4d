"""OpenSesame logs a timeout with the time that was allowed, as if it were an RT."""

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports.program import Program, has_columns
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet


def _timeouts(sheet: Sheet, columns: Columns) -> Flags | None:
    response = sheet.column_like(cells.letters(str(columns["rt"])).replace("responsetime", "response"))
    return sheet.holds(response, ["none", "timeout"]) if response and response != columns["rt"] else None


OPENSESAME = Program("OpenSesame", has_columns("subject_nr"), timeouts=_timeouts)
