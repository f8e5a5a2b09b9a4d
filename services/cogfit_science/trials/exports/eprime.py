"""E-Prime's exports, whose objects are parts of a trial. Its text logs are read by `files/eprime.py`."""

from cogfit_science.trials.exports import parts
from cogfit_science.trials.exports.program import Program
from cogfit_science.trials.sheet import Sheet


def _parts(sheet: Sheet) -> list[parts.Part]:
    return parts.parts_of(sheet, score="acc", response="resp")


EPRIME = Program(
    "E-Prime",
    recognises=lambda sheet: bool(_parts(sheet)),
    roles=lambda sheet, given: parts.roles(sheet, given, _parts(sheet)),
    screens=parts.not_run,
    task="ExperimentName",
)
