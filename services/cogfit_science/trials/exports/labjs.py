"""lab.js writes a row for every screen and sequence. An RT is the `duration` of a screen that a response ended."""

import numpy as np

from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.exports import screens
from cogfit_science.trials.exports.program import Program, has_columns
from cogfit_science.trials.participants import number_runs
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet


def _number_runs(sheet: Sheet) -> None:
    """A run's clock starts anew. The rows of sequences come late, but are committed in order."""
    starts = np.zeros(len(sheet.rows), dtype=bool)
    if committed := sheet.column_like("time_commit"):
        rows = np.flatnonzero((times := sheet.parsed(committed)) >= 0)
        starts[rows[1:][times[rows[1:]] < times[rows[:-1]] / 2]] = True
    number_runs(sheet, starts)


def _ended_on(sheet: Sheet, event: str) -> Flags:
    return sheet.holds(str(sheet.column_like("ended_on")), [event])


def _screens(sheet: Sheet, columns: Columns) -> Flags:
    """A screen that timed out has no score, so it is known by being of a kind that has scores."""
    is_sequence = sheet.labels(str(sheet.column_like("sender_type"))).where(lambda text: text.startswith("flow."))
    is_shown = (_ended_on(sheet, "response") | _ended_on(sheet, "timeout")) & ~is_sequence
    is_scored = ~screens.unscored(sheet, columns) & _ended_on(sheet, "response")
    return ~(is_shown & screens.like(sheet, ["sender"], is_scored))


LABJS = Program(
    "lab.js",
    has_columns("sender", "sender_type", "ended_on", "duration"),
    ids=("openLabId", "observation", "srid"),
    prepare=_number_runs,
    roles=lambda sheet, given: {"rt": sheet.column_like("duration")},
    screens=_screens,
    timeouts=lambda sheet, columns: _ended_on(sheet, "timeout"),
)
