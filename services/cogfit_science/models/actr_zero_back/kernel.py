"""The zero-back log-likelihood and its gradient.

A response's RT gives the winning activation, whose density is that of the highest of many logistic
draws, coming from a chunk that yields the key pressed. A miss is all of them falling short. Each
chunk's chance of having won strengthens it for later trials, so the gradient comes from a second
sweep, backwards in time, in which a chunk's WORTH is what one more reference would add to the
log-likelihood of all later trials.
"""

import math

import numpy as np

from cogfit_science.likelihoods import base_level
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back import timing
from cogfit_science.models.actr_zero_back.memory import (
    Memory,
    activate,
    candidates,
    context,
    decision_time,
    empty_memory,
    interruption,
    motor_time,
    parameters_at,
    remember,
    remember_cue,
    retrieve,
    shown,
)
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, leaf, reduction, select, stack
from cogfit_science.numerics.special import LN2, exp, split

_C, _WG, _WI, _F, _D, _S, _T_SHIFT, _LAPSE = range(8)


@inline
def _yields(memory: Memory, j: int, item: float, key: float) -> bool:
    return bool((at.TARGET if memory.chunks[at.ITEM, j] == item else at.NONTARGET) == key)


@reduction
def _compare(memory: Memory, t: int, level: float, per_s: float) -> tuple[float, float]:
    """The log chance that no chunk is above `level`, and the sum of those chances that yield the key."""
    rows, item, key = memory.tape[t], shown(memory, t)[1], memory.events[at.KEY, t]
    mantissas, powers, hazard = 1.0, np.int64(0), 0.0
    for j in range(candidates(memory, t)):
        z = (rows[at.ACTIVATION, j] - level) * per_s
        odds = _exp(z if z < 600 else 600.0)
        mantissa, power = split(1 + odds)  # one logarithm then serves all the chunks
        mantissas *= mantissa
        powers += power
        rows[at.ABOVE, j] = above = odds / (1 + odds)
        hazard += select(_yields(memory, j, item, key) & (memory.chunks[at.COUNT, j] > 0), above, 0.0)
    return -math.log(mantissas) - powers * LN2, hazard


@inline
def _exp(z: float) -> float:
    return exp(z if z > -200 else -200.0)  # so that products of two chances are not subnormal


@inline
def _level(memory: Memory, t: int, F: float) -> float:
    """The activation that gives a trial's latency or, for a miss, the least that gives a response."""
    level = math.log(1000 * F / memory.events[at.LATENCY, t])
    return max(level, 0.0) if memory.events[at.KEY, t] == at.MISS else level


@leaf
def _observe(memory: Memory, t: int, parameters: Floats, last_key: float) -> float:
    """Take one stimulus into memory, and return its log-likelihood."""
    events, rows, s, lapse = memory.events, memory.tape[t], parameters[_S], parameters[_LAPSE]
    key, decided = events[at.KEY, t], interruption(memory, t)
    latency = longest = decided - timing.REQUEST
    stray = timing.STRAY_MISSES
    if key != at.MISS:
        motor = motor_time(key, last_key)
        latency = events[at.RT, t] - motor - timing.REQUEST - timing.PRODUCTION - 1000 * parameters[_T_SHIFT]
        decided = decision_time(events[at.RT, t], motor)
        stray = (1 - timing.STRAY_MISSES) / 2 * 1000 / events[at.DURATION, t]
    # Half a millisecond is the rounding of the clock.
    possible = key == at.MISS or 0 < latency < min(longest, 1000 * parameters[_F]) + 0.5
    events[at.LATENCY, t] = latency if possible else longest

    activate(memory, t, parameters[_C], parameters[_WG], parameters[_WI], parameters[_D])
    log_below, hazard = _compare(memory, t, _level(memory, t, parameters[_F]), 1 / s)
    factor = 1.0 if key == at.MISS else (1000 * hazard / (s * latency) if possible else 0.0)
    modelled = math.exp(log_below) * factor
    density = (1 - lapse) * modelled + lapse * stray
    events[at.HAZARD, t] = hazard if hazard > 0 else math.inf
    if density > 1e-300:
        events[at.MODELLED, t], events[at.STRAY, t] = modelled / density, stray / density
        loglik = math.log(density)
    else:  # only without strays
        events[at.MODELLED, t], events[at.STRAY, t] = factor > 0, 0.0
        loglik = log_below + math.log(factor)

    item, share = shown(memory, t)[1], (1 - lapse) * events[at.MODELLED, t] / events[at.HAZARD, t]
    for j in range(candidates(memory, t)):
        won = _yields(memory, j, item, key) & (memory.chunks[at.COUNT, j] > 0)
        retrieve(memory, t, j, select(won, share * rows[at.ABOVE, j], 0.0))
    remember(memory, t, decided)
    return loglik if events[at.SCORED, t] else 0.0


@leaf
def _exact_worth(memory: Memory, t: int, values: Floats) -> None:
    """With the exact base level, a reference is worth less to each later trial as it decays."""
    events, worth, count = memory.events, memory.chunks[at.WORTH], memory.events.shape[1]
    onsets, left = events[at.ONSET, t + 1 :], events[at.FIRST_TRACE, t + 1 :]
    since, decays = events[at.DECIDED, t] - timing.REQUEST, events[at.PLACES + _D, t + 1 :]
    for e in range(len(onsets)):
        left[e] = values[int(decays[e])]
    for e in range(len(onsets)):
        left[e] = base_level.trace((onsets[e] - since) * 1e-3, left[e])[0]
    for j in range(candidates(memory, t)):
        worth[j] = 0.0
    for later in range(t + 1, count):
        weight, gains = events[at.FIRST_TRACE, later], memory.tape[later, at.STRENGTH]
        for j in range(min(candidates(memory, t), candidates(memory, later))):
            worth[j] += weight * gains[j]


@reduction
def _look_back(memory: Memory, t: int, parameters: Floats, gradient: Floats) -> None:
    """Fill in what one stimulus gives the gradient, through its own likelihood and through the later trials'."""
    events, rows, worth = memory.events, memory.tape[t], memory.chunks[at.WORTH]
    per_s, lapse, key = 1 / parameters[_S], parameters[_LAPSE], events[at.KEY, t]
    modelled, stray, scored = events[at.MODELLED, t], events[at.STRAY, t], events[at.SCORED, t]
    weight, later = (1 - lapse) * modelled, 0.0
    for j in range(candidates(memory, t)):
        later += worth[j] * rows[at.RETRIEVED, j]
    by_log_density = scored * weight + later * (1 - weight)
    gradient[_LAPSE] = scored * (stray - modelled) - later * stray / (1 - lapse)

    level, (category, item) = _level(memory, t, parameters[_F]), shown(memory, t)
    shared = scored - later  # by_log_density less `later`, over the weight that RETRIEVED holds already
    by_c, by_goal, by_imaginal, by_d, by_s, by_level = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for j in range(candidates(memory, t)):
        above = rows[at.ABOVE, j]
        slope = (rows[at.RETRIEVED, j] * (1 - above) * (shared + worth[j]) - by_log_density * above) * per_s
        terms = context(memory, j, category, item)
        by_c += slope * terms[0]
        by_goal += slope * terms[1]
        by_imaginal += slope * terms[2]
        by_d += slope * rows[at.BY_DECAY, j]
        by_s -= slope * (rows[at.ACTIVATION, j] - level)
        by_level -= slope
        rows[at.STRENGTH, j] = gain = slope / rows[at.STRENGTH, j]  # the row now holds the gain from more strength
        worth[j] += gain
    gradient[_C] = by_c
    gradient[_WG] = by_goal
    gradient[_WI] = by_imaginal
    gradient[_D] = by_d
    gradient[_S] = (by_s - (0.0 if key == at.MISS else by_log_density)) * per_s
    gradient[_F] = by_level / parameters[_F] if key != at.MISS or level > 0 else 0.0
    gradient[_T_SHIFT] = 0.0 if key == at.MISS else (by_level + by_log_density) * 1000 / events[at.LATENCY, t]


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    memory, total, last_key, parameters, slopes = empty_memory(data), 0.0, at.MISS, stack(8), stack(8)
    events, count = memory.events, memory.events.shape[1]
    for t in range(count):
        if events[at.LIVE, t]:
            parameters_at(memory, t, values, parameters)
            events[at.TERM, t] = _observe(memory, t, parameters, last_key)
            total += events[at.TERM, t]
            last_key = last_key if events[at.KEY, t] == at.MISS else events[at.KEY, t]
        else:
            remember_cue(memory, t)
    for k in range(int(data[3])):
        gradient[k] = 0.0
    for t in range(count - 1, -1, -1):
        if events[at.LIVE, t]:
            if memory.exact:
                _exact_worth(memory, t, values)
            parameters_at(memory, t, values, parameters)
            _look_back(memory, t, parameters, slopes)
            for k in range(at.PARAMETERS):
                gradient[int(events[at.PLACES + k, t])] += slopes[k]
    return total


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    """log_latency or margin."""
    c, Wg, Wi, F = parameters[_C], parameters[_WG], parameters[_WI], parameters[_F]
    for k in range(8):
        gradient[k] = 0.0
    gradient[_WG] = -2 / 3
    if data[0] == 0:
        gradient[_F], gradient[_WI] = 1 / F, -1 / 2
        return float(math.log(F) - 2 * Wg / 3 - Wi / 2)
    gradient[_C], gradient[_WI] = 1.0, 1 / 4
    return float(c + Wi / 4 - 2 * Wg / 3)
