"""Practice histories in which each showing is recalled or not, with or without an RT."""

from dataclasses import replace
from functools import partial

import numpy as np

from cogfit_science.models.actr_memory import descriptives
from cogfit_science.models.learning.activation import ITEM_SCORE
from cogfit_science.numerics.arrays import Ints, Trials
from cogfit_science.specs.errors import InputError
from cogfit_science.trials import choices, deadlines, showings
from cogfit_science.trials.choices import ANSWER, CORRECT, RESPONSE, RT
from cogfit_science.trials.events import Events
from cogfit_science.trials.roles import Columns, Role, TrialFormat, Units, look_for, not_found
from cogfit_science.trials.sheet import Sheet

CUE = Role("cue", "Optional; the text that was shown, which takes time to read", "question prompt")

_LEAST_READING = 0.3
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
    trials |= {"rt": np.where(missed | (not latency), np.nan, rts), "correct": correct, **limits}
    return trials | _item_scores(sheet, columns, fits, trials), units


def _item_scores(sheet: Sheet, columns: Columns, fits: Ints, trials: Trials) -> Trials:
    events = Events(sheet, columns, fits)
    in_order = {name: column[events.rows] for name, column in trials.items()}
    in_order["scored"] &= sheet.reasons.codes[events.rows] == 0
    scores = descriptives.item_scores(in_order, events.fits, events.codes("participant"), events.codes("session"))
    return {} if scores is None else {ITEM_SCORE: events.to_rows(scores)}


def _find_with_cues(plain: TrialFormat, sheet: Sheet, given: Columns) -> Columns:
    columns = plain.find(sheet, given)
    return columns | {CUE.name: look_for(sheet, CUE, given)}


def _read_with_cues(
    plain: TrialFormat, sheet: Sheet, columns: Columns, units: Units, fits: Ints
) -> tuple[Trials, Units]:
    """SlimStampen allows 0.3 s for reading a cue, and more for a long one of several words."""
    (trials, units), times = plain.read(sheet, columns, units, fits), np.full(len(fits), _LEAST_READING)
    if column := columns[CUE.name]:
        cues = sheet.labels(str(column))
        letters = np.array([len(text) * (len(text.split()) > 1) for text in cues.levels])[cues.codes]
        times = np.maximum(times, 0.0195 * letters - 0.1579)
    return trials | {"reading_time": times}, units


def trial_format(gap: float, latency: bool, *, with_cues: bool = False) -> TrialFormat:
    """`gap` is the time between sessions whose clock restarts. Without `latency`, RTs serve only to place onsets."""
    plain = TrialFormat(
        (*showings.ROLES, CORRECT, RESPONSE, ANSWER, RT, deadlines.DEADLINE),
        partial(_find, latency),
        partial(_read, gap, latency),
        TrialFormat(showings.ROLES, showings.find, partial(showings.read, gap), history=True),
        takes_deadline=True,
        history=True,
        most_trials=showings.MOST_TRIALS,
    )
    find, read = partial(_find_with_cues, plain), partial(_read_with_cues, plain)
    return replace(plain, roles=(*plain.roles, CUE), find=find, read=read) if with_cues else plain
