"""SlimStampen's rate of forgetting (Sense, Behrens, Meijer & van Rijn, 2016), which that system updates trial by trial.

It is the `a` of the spacing model, for one learner and one item, with c = 0.25 and F = f = 1. It starts at 0.3. From
the item's third showing on, each response moves it by up to 0.05, to where the last five RTs are best predicted:

    RT = reading time + e^-A,      A = ln sum_j lag_j^-(a + c e^(A_j)),      error = sum |observed - predicted|.

That search halves its range six times, and keeps each A_j as it was first worked out. An error, or a slower response,
counts as 1.5 times the RT at the activation -0.8.
"""

import math

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.compiled import entry, leaf

_START, _C, _THRESHOLD, _SLOWEST = 0.3, 0.25, -0.8, 1.5
_STEP, _HALVINGS, _WINDOW, _JUST_BEFORE = 0.05, 6, 5, 0.1
FIRST_UPDATE = 3
"""The showing at which the rate first moves."""


@leaf
def _strength(onsets: Floats, strengths: Floats, rate: float, now: float) -> float:
    """Returns e^A."""
    total = 0.0
    for j in range(len(onsets)):
        if onsets[j] < now:
            total += (now - onsets[j]) ** -(rate + _C * strengths[j])
    return total


@leaf
def _error(onsets: Floats, strengths: Floats, latencies: Floats, rate: float) -> float:
    total = 0.0
    for t in range(max(1, len(onsets) - _WINDOW), len(onsets)):
        total += abs(latencies[t] - 1 / _strength(onsets, strengths, rate, onsets[t] - _JUST_BEFORE))
    return total


@entry
def _follow(onsets: Floats, latencies: Floats, firsts: Ints, rates: Floats) -> None:
    strengths, rate = np.zeros(len(onsets)), _START
    for t in range(len(onsets)):
        first = firsts[t]
        rate = _START if t == first else rate
        strengths[t] = _strength(onsets[first:t], strengths[first:t], rate, onsets[t])
        if t + 1 - first >= FIRST_UPDATE:
            low = rate if 1 / strengths[t] < latencies[t] else rate - _STEP
            high, shown = low + _STEP, slice(first, t + 1)
            for _ in range(_HALVINGS):
                at_low = _error(onsets[shown], strengths[shown], latencies[shown], low)
                if at_low < _error(onsets[shown], strengths[shown], latencies[shown], high):
                    high = (low + high) / 2
                else:
                    low = (low + high) / 2
            rate = (low + high) / 2
        rates[t] = rate


def rates(onsets: Floats, rts: Floats, correct: Flags, reading_times: Floats, firsts: Ints) -> Floats:
    """Returns the rate after each showing. Each item's showings are together, and begin at its place in `firsts`."""
    slowest, after = _SLOWEST * (math.exp(-_THRESHOLD) + reading_times), np.empty(len(onsets))
    _follow(onsets, np.fmin(np.where(correct, rts, np.inf), slowest) - reading_times, firsts, after)
    return after
