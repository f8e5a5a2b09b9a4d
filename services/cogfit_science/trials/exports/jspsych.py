"""jsPsych writes a row for every screen, and names no participant unless the experiment adds one."""

from cogfit_science.trials.exports import screens
from cogfit_science.trials.exports.program import Program, has_columns
from cogfit_science.trials.participants import number_runs
from cogfit_science.trials.sheet import Sheet


def _number_runs(sheet: Sheet) -> None:
    """Each run counts its rows from 0."""
    number_runs(sheet, sheet.parsed(str(sheet.column_like("trial_index"))) == 0)


JSPSYCH = Program(
    "jsPsych", has_columns("trial_type", "trial_index", "time_elapsed"), prepare=_number_runs, screens=screens.unscored
)
