"""Runs the model through a schedule, on the millisecond clock of Lisp ACT-R.

Each chunk's activation gets logistic noise of the scale s, and the highest, A, is retrieved after 1000 F e^-A ms. The
trial is a miss if A is below 0, or if the stimulus has gone by then. Otherwise the RT adds the times in `timing`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cogfit_science.likelihoods.block import VECTOR
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back import timing
from cogfit_science.models.actr_zero_back.memory import (
    ABSENT,
    Memory,
    activate,
    candidates,
    decision_time,
    empty_memory,
    interruption,
    list_ages,
    motor_time,
    parameters_at,
    remember,
    remember_cue,
    retrieve,
    shown,
)
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import entry, inline, leaf
from cogfit_science.numerics.special import log

_CLIP = 1e-4  # ACT-R's own, on the uniform draw behind its noise


def draw(data: Floats, runs: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draws each run's logistic noise, for every candidate of every trial in turn, and a uniform for each event.

    Sixteen bits place the noise far more finely than the clock can show, and are four times as quick to draw.
    """
    live = at.events_in(data)[at.LIVE]
    noise = np.empty((runs, (int(live.sum()) + 2 * VECTOR) & -VECTOR))
    _logistic(rng.bit_generator.random_raw(noise.size // 4).view(np.uint16), noise.reshape(-1))
    return noise, rng.random((runs, len(live)))


@entry
def _logistic(bits: NDArray[np.uint16], noise: Floats) -> None:
    for i in range(len(noise)):
        u = (float(np.int32(bits[i])) + 0.5) * 2.0**-16
        u = u if u > _CLIP else _CLIP
        u = u if u < 1 - _CLIP else 1 - _CLIP
        noise[i] = log((1 - u) / u)


@inline
def _winner(memory: Memory, t: int, s: float, noise: Floats) -> int:
    """Positive numbers order as their bits do, so with its index in the last of those, one vectorised max finds it."""
    rows, highest = memory.tape[t], np.int64(0)
    for j in range(candidates(memory, t)):
        bits = np.float64(rows[at.ACTIVATION, j] + s * noise[j] - ABSENT / 2).view(np.int64)
        highest = max(highest, bits & -at.MOST_EVENTS | j)
        rows[at.RETRIEVED, j] = 0.0
    return int(highest & (at.MOST_EVENTS - 1))


@inline
def _contaminant(chance: float, duration: float) -> tuple[float, float]:
    """Returns a contaminant's key and RT, both from one uniform draw."""
    if chance < timing.CONTAMINANT_MISSES:
        return at.MISS, math.nan
    press = 2 * (chance - timing.CONTAMINANT_MISSES) / (1 - timing.CONTAMINANT_MISSES)
    return float(math.floor(press)), 1.0 + math.floor(press % 1 * duration)


@leaf
def _run(data: Floats, values: Floats, noise: Floats, chances: Floats, outcome: Floats) -> None:
    memory, last_key, used = empty_memory(data), at.MISS, 0
    events = memory.events
    for t in range(len(chances)):
        key, rt, found_cue = at.MISS, math.nan, False
        if not events[at.LIVE, t]:
            remember_cue(memory, t)
        else:
            parameters = parameters_at(memory, t, values)
            factor, shift = np.rint(1000 * parameters.F), np.rint(1000 * parameters.t_shift)
            s, lapse = parameters.s, parameters.lapse
            list_ages(memory, t)
            activate(memory, t, parameters)
            winner = _winner(memory, t, s, noise[used:])
            activation = memory.tape[t, at.ACTIVATION, winner] + s * noise[used + winner]
            used += int(events[at.LIVE, t])
            latency, decided = np.rint(factor * math.exp(-max(activation, 0.0))), interruption(memory, t)
            if chances[t] < lapse:
                key, rt = _contaminant(chances[t] / lapse, events[at.DURATION, t])
                decided = decided if key == at.MISS else decision_time(rt, motor_time(key, last_key))
            elif timing.REQUEST + latency <= decided:
                decided = timing.REQUEST + latency + timing.PRODUCTION + shift
                if activation >= 0:
                    key = at.TARGET if memory.chunks[at.ITEM, winner] == shown(memory, t)[1] else at.NONTARGET
                    rt, found_cue = decided + motor_time(key, last_key), winner == events[at.CUE, t]
                    retrieve(memory, t, winner, 1.0)
            remember(memory, t, decided)
            last_key = last_key if key == at.MISS else key
        outcome[at.RUN_RT, t], outcome[at.RUN_KEY, t], outcome[at.FOUND_CUE, t] = rt / 1000, key, found_cue


@entry
def run(data: Floats, values: Floats, noise: Floats, chances: Floats, outcomes: Floats) -> None:
    """Makes one run for each row of what `draw` gives. RTs are in seconds, and NaN for cues and misses."""
    for index in range(len(noise)):
        _run(data, values, noise[index], chances[index], outcomes[index])
