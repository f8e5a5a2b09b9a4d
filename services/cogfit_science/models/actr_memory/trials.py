"""Practice histories in which each showing is recalled or not, with or without an RT."""

from functools import partial

import numpy as np

from cogfit_science.numerics.arrays import Ints, Trials
from cogfit_science.specs.errors import InputError
from cogfit_science.trials import choices, deadlines, showings
from cogfit_science.trials.choices import ANSWER, CORRECT, RESPONSE, RT
from cogfit_science.trials.roles import Columns, TrialFormat, Units, look_for, not_found
from cogfit_science.trials.sheet import Sheet

_NO_RTS = "A deadline needs RTs, and a model that fits their latency."


def _find(latency: bool, sheet: Sheet, given: Columns) -> Columns:
    columns = showings.find(sheet, given)
    rt = look_for(sheet, RT, given)
    if rt is None and "responded_at" in columns:
        raise not_found(sheet, RT, ". Without RTs, give the times as onset")
    columns |= {"rt": rt} | choices.find_score(sheet, given)
    if not (rt and latency) and (sheet.deadline or given.get("deadline")):
        raise InputError(_NO_RTS, at=("deadline",))
    return columns | deadlines.find(sheet, given) if rt and latency else columns


def _read(gap: float, latency: bool, sheet: Sheet, columns: Columns, units: Units, fits: Ints) -> tuple[Trials, Units]:
    trials, rts, units = showings.read_with_rts(gap, sheet, columns, units, fits)
    with showings.only_counted(sheet):
        missed, limits = deadlines.read(sheet, columns, rts, units.rt)
        if limits and np.isnan(rts).all():
            raise InputError(_NO_RTS, at=("deadline",))
        sheet.kept &= ~missed
        correct = choices.read_score(sheet, columns) & ~missed
    return trials | {"rt": np.where(missed | (not latency), np.nan, rts), "correct": correct, **limits}, units


def trial_format(gap: float, latency: bool) -> TrialFormat:
    """`gap` is the time between sessions whose clock restarts. Without `latency`, RTs serve only to place onsets."""
    return TrialFormat(
        (*showings.ROLES, CORRECT, RESPONSE, ANSWER, RT, deadlines.DEADLINE),
        partial(_find, latency),
        partial(_read, gap, latency),
        TrialFormat(showings.ROLES, showings.find, partial(showings.read, gap), history=True),
        takes_deadline=True,
        history=True,
        most_trials=showings.MOST_TRIALS,
    )
