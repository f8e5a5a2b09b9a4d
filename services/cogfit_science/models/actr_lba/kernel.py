"""The race's log-likelihood and its gradient.

Trials go in blocks through four short loops, each of which vectorises: decision times, the winner,
each loser, and the mixture with stray trials. The loops pass their work on in rows of one buffer.
"""

import math

import numpy as np

from cogfit_science.arrays import Floats
from cogfit_science.compiled import call, entry, inline, kernel, leaf, reduction, stack
from cogfit_science.compiled.special import LN2, SMALLEST_EXPONENT, exp, log, split
from cogfit_science.models.actr_lba import lognormal
from cogfit_science.models.actr_lba.layout import LANES, SHORTEST_DECISION
from cogfit_science.models.actr_lba.lognormal import Accumulator, Terms

_BLOCK = 128
_MOST_ACCUMULATORS = 8
_MOST_PARAMETERS = 2 * _MOST_ACCUMULATORS + 4
_TIME, _LOG_TIME, _PER_TIME, _EXPONENT, _VALUE, _WEIGHT, _BY_A, _BY_T_ER = range(0, 8 * _BLOCK, _BLOCK)
_SLOPES = 8 * _BLOCK  # two rows for each accumulator: by y and by sigma
_BUFFER = _SLOPES + 2 * _MOST_ACCUMULATORS * _BLOCK


@inline
def _decision_times(rows: Floats, data: Floats, first: int, size: int, t_er: float, lapse: float) -> None:
    # Trials pass smoothly to the strays as t_er nears them. Without strays, t_er has a ceiling instead.
    per_shortest = 1 / SHORTEST_DECISION if lapse > 0 else math.inf
    for i in range(size):
        t = data[first + i] - t_er
        possible = t > 0
        t = t if possible else 1.0
        rows[_TIME + i] = t
        rows[_LOG_TIME + i] = log(t)
        s = t * per_shortest if t * per_shortest < 1 else 1.0
        shared = 1 / (t * (3 - 2 * s))
        rows[_PER_TIME + i] = shared * (3 - 2 * s)
        rows[_VALUE + i] = shared * (s * (3 - 2 * s)) ** 2 if possible else 0.0  # s^2 (3 - 2 s) / t
        rows[_BY_T_ER + i] = shared * (4 * s - 3)
        rows[_EXPONENT + i] = 0.0
        rows[_BY_A + i] = 0.0


@inline
def _multiply(rows: Floats, slopes: int, i: int, terms: Terms) -> None:
    """Take one accumulator's factor into a trial's density, and keep the slopes of its log."""
    exponent, value, by_y, by_sigma, by_a = terms
    value = value if value > 1e-40 else 1e-40  # rounding can cancel a far tail to nothing
    reciprocal = 1 / value
    rows[_EXPONENT + i] += exponent
    rows[_VALUE + i] *= value
    rows[_BY_A + i] += by_a * reciprocal
    rows[slopes + i] = by_y * reciprocal
    rows[slopes + _BLOCK + i] = by_sigma * reciprocal


@inline
def _run(rows: Floats, slopes: int, size: int, racer: Accumulator, speed: float, wins: bool) -> None:
    narrow = lognormal.is_narrow(racer)
    if wins and narrow:
        for i in range(size):
            _multiply(rows, slopes, i, lognormal.narrow_density(racer, -speed - rows[_LOG_TIME + i]))
    elif wins:
        for i in range(size):
            _multiply(rows, slopes, i, lognormal.wide_density(racer, -speed - rows[_LOG_TIME + i]))
    elif narrow:
        for i in range(size):
            y = -speed - rows[_LOG_TIME + i]
            _multiply(rows, slopes, i, lognormal.narrow_survivor(racer, y, rows[_TIME + i]))
    else:
        for i in range(size):
            y = -speed - rows[_LOG_TIME + i]
            _multiply(rows, slopes, i, lognormal.wide_survivor(racer, y, rows[_TIME + i]))


@reduction
def _mix(rows: Floats, data: Floats, first: int, size: int, used: int, lapse: float) -> tuple[float, ...]:
    """Mix in the stray trials, and weigh each trial by the chance that the race produced it."""
    mantissas, powers, underflow, impossible = 1.0, np.int64(0), 0.0, 0.0
    by_lapse, by_a, by_time = 0.0, 0.0, 0.0
    for i in range(size):
        real, exponent, stray = i < used, rows[_EXPONENT + i], data[first + i]
        race = rows[_VALUE + i] * exp(exponent)
        density = (1 - lapse) * race + lapse * stray if real else 1.0
        reciprocal = 1 / density if real & (density > 0) else 0.0
        mantissa, power = split(density)  # one logarithm then serves the whole block
        mantissas *= mantissa
        powers += power
        underflow += exponent - SMALLEST_EXPONENT if real & (exponent < SMALLEST_EXPONENT) else 0.0
        impossible += 0.0 if density > 0 else 1.0
        weight = (1 - lapse) * race * reciprocal
        rows[_WEIGHT + i] = weight
        by_lapse += (stray - race) * reciprocal
        by_a += weight * rows[_BY_A + i]
        by_time += weight * rows[_BY_T_ER + i]
    loglik = math.log(mantissas) + powers * LN2 + (underflow if lapse == 0 else 0.0)
    return -math.inf if impossible else loglik, by_lapse, by_a, by_time


@reduction
def _weighted(rows: Floats, slopes: int, size: int) -> tuple[float, float, float]:
    by_y, by_sigma, by_time = 0.0, 0.0, 0.0
    for i in range(size):
        weighted = rows[_WEIGHT + i] * rows[slopes + i]
        by_y += weighted
        by_time += weighted * rows[_PER_TIME + i]
        by_sigma += rows[_WEIGHT + i] * rows[slopes + _BLOCK + i]
    return by_y, by_sigma, by_time


@leaf
def _survival(parameters: Floats, racers: int, rt: float, typical: float, rows: Floats, gradient: Floats) -> float:
    """The chance of no response by a time, stray or not, and its gradient."""
    shared = 2 * racers
    F, start_range, t, lapse = (
        parameters[shared],
        parameters[shared + 1],
        rt - parameters[shared + 2],
        parameters[shared + 3],
    )
    a, race, stray = (
        start_range / (1 - start_range / 2),
        1.0 if rt < math.inf else 0.0,
        1 - math.atan(rt / typical) * 2 / math.pi,
    )
    for j in range(shared + 4):
        gradient[j] = 0.0
    if 0 < t < math.inf:
        rows[_TIME], rows[_LOG_TIME], rows[_EXPONENT], rows[_VALUE], rows[_BY_A] = t, log(t), 0.0, 1.0, 0.0
        for k in range(racers):
            speed = parameters[k] - log(F)
            racer = lognormal.accumulator(speed, parameters[racers + k], a, log(1 + a / 2), log(lognormal.nearest(a)))
            _run(rows, _SLOPES, 1, racer, speed, False)
            gradient[k], gradient[racers + k] = -rows[_SLOPES], rows[_SLOPES + _BLOCK]
            gradient[shared] += rows[_SLOPES] / F
            gradient[shared + 2] += rows[_SLOPES] / t
        gradient[shared + 1], race = rows[_BY_A] / (1 - start_range / 2) ** 2, rows[_VALUE] * exp(rows[_EXPONENT])
        for j in range(shared + 3):
            gradient[j] *= (1 - lapse) * race
    gradient[shared + 3] = stray - race
    return float((1 - lapse) * race + lapse * stray)


@leaf
def _limits(parameters: Floats, data: Floats, first: int, gradient: Floats) -> float:
    """Omissions count by their chance, and every trial is divided by its chance of being kept by the window."""
    racers, typical, earliest, latest, total = int(data[0]), data[first + 1], data[first + 2], data[first + 3], 0.0
    rows = stack(_BUFFER)  # not the caller's, whose loops are faster while the compiler knows that nothing else has it
    by_start, by_end, by_deadline = stack(_MOST_PARAMETERS), stack(_MOST_PARAMETERS), stack(_MOST_PARAMETERS)
    start = _survival(parameters, racers, earliest, typical, rows, by_start)
    end = _survival(parameters, racers, latest, typical, rows, by_end)
    for place in range(first + 4, first + 4 + 3 * int(data[first]), 3):
        deadline, trials, omissions = data[place], data[place + 1], data[place + 2]
        late = _survival(parameters, racers, deadline, typical, rows, by_deadline)
        has_gap = latest < deadline  # responses between the two are dropped, but omissions are kept
        kept = start - end + late if has_gap else start
        if not kept > 1e-100:
            return -math.inf
        total += (omissions * math.log(late) if omissions else 0.0) - trials * math.log(kept)
        for j in range(2 * racers + 4):
            gradient[j] += omissions * by_deadline[j] / late if omissions else 0.0
            gradient[j] -= trials * (by_start[j] - by_end[j] + by_deadline[j] if has_gap else by_start[j]) / kept
    return total


@kernel
def loglik(parameters: Floats, data: Floats, gradient: Floats) -> float:
    """The parameters are each accumulator's mu, each one's sigma, F, start_range, t_er and lapse."""
    racers = int(data[0])
    shared = 2 * racers
    F, start_range = parameters[shared], parameters[shared + 1]
    t_er, lapse = parameters[shared + 2], parameters[shared + 3]
    a = start_range / (1 - start_range / 2)
    log_F, log_far, log_near = log(F), log(1 + a / 2), log(lognormal.nearest(a))
    for j in range(shared + 4):
        gradient[j] = 0.0

    rows = stack(_BUFFER)
    total, rts = 0.0, 1 + racers
    for winner in range(racers):
        count = int(data[1 + winner])
        padded = (count + LANES - 1) // LANES * LANES
        for first in range(0, padded, _BLOCK):
            size = min(_BLOCK, padded - first)
            _decision_times(rows, data, rts + first, size, t_er, lapse)
            for k in range(racers):
                speed = parameters[k] - log_F
                racer = lognormal.accumulator(speed, parameters[racers + k], a, log_far, log_near)
                _run(rows, _SLOPES + 2 * k * _BLOCK, size, racer, speed, k == winner)
            value, by_lapse, by_a, by_time = _mix(rows, data, rts + padded + first, size, count - first, lapse)
            total += value
            gradient[shared + 1] += by_a / (1 - start_range / 2) ** 2
            gradient[shared + 2] += by_time
            gradient[shared + 3] += by_lapse
            for k in range(racers):
                by_y, by_sigma, by_time = _weighted(rows, _SLOPES + 2 * k * _BLOCK, size)
                gradient[k] -= by_y
                gradient[racers + k] += by_sigma
                gradient[shared] += by_y / F
                gradient[shared + 2] += by_time
        rts += 2 * padded
    return total + _limits(parameters, data, rts, gradient) if data[rts] else total


@entry
def each_density(address: int, parameters: Floats, one_trial: Floats, rts: Floats, found: Floats) -> None:
    """The likelihood of two accumulators' `one_trial`, with each of the RTs in turn."""
    gradient = np.empty(len(parameters))
    for i in range(len(rts)):
        one_trial[3] = rts[i]
        found[i] = math.exp(call(address, parameters, one_trial, gradient))


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    """A, b, mu_difference or speed."""
    mu_c, mu_f, F, start_range = parameters[0], parameters[1], parameters[4], parameters[5]
    for j in range(8):
        gradient[j] = 0.0
    b = F / (1 - start_range / 2)
    if data[0] == 0:
        gradient[4], gradient[5] = start_range * b / F, b * b / F
        return float(start_range * b)
    if data[0] == 1:
        gradient[4], gradient[5] = b / F, b * b / F / 2
        return float(b)
    if data[0] == 2:
        gradient[0], gradient[1] = 1.0, -1.0
        return float(mu_c - mu_f)
    gradient[0], gradient[4] = 1.0, -1 / F
    return float(mu_c - math.log(F))
