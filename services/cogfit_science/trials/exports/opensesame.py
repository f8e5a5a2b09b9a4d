"""OpenSesame logs a timeout with the time that was allowed, as if it were an RT."""

from typing import TYPE_CHECKING

from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports.program import Program

if TYPE_CHECKING:
    from cogfit_science.trials.sheet import Sheet


def _timeouts(sheet: Sheet, rt: str) -> Flags | None:
    response = rt.replace("response_time", "response")
    if response != rt and {"subject_nr", response} <= set(sheet.dataset.columns):
        return sheet.holds(response, ["none", "timeout"])
    return None


OPENSESAME = Program("OpenSesame", timeouts=_timeouts)
