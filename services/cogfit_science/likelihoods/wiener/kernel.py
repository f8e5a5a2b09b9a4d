"""The diffusion model's kernel, which takes its parameters to the units of `points`, and the derivatives back.

The drift towards the upper bound is drift_bias + v if the right answer is there, and drift_bias - v if not. For the
response at the lower bound, the walk starts at w with the opposite of that drift. For the other it starts at 1 - w. The
kernel's option is the index of the upper response. With T = st0 / a^2, any function G of the trial has

    a dG/da = nu dG/dnu + 2 eta dG/deta - 2 u dG/du - 2 T dG/dT.

A range of starts that would cross a bound is narrowed to reach it, so that every w and sw have a meaning.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.wiener import density, points, variability
from cogfit_science.likelihoods.wiener.points import Terms, Walk
from cogfit_science.likelihoods.wiener.process import ARGUMENTS, MARGIN
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select, stack

_V, _A, _W, _SV, _ST0, _SW, _BIAS = range(0, len(ARGUMENTS) * BLOCK, BLOCK)
_DENSITY = int(block.Function.DENSITY)
_WORK = variability.ROWS
_LEAST_RANGE = 1e-5
"""A narrower range of starts is evaluated at this one, where the derivative in it is more than rounding."""
Ranges = tuple[float, float] | None
"""The derivatives in the ranges of starts and of times, unless both ranges are 0."""


class Signs(NamedTuple):
    response: float
    """It is 1 for the upper bound, and -1 for the lower."""
    answer: float


class Trial(NamedTuple):
    a: float
    per_a: float
    sv: float
    st0: float
    walk: Walk
    start_range: float
    d_range_d_sw: float
    d_range_d_w: float


@inline
def _signs(inputs: Floats) -> Signs:
    upper = inputs[block.OPTION]
    return Signs(select(inputs[block.RESPONSE] == upper, 1.0, -1.0), select(inputs[block.ANSWER] == upper, 1.0, -1.0))


@inline
def _at(shared: Trial | None, inputs: Floats, signs: Signs, i: int) -> Trial:
    if shared is not None:
        return shared
    k = block.PARAMETERS + i
    a, w, sv, sw = inputs[k + _A], inputs[k + _W], inputs[k + _SV], inputs[k + _SW]
    w = select(w < MARGIN, MARGIN, select(w > 1 - MARGIN, 1 - MARGIN, w))
    drift = signs.response * (signs.answer * inputs[k + _V] + inputs[k + _BIAS])
    walk = points.walk(select(signs.response > 0, 1 - w, w), drift * a, (sv * a) ** 2)
    asked, widest = select((sw > 0) & (sw < _LEAST_RANGE), _LEAST_RANGE, sw), 2 * select(w < 0.5, w, 1 - w)
    fits = asked < widest
    d_sw = select(fits, select(sw < _LEAST_RANGE, sw * (1 / _LEAST_RANGE), 1.0), 0.0)
    d_w = select(fits, 0.0, select(w < 0.5, 2.0, -2.0))
    return Trial(a, 1 / a, sv, inputs[k + _ST0], walk, select(fits, asked, widest), d_sw, d_w)


@inline
def _place_time(times: Floats, work: Floats, i: int, trial: Trial) -> None:
    work[points.TIME + i] = times[block.TIME + i] * trial.per_a**2
    work[points.PER_TIME + i] = times[block.PER_TIME + i] * trial.a**2


@inline
def _store(
    outputs: Floats, i: int, trial: Trial, signs: Signs, u: float, terms: Terms, d_ranges: Ranges, is_density: bool
) -> None:
    """A density is to be that of ln t, so it is multiplied by u."""
    scale, k = u if is_density else 1.0, block.D_PARAMETERS + i
    value, d_time, d_start = scale * terms.value, scale * terms.d_time, scale * terms.d_start
    d_drift, d_variance, d_log_time = scale * terms.d_drift, scale * terms.d_variance, u * d_time
    d_log_time += value if is_density else 0.0
    d_log_a = trial.walk.drift * d_drift + 2 * trial.walk.variance * d_variance - 2 * d_log_time
    d_w, d_sw, d_st0 = -signs.response * d_start, 0.0, d_time * (-(trial.per_a**2) / 2)
    if d_ranges is not None:
        d_range, d_st0 = scale * d_ranges[0], scale * d_ranges[1] * trial.per_a**2
        d_w, d_sw = d_w + d_range * trial.d_range_d_w, d_range * trial.d_range_d_sw
        d_log_a -= 2 * trial.st0 * d_st0
    outputs[block.EXPONENT + i], outputs[block.VALUE + i] = terms.exponent, value
    outputs[block.D_LOG_TIME + i], outputs[k + _A] = d_log_time, d_log_a * trial.per_a
    outputs[k + _BIAS] = d_bias = d_drift * (signs.response * trial.a)
    outputs[k + _V], outputs[k + _SV] = d_bias * signs.answer, d_variance * (2 * trial.sv * trial.a**2)
    outputs[k + _W], outputs[k + _SW], outputs[k + _ST0] = d_w, d_sw, d_st0


@inline
def _fill(inputs: Floats, times: Floats, outputs: Floats, shared: Trial | None, walk: Walk | None) -> None:
    size, signs, work = int(inputs[block.SIZE]), _signs(inputs), stack(_WORK)
    is_density, ranges = inputs[block.FUNCTION] == _DENSITY, 0
    for i in range(size):
        trial = _at(shared, inputs, signs, i)
        _place_time(times, work, i, trial)
        ranges += (trial.start_range > 0) | (trial.st0 > 0)
    if is_density and not ranges:
        for i in range(size if walk is None else 0):
            points.place(work, i, _at(shared, inputs, signs, i).walk)
        density.fill(work, outputs, size, walk)
        for i in range(size):
            trial, terms = _at(shared, inputs, signs, i), points.read(outputs, i)
            _store(outputs, i, trial, signs, work[points.TIME + i], terms, None, True)
        return

    for i in range(size):
        trial = _at(shared, inputs, signs, i)
        points.place(work, i, trial.walk)
        work[variability.START_RANGE + i] = trial.start_range
        work[variability.TIME_RANGE + i] = trial.st0 * trial.per_a**2
    variability.average(work, outputs, size, is_density)
    for i in range(size):
        trial, terms = _at(shared, inputs, signs, i), points.read(work, variability.MEANS + i)
        d_ranges = work[variability.D_START_RANGE + i], work[variability.D_TIME_RANGE + i]
        _store(outputs, i, trial, signs, times[block.TIME + i] * trial.per_a**2, terms, d_ranges, is_density)


@kernel
def shared(inputs: Floats, times: Floats, outputs: Floats) -> float:
    trial = _at(None, inputs, _signs(inputs), 0)
    _fill(inputs, times, outputs, trial, trial.walk)
    return 0.0


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    _fill(inputs, times, outputs, None, None)
    return 0.0
