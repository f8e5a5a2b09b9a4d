"""Zero-back trials: a schedule, and for each stimulus the key pressed and its RT, or a miss."""

from functools import partial

import numpy as np

from cogfit_science.models.actr_zero_back import schedules
from cogfit_science.models.actr_zero_back.hcp import NEITHER_KEY
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.trials import unanswered
from cogfit_science.trials.choices import CORRECT, RT
from cogfit_science.trials.roles import Columns, Role, TrialFormat, Units, look_for, not_found, yes_or_no
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.times import in_seconds, infer_unit

RESPONSE = Role(
    "response",
    "target or nontarget; empty on a miss. Without it, correct says which was pressed",
    "resp choice",
    yes_or_no=True,
    yes=("target",),
    no=("nontarget", "non-target", "non_target", "non target", NEITHER_KEY),
)

_AFTER_OFFSET = 0.35
"""The model can still press a key this many seconds after a stimulus has gone."""
_MOST_LATE = 0.2
"""If a larger share of the responses is later than that, the stimuli's duration must be wrong."""


def trial_format(clock: schedules.Clock, most_events: int) -> TrialFormat:
    schedule = TrialFormat(schedules.ROLES, schedules.find, partial(schedules.read, clock, most_events), history=True)
    roles, most_trials = (*schedules.ROLES, RT, RESPONSE, CORRECT), most_events * 10 // 11  # Ten trials take a cue.
    return TrialFormat(
        roles, _find, partial(_read, schedule), schedule, history=True, chance_by="trial_type", most_trials=most_trials
    )


def with_responses(schedule: Trials, rt: Floats, target: Flags) -> Trials:
    """`rt` is NaN where no key was pressed, and `target` is which it was."""
    pressed = ~np.isnan(rt)
    return {
        **schedule,
        "response": np.array([None, "nontarget", "target"], dtype=object)[pressed * (1 + target)],
        "rt": rt,
        "correct": pressed & (target == (schedule["trial_type"] == "target")),
    }


def _find(sheet: Sheet, given: Columns) -> Columns:
    columns = schedules.find(sheet, given)
    if (rt := look_for(sheet, RT, given)) is None:
        raise not_found(sheet, RT)
    if (given.get("response") or not given.get("correct")) and (response := look_for(sheet, RESPONSE, given)):
        return columns | {"rt": rt, "response": response}
    if (correct := look_for(sheet, CORRECT, given)) is None:
        raise not_found(sheet, RESPONSE, ", or else name a column for correct")
    return columns | {"rt": rt, "correct": correct}


def _read(schedule: TrialFormat, sheet: Sheet, columns: Columns, units: Units, fits: Ints) -> tuple[Trials, Units]:
    events, schedule_units = schedule.read(sheet, columns, units, fits)
    stimuli, rt = sheet.kept & events["scored"], sheet.numbers(str(columns["rt"]))
    timed = stimuli & (rt > 0) & ~unanswered.coded(rt, stimuli) & ~sheet.timed_out
    if response := columns.get("response"):
        target, missing = yes_or_no(sheet, RESPONSE, response)
        if isinstance(response, str):
            missing = missing | sheet.holds(response, [NEITHER_KEY])
        half_given = stimuli & (timed == missing)
    else:
        correct, missing = yes_or_no(sheet, CORRECT, columns["correct"] or "")
        target, half_given = correct == (events["trial_type"] == "target"), timed & missing
    if half_given.any():
        rows = listed(sheet.rows[half_given].tolist(), 5)
        sheet.warnings.append(
            f"{half_given.sum():,} stimuli have an RT but neither key, or a key but no RT, and count as misses "
            f"(rows {rows})."
        )
    pressed = timed & ~missing
    unit = infer_unit(rt[pressed], units.rt, "rt")
    rt = np.where(pressed, in_seconds(rt, unit), np.nan)
    _check_window(sheet, rt > events["duration"] + _AFTER_OFFSET, int(pressed.sum()))
    return with_responses(events, rt, target), Units(rt=unit, onset=schedule_units.onset)


def _check_window(sheet: Sheet, late: Flags, responses: int) -> None:
    message = f"{late.sum():,} of {responses:,} responses come after the model would have given up on the stimulus"
    if late.sum() > _MOST_LATE * responses:
        advice = "Give the time allowed for a response, as the model's stimulus_duration or as a column of durations."
        raise InputError(f"{message}. {advice}", at=("model", "stimulus_duration"))
    if late.any():
        sheet.warnings.append(f"{message}, and can only be lapses (rows {listed(sheet.rows[late].tolist(), 5)}).")
