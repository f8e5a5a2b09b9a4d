"""The log-likelihood of independent trials and its gradient, for any process.

Accumulator k has the decision time t_k = RT - t0_k, a density f_k and a survivor S_k. They are independent, so

    the density of accumulator w winning at the RT is   f_w(t_w) prod_{k != w} S_k(t_k),
    and the chance of no response by then is            prod_k S_k(t_k)

(Brown & Heathcote, 2008). Before it sets out, an accumulator has f = 0 and S = 1. A distribution gives t f(t), the
density of ln t, so the winner's factor is divided by t. `observation` then makes a trial's likelihood L of the product,
and gives the trial a weight w such that, for a parameter theta of the accumulator whose factor is g,

    d ln L / d theta = w (dg / d theta) / g        d ln L / d t0 = -w (dg / d ln t) / (g t).

Trials go in blocks through short loops, each of which vectorises, and which pass their work on in rows of a buffer. A
distribution's kernel is called by its address, so it is compiled only once it is used, and this only once for all.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import block, observation_kernel
from cogfit_science.likelihoods import layout as at
from cogfit_science.likelihoods.block import BLOCK, Function
from cogfit_science.likelihoods.observation import SHORTEST_DECISION
from cogfit_science.likelihoods.observation_kernel import D_LAPSE, EXPONENT, VALUE, WEIGHT, lapse_at, ramp
from cogfit_science.likelihoods.process import FIRST_PARAMETER, LAPSE, ONSET
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, inline, kernel, leaf, reduction, select, stack, view
from cogfit_science.numerics.special import log

_DENSITY, _SURVIVOR = int(Function.DENSITY), int(Function.SURVIVOR)
_STRIDE = block.TIMES + block.OUTPUTS + block.INPUTS
_BUFFER = observation_kernel.ROWS + block.MOST_ACCUMULATORS * _STRIDE
_LEAST_FACTOR = 1e-24  # rounding can cancel a far tail to nothing

# Once an accumulator's factor is in the product, two rows of its outputs hold these instead.
_PER_FACTOR, _D_ONSET = block.VALUE, block.D_LOG_TIME


class Block(NamedTuple):
    """Some points of one run."""

    values: Floats
    data: Floats
    rows: Floats
    run: int
    """Where the run's record is in the data."""
    first: int
    size: int


class Part(NamedTuple):
    """One accumulator's part of the rows, as `block` describes it."""

    times: Floats
    outputs: Floats
    inputs: Floats


class Columns(NamedTuple):
    times: Floats
    contaminants: Floats
    logliks: Floats
    signs: Floats
    constants: Floats
    powers: Floats


@inline
def _part(points: Block, accumulator: int) -> Part:
    rows, start = points.rows, observation_kernel.ROWS + accumulator * _STRIDE
    times, outputs = view(rows, start, (block.TIMES,)), view(rows, start + block.TIMES, (block.OUTPUTS,))
    return Part(times, outputs, view(rows, start + block.TIMES + block.OUTPUTS, (block.INPUTS,)))


@inline
def _columns(points: Block) -> Columns:
    data, length, shape = points.data, int(points.data[at.POINTS]), (points.size,)
    start = at.HEADER + int(data[at.RUNS]) * _record_length(data) + int(data[points.run + at.START]) + points.first
    return Columns(
        view(data, start + at.TIME * length, shape),
        view(data, start + at.CONTAMINANT * length, shape),
        view(data, start + at.LOGLIK * length, shape),
        view(data, start + at.SIGN * length, shape),
        view(data, start + at.CONSTANT * length, shape),
        view(data, start + at.POWER * length, shape),
    )


@inline
def _record_length(data: Floats) -> int:
    return at.LINEUP + int(data[at.ACCUMULATORS] * data[at.FIELDS])


@inline
def _place(points: Block, accumulator: int, field: int) -> tuple[int, bool]:
    """Returns where a field's value for the block's first point is, and whether a row of values starts there."""
    place = points.data[points.run + at.LINEUP + accumulator * int(points.data[at.FIELDS]) + field]
    is_row = place >= points.data[at.FIRST_ROW]
    return int(place) + points.first * is_row, is_row


@leaf
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inline
def _value_or_row(points: Block, accumulator: int, field: int, row: int) -> float:
    """Returns a field that cannot be negative. If it differs by trial, it goes to that row, and -1 stands for it."""
    place, is_row = _place(points, accumulator, field)
    if is_row:
        _copy(view(points.values, place, (points.size,)), view(points.rows, row, (points.size,)))
    return -1.0 if is_row else points.values[place]


@inline
def _load_parameters(points: Block, accumulator: int) -> None:
    inputs, by_trial = _part(points, accumulator).inputs, points.data[at.BY_TRIAL] > 0
    for k in range(int(points.data[at.FIELDS]) - FIRST_PARAMETER):
        place, is_row = _place(points, accumulator, FIRST_PARAMETER + k)
        row = view(inputs, block.PARAMETERS + k * BLOCK, (points.size,))
        if is_row:
            _copy(view(points.values, place, (points.size,)), row)
        elif not by_trial:
            row[0] = points.values[place]
        elif points.first == 0:  # a run's first block is its largest, so the row serves the later ones too
            value = points.values[place]
            for i in range(points.size):
                row[i] = value


@inline
def _decision_times(rts: Floats, rows: Floats, onset: float, times: Floats, with_logs: bool) -> None:
    for i in range(len(rts)):
        t = rts[i] - select(onset < 0, rows[observation_kernel.ONSET + i], onset)
        times[block.TIME + i], times[block.PER_TIME + i] = select(t > 0, t, 1.0), select(t > 0, 1 / t, 0.0)
    for i in range(len(rts) if with_logs else 0):
        times[block.LOG_TIME + i] = log(times[block.TIME + i])


@inline
def _factor(times: Floats, outputs: Floats, i: int, idle: float, power_of_time: float) -> tuple[float, float]:
    """Returns an accumulator's factor as (exponent, value), and leaves the rows that the gradient needs.

    The value is `idle` if it has not set out. The derivative in t0 allows for its being multiplied by a power of t.
    """
    per_time, value = times[block.PER_TIME + i], outputs[block.VALUE + i]
    has_begun, value = per_time > 0, select(value > _LEAST_FACTOR, value, _LEAST_FACTOR)
    outputs[_PER_FACTOR + i] = per_factor = select(has_begun, 1 / value, 0.0)
    outputs[_D_ONSET + i] = -per_time * (outputs[block.D_LOG_TIME + i] * per_factor + power_of_time)
    return select(has_begun, outputs[block.EXPONENT + i], 0.0), select(has_begun, value, idle)


@reduction
def _start_product(rows: Floats, times: Floats, outputs: Floats, size: int, function: int, lapse: float) -> None:
    if function != _DENSITY:
        for i in range(size):
            rows[EXPONENT + i], rows[VALUE + i] = _factor(times, outputs, i, 1.0 * (function == _SURVIVOR), 0.0)
        return
    too_short = 0.0
    for i in range(size):
        rows[EXPONENT + i], value = _factor(times, outputs, i, 0.0, -1.0)
        rows[VALUE + i] = value * times[block.PER_TIME + i]
        too_short += select(times[block.TIME + i] < SHORTEST_DECISION, 1.0, 0.0)
    for i in range(size if too_short else 0):
        share, d_log_share = ramp(times[block.TIME + i], lapse_at(rows, lapse, i))
        rows[VALUE + i] *= share
        outputs[_D_ONSET + i] -= times[block.PER_TIME + i] * d_log_share


@inline
def _multiply(rows: Floats, times: Floats, outputs: Floats, size: int) -> None:
    for i in range(size):
        exponent, value = _factor(times, outputs, i, 1.0, 0.0)
        rows[EXPONENT + i] += exponent
        rows[VALUE + i] *= value


@inline
def _evaluate(points: Block, function: int, lapse: float) -> float:
    """Leaves the process's function of each point in the rows. Returns 0, or NaN if a distribution failed."""
    data, rows, failure = points.data, points.rows, 0.0
    for k in range(int(data[at.ACCUMULATORS])):
        times, inputs, outputs = _part(points, 0).times, _part(points, k).inputs, _part(points, k).outputs
        if k == 0 or _place(points, k, ONSET)[0] != _place(points, 0, ONSET)[0]:
            times, onset = _part(points, k).times, _value_or_row(points, k, ONSET, observation_kernel.ONSET)
            _decision_times(_columns(points).times, rows, onset, times, data[at.LOG_TIMES] > 0)
        _load_parameters(points, k)
        inputs[block.SIZE], inputs[block.FUNCTION] = points.size, function if k == 0 else _SURVIVOR
        inputs[block.OPTION], inputs[block.BY_TRIAL] = data[at.OPTION], data[at.BY_TRIAL]
        inputs[block.RESPONSE], inputs[block.ANSWER] = data[points.run + at.RESPONSE], data[points.run + at.ANSWER]
        failure += call(int(data[at.KERNEL]), inputs, times, outputs)
        if k == 0:
            _start_product(rows, times, outputs, points.size, function, lapse)
        else:
            _multiply(rows, times, outputs, points.size)
    observation_kernel.exponentiate(rows, points.size)
    return failure


@reduction
def _sums(rows: Floats, outputs: Floats, size: int, first: int, last: int) -> tuple[float, float, float, float, float]:
    """Sums the derivatives in t0 and in four parameters from the `first`. The `last` stands in for any past it."""
    a, b, c, d = (
        view(outputs, block.D_PARAMETERS + first * BLOCK, (size,)),
        view(outputs, block.D_PARAMETERS + min(first + 1, last) * BLOCK, (size,)),
        view(outputs, block.D_PARAMETERS + min(first + 2, last) * BLOCK, (size,)),
        view(outputs, block.D_PARAMETERS + min(first + 3, last) * BLOCK, (size,)),
    )
    d_onset, d_a, d_b, d_c, d_d = 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(size):
        weight = rows[WEIGHT + i] * outputs[_PER_FACTOR + i]
        d_onset += rows[WEIGHT + i] * outputs[_D_ONSET + i]
        d_a += weight * a[i]
        d_b += weight * b[i]
        d_c += weight * c[i]
        d_d += weight * d[i]
    return d_onset, d_a, d_b, d_c, d_d


@leaf
def _add_row(rows: Floats, outputs: Floats, field: int, gradient: Floats) -> None:
    if field == LAPSE:
        for i in range(len(gradient)):
            gradient[i] += rows[D_LAPSE + i]
    elif field == ONSET:
        for i in range(len(gradient)):
            gradient[i] += rows[WEIGHT + i] * outputs[_D_ONSET + i]
    else:
        derivatives = view(outputs, block.D_PARAMETERS + (field - FIRST_PARAMETER) * BLOCK, (len(gradient),))
        for i in range(len(gradient)):
            gradient[i] += rows[WEIGHT + i] * outputs[_PER_FACTOR + i] * derivatives[i]


@inline
def _add(points: Block, accumulator: int, field: int, total: float, gradient: Floats) -> None:
    """Adds a field's derivatives to the gradient: each trial's if it has a row, and otherwise their `total`."""
    place, is_row = _place(points, accumulator, field)
    if is_row:
        _add_row(points.rows, _part(points, accumulator).outputs, field, view(gradient, place, (points.size,)))
    else:
        gradient[place] += total


@inline
def _differentiate(points: Block, gradient: Floats) -> None:
    count = int(points.data[at.MOVING])
    for k in range(int(points.data[at.ACCUMULATORS])):
        for first in range(0, count, at.SUMMED_TOGETHER):
            sums = _sums(points.rows, _part(points, k).outputs, points.size, first, count - 1)
            if first == 0:
                _add(points, k, ONSET, sums[0], gradient)
            for j in range(min(at.SUMMED_TOGETHER, count - first)):
                _add(points, k, FIRST_PARAMETER + first + j, sums[1 + j], gradient)


@inline
def _observe(points: Block, lapse: float) -> tuple[float, float]:
    """Weighs the points, and returns their log-likelihood and its derivative in the lapse rate."""
    data, rows, (_, contaminants, logliks, signs, constants, powers) = points.data, points.rows, _columns(points)
    count = min(int(data[points.run + at.COUNT]) - points.first, points.size)
    are_factors = data[points.run + at.FUNCTION] == at.FACTORS
    if are_factors or data[at.CONDENSED]:  # A weighted point is a factor of one term.
        terms = int(data[at.TERMS]) if are_factors else 1
        return observation_kernel.multiply_factors(
            rows, contaminants, signs, constants, powers, terms, count, lapse, logliks
        )
    if data[at.POINTWISE]:
        observation_kernel.pointwise(rows, contaminants, lapse, logliks)
    return observation_kernel.mix(rows, contaminants, count, lapse)


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    rows, total, length = stack(_BUFFER), 0.0, _record_length(data)
    for k in range(int(data[at.VALUES])):
        gradient[k] = 0.0
    only_factors = True  # They go first, so that the total and the gradient are theirs alone when they are limited.
    for run in range(at.HEADER + length * (int(data[at.RUNS]) - 1), at.HEADER - 1, -length):
        function, padded = int(data[run + at.FUNCTION]), int(data[run + at.PADDED])
        if only_factors and function != at.FACTORS:
            total = observation_kernel.limit_gain(total, data[at.MOST_GAIN], view(gradient, 0, (int(data[at.VALUES]),)))
            only_factors = False
        for first in range(0, padded, BLOCK):
            points = Block(values, data, rows, run, first, min(BLOCK, padded - first))
            lapse = _value_or_row(points, 0, LAPSE, observation_kernel.LAPSE)
            total += _evaluate(points, _SURVIVOR if function == at.FACTORS else function, lapse)
            block_loglik, d_lapse = _observe(points, lapse)
            total += block_loglik
            _add(points, 0, LAPSE, d_lapse, gradient)
            _differentiate(points, gradient)
    return total
