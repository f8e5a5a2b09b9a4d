"""The race's log-likelihood and its gradient.

Trials go in blocks through short loops, each of which vectorises: decision times, each accumulator's
terms, their product, and the mixture with stray trials. The loops pass their work on in rows of a buffer.
The terms come from the kernel of the family of rates, so a family is compiled only once it is used.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race.layout import BLOCK, Rates
from cogfit_science.likelihoods.race.standard import pull_back, standardise
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, entry, inline, kernel, leaf, reduction, select, stack, view
from cogfit_science.numerics.special import LN2, SMALLEST_EXPONENT, exp, log, split

_EXPONENT, _VALUE, _WEIGHT, _BY_ONSET, _TRIAL_ROWS = range(0, 5 * BLOCK, BLOCK)
# Each accumulator's part of the buffer.
_TERMS = at.TIME_ROWS
_RACER = _TERMS + at.TERM_ROWS
_CHAIN, _STRIDE = _RACER + 8, _RACER + 16
_BUFFER = _TRIAL_ROWS + at.MOST_ACCUMULATORS * _STRIDE
_SLOPES = 4 * at.MOST_ACCUMULATORS + 1
_TRUNCATED = int(Rates.TRUNCATED_NORMAL)


class Part(NamedTuple):
    times: Floats
    terms: Floats
    settings: Floats
    chain: Floats


@inline
def _part(rows: Floats, k: int) -> Part:
    start = _TRIAL_ROWS + k * _STRIDE
    times, terms = view(rows, start, (_TERMS,)), view(rows, start + _TERMS, (at.TERM_ROWS,))
    return Part(times, terms, view(rows, start + _RACER, (at.SETTINGS,)), view(rows, start + _CHAIN, (8,)))


@inline
def _decision_times(rts: Floats, size: int, t0: float, times: Floats) -> None:
    """PER_TIME is 0 where the accumulator has not set out."""
    for i in range(size):
        begun = rts[i] > t0
        t = select(begun, rts[i] - t0, 1.0)
        times[at.TIME + i], times[at.LOG_TIME + i], times[at.PER_TIME + i] = t, log(t), select(begun, 1 / t, 0.0)


@inline
def _begin(rows: Floats, times: Floats, size: int, lapse: float) -> None:
    # Trials pass smoothly to the strays as t0 nears them. Without strays, t0 has a ceiling instead.
    per_shortest = 1 / at.SHORTEST_DECISION if lapse > 0 else math.inf
    for i in range(size):
        s, per_time = times[at.TIME + i] * per_shortest, times[at.PER_TIME + i]
        s = s if s < 1 else 1.0
        rows[_EXPONENT + i], rows[_VALUE + i] = 0.0, s * s * (3 - 2 * s) * per_time
        rows[_BY_ONSET + i] = per_time * (4 * s - 3) / (3 - 2 * s)


@inline
def _multiply(rows: Floats, times: Floats, terms: Floats, size: int) -> None:
    """Take one accumulator's factor into each trial's density, and leave in `terms` the slopes of its log."""
    for i in range(size):
        begun, value = times[at.PER_TIME + i] > 0, terms[at.VALUE + i]
        value = select(value > 1e-24, value, 1e-24)  # rounding can cancel a far tail to nothing
        reciprocal = select(begun, 1 / value, 0.0)
        rows[_EXPONENT + i] += select(begun, terms[at.EXPONENT + i], 0.0)
        rows[_VALUE + i] *= select(begun, value, 1.0)
        terms[at.BY_Y + i] *= reciprocal
        terms[at.BY_SHAPE + i] *= reciprocal
        terms[at.BY_WIDTH + i] *= reciprocal


@inline
def _times_of(values: Floats, data: Floats, lineup: int, k: int) -> int:
    """Whose decision times an accumulator uses: the first one's, if the two set out together."""
    return 0 if values[int(data[lineup + k * at.FIELDS + at.T0])] == values[int(data[lineup + at.T0])] else k


@leaf
def _line_up(values: Floats, data: Floats, lineup: int, rows: Floats) -> None:
    for k in range(int(data[at.ACCUMULATORS])):
        standardise(values, data, lineup + k * at.FIELDS, _part(rows, k).settings, _part(rows, k).chain)
        _part(rows, k).settings[at.TRUNCATED] = data[at.RATES] == _TRUNCATED


@leaf
def _race(values: Floats, data: Floats, lineup: int, rts: Floats, won: bool, rows: Floats) -> None:
    """For each RT, the density of the first accumulator winning then, or else the chance that none has yet."""
    size = len(rts)
    for k in range(int(data[at.ACCUMULATORS])):
        times, racer = _part(rows, _times_of(values, data, lineup, k)).times, _part(rows, k).settings
        if _times_of(values, data, lineup, k) == k:
            _decision_times(rts, size, values[int(data[lineup + k * at.FIELDS + at.T0])], times)
        if k == 0 and won:
            _begin(rows, times, size, values[int(data[lineup + at.LAPSE])])
        elif k == 0:
            rows[_EXPONENT], rows[_VALUE] = 0.0, 1.0
        racer[at.SIZE], racer[at.WINS] = size, won and k == 0
        call(int(data[at.FAMILY]), racer, times, _part(rows, k).terms)
        _multiply(rows, times, _part(rows, k).terms, size)


@reduction
def _mix(rows: Floats, strays: Floats, used: int, lapse: float) -> tuple[float, float, float]:
    """Mix in the stray trials, and weigh each trial by the chance that the race produced it."""
    mantissas, powers, underflow, impossible, by_lapse, by_onset = 1.0, np.int64(0), 0.0, 0.0, 0.0, 0.0
    for i in range(len(strays)):
        rows[_VALUE + i] *= exp(rows[_EXPONENT + i])
    for i in range(len(strays)):
        real, exponent, race, stray = i < used, rows[_EXPONENT + i], rows[_VALUE + i], strays[i]
        density = select(real, (1 - lapse) * race + lapse * stray, 1.0)
        reciprocal = select(real & (density > 0), 1 / density, 0.0)
        mantissa, power = split(density)  # one logarithm then serves the whole block
        mantissas *= mantissa
        powers += power
        underflow += select(real & (exponent < SMALLEST_EXPONENT), exponent - SMALLEST_EXPONENT, 0.0)
        impossible += select(density > 0, 0.0, 1.0)
        weight = (1 - lapse) * race * reciprocal
        rows[_WEIGHT + i] = weight
        by_lapse += (stray - race) * reciprocal
        by_onset += weight * rows[_BY_ONSET + i]
    loglik = log(mantissas) + powers * LN2 + (underflow if lapse == 0 else 0.0)
    return -math.inf if impossible else loglik, by_lapse, by_onset


@reduction
def _weighted(rows: Floats, times: Floats, terms: Floats, size: int) -> tuple[float, float, float, float]:
    by_y, by_shape, by_width, by_t0 = 0.0, 0.0, 0.0, 0.0
    for i in range(size):
        weight = rows[_WEIGHT + i]
        by_y += weight * terms[at.BY_Y + i]
        by_t0 += weight * terms[at.BY_Y + i] * times[at.PER_TIME + i]
        by_shape += weight * terms[at.BY_SHAPE + i]
        by_width += weight * terms[at.BY_WIDTH + i]
    return by_y, by_shape, by_width, by_t0


@leaf
def _survival(values: Floats, data: Floats, lineup: int, place: int, rows: Floats, slopes: Floats) -> float:
    """The chance of no response, stray or not, by the time at a place in the data.

    `slopes` gets four for each accumulator, as `pull_back` takes them, and then the lapse's.
    """
    racers, lapse = int(data[at.ACCUMULATORS]), values[int(data[lineup + at.LAPSE])]
    race, stray = 0.0, 1 - math.atan(data[place] / data[at.TYPICAL]) * 2 / math.pi
    for j in range(4 * racers):
        slopes[j] = 0.0
    if data[place] < math.inf:
        _race(values, data, lineup, view(data, place, (1,)), False, rows)
        race = rows[_VALUE] * exp(rows[_EXPONENT])
        rows[_WEIGHT] = (1 - lapse) * race
        for k in range(racers):
            by = _weighted(rows, _part(rows, _times_of(values, data, lineup, k)).times, _part(rows, k).terms, 1)
            slopes[4 * k], slopes[4 * k + 1], slopes[4 * k + 2], slopes[4 * k + 3] = by
    slopes[4 * racers] = stray - race
    return float((1 - lapse) * race + lapse * stray)


@leaf
def _limit(values: Floats, data: Floats, record: int, rows: Floats, gradient: Floats) -> float:
    """Omissions count by their chance, and every trial is divided by its chance of being kept by the window."""
    racers, lineup, trials, omissions = int(data[at.ACCUMULATORS]), record + at.OWN, data[record + 1], data[record + 2]
    by, by_end, by_deadline = stack(_SLOPES), stack(_SLOPES), stack(_SLOPES)
    start = _survival(values, data, lineup, at.EARLIEST, rows, by)
    end = _survival(values, data, lineup, at.LATEST, rows, by_end)
    late = _survival(values, data, lineup, record, rows, by_deadline)
    has_gap = data[at.LATEST] < data[record]  # responses between the two are dropped, but omissions are kept
    kept = start - end + late if has_gap else start
    if not kept > 1e-100:
        return -math.inf
    for j in range(4 * racers + 1):
        by[j] = -trials * (by[j] - by_end[j] + by_deadline[j] if has_gap else by[j]) / kept
        by[j] += omissions * by_deadline[j] / late if omissions else 0.0
    for k in range(racers):
        own = by[4 * k], by[4 * k + 1], by[4 * k + 2], by[4 * k + 3]
        pull_back(data, lineup + k * at.FIELDS, _part(rows, k).chain, own, gradient)
    gradient[int(data[lineup + at.LAPSE])] += by[4 * racers]
    return float((omissions * math.log(late) if omissions else 0.0) - trials * math.log(kept))


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    racers, rows, total = int(data[at.ACCUMULATORS]), stack(_BUFFER), 0.0
    length = at.OWN + racers * at.FIELDS
    limits = at.HEADER + length * int(data[at.RUNS])
    rts = limits + length * int(data[at.LIMITS])
    for j in range(int(data[at.VALUES])):
        gradient[j] = 0.0
    for record in range(at.HEADER, rts, length):
        lineup = record + at.OWN
        _line_up(values, data, lineup, rows)
        if record >= limits:
            total += _limit(values, data, record, rows, gradient)
            continue
        count, padded, lapse = int(data[record]), int(data[record + 1]), int(data[lineup + at.LAPSE])
        for first in range(0, padded, BLOCK):
            size, start = min(BLOCK, padded - first), rts + int(data[record + 2]) + first
            _race(values, data, lineup, view(data, start, (size,)), True, rows)
            strays = view(data, start + int(data[at.SLOTS]), (size,))
            value, by_lapse, by_onset = _mix(rows, strays, count - first, values[lapse])
            total += value
            gradient[lapse] += by_lapse
            gradient[int(data[lineup + at.T0])] += by_onset
            for k in range(racers):
                by = _weighted(rows, _part(rows, _times_of(values, data, lineup, k)).times, _part(rows, k).terms, size)
                pull_back(data, lineup + k * at.FIELDS, _part(rows, k).chain, by, gradient)
    return total


@entry
def each_density(address: int, values: Floats, one_trial: Floats, rts: Floats, found: Floats) -> None:
    """The likelihood of `one_trial`, with each of the RTs in turn."""
    gradient = np.empty(len(values))
    for i in range(len(rts)):
        one_trial[-2] = rts[i]
        found[i] = math.exp(call(address, values, one_trial, gradient))
