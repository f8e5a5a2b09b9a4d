"""OpenSesame logs a timeout with the time that was allowed, as if it were an RT."""

from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports.program import Program, has_columns
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet


def _timeouts(sheet: Sheet, columns: Columns) -> Flags | None:
    response = str(columns["rt"]).replace("response_time", "response")
    is_logged = response != columns["rt"] and response in sheet.dataset.columns
    return sheet.holds(response, ["none", "timeout"]) if is_logged else None


OPENSESAME = Program("OpenSesame", has_columns("subject_nr"), timeouts=_timeouts)
