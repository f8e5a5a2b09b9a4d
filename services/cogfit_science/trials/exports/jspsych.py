"""jsPsych writes a row for every screen, and names no participant unless the experiment adds one."""

from typing import TYPE_CHECKING

from cogfit_science.trials.exports.program import Program

if TYPE_CHECKING:
    from cogfit_science.trials.sheet import Sheet


def _is_jspsych(sheet: Sheet) -> bool:
    return {"trial_type", "trial_index", "time_elapsed"} <= set(sheet.dataset.columns)


def _is_one_run(sheet: Sheet) -> bool:
    """Each run counts its rows from 0, so a second run would repeat an index."""
    return _is_jspsych(sheet) and len(sheet.labels("trial_index").levels) == len(sheet.rows)


JSPSYCH = Program("jsPsych", logs_other_screens=_is_jspsych, is_one_run=_is_one_run)
