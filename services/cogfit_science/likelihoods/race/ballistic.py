"""What the ballistic accumulators share (Brown & Heathcote, 2008; Terry et al., 2015).

An accumulator starts at U(0, A) and climbs to b = A + B. Its mean distance is F = b - A/2, and its width is a = A / F.
Measure rates in units of their distribution's scale. To arrive at time t then takes a rate u that is uniform between

    x (1 - a/2) and x (1 + a/2),   where x = e^y = F / (scale t):   the near end and the far end.

With g and G for the rates' density and distribution function, and means taken over u between those ends,

    the density of ln t is the mean of u g(u),   and the survivor is the mean of G(u).

So both depend only on y, the rates' shape and a. Each family gives its derivatives in those three, and

    d/d ln t = d/d ln scale = -d/dy,    d/d theta = (d ln F / d theta) d/dy + (da / d theta) d/da

for a parameter theta of the distances. The mean of a function h is the difference of its antiderivative H between the
ends, over their span s = x a. That cancels as a nears 0, where the Euler-Maclaurin formula takes over:

    mean = (h(far) + h(near)) / 2 - s (h'(far) - h'(near)) / 12.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, select

RATE, SPREAD, DISTANCE, RANGE = range(0, 4 * BLOCK, BLOCK)
"""The rows of the four parameters, and of their derivatives."""
DENSITY = int(block.Function.DENSITY)

NARROW = 4e-3
"""Where h changes by less than this share between the ends, the series does better than the difference."""


class Distances(NamedTuple):
    mean: float
    width: float
    d_log_mean: tuple[float, float]
    """In the parameters DISTANCE and RANGE, as is `d_width`."""
    d_width: tuple[float, float]


class Terms(NamedTuple):
    """A density or a survivor. All but the exponent are to be multiplied by e^exponent."""

    exponent: float
    value: float
    d_y: float
    d_shape: float
    d_width: float


class End(NamedTuple):
    """The function h at one end of the rates needed."""

    antiderivative: float
    value: float
    d_rate: float
    antiderivative_d_shape: float
    d_shape: float


@inline
def parameter(inputs: Floats, row: int, i: int) -> float:
    return float(inputs[block.PARAMETERS + row + i])


@inline
def least_distance(inputs: Floats, i: int) -> Distances:
    """Reads the distances from the parameters B and A."""
    B, A = parameter(inputs, DISTANCE, i), parameter(inputs, RANGE, i)
    mean = B + A / 2
    per_mean = 1 / mean
    return Distances(mean, A * per_mean, (per_mean, per_mean / 2), (-A * per_mean * per_mean, B * per_mean * per_mean))


@inline
def mean_distance(inputs: Floats, i: int) -> Distances:
    """Reads the distances from the parameters F and start_range = A / b."""
    F, start_range = parameter(inputs, DISTANCE, i), parameter(inputs, RANGE, i)
    threshold = 1 / (1 - start_range / 2)  # in units of F
    return Distances(F, start_range * threshold, (1 / F, 0.0), (0.0, threshold * threshold))


@inline
def nearest(width: float) -> float:
    """Returns the shortest distance in units of F, kept off zero so that A = b needs no case of its own."""
    near = 1 - width / 2
    return select(near > 1e-60, near, 1e-60)


@inline
def averaged(exponent: float, x: float, width: float, is_narrow: bool, far: End, near: End) -> Terms:
    """Returns the mean of h between the ends, with its derivatives."""
    span = x * width
    per_span, middle, correction = 1 / span, (far.value + near.value) / 2, (far.d_rate - near.d_rate) * (1 / 12)
    value = select(is_narrow, middle - span * correction, (far.antiderivative - near.antiderivative) * per_span)
    d_span = select(is_narrow, correction, (middle - value) * per_span)
    d_rate = select(is_narrow, (far.d_rate + near.d_rate) / 2, (far.value - near.value) * per_span)
    wide_d_shape = (far.antiderivative_d_shape - near.antiderivative_d_shape) * per_span
    d_shape = select(is_narrow, (far.d_shape + near.d_shape) / 2, wide_d_shape)
    return Terms(exponent, value, x * d_rate + span * d_span, d_shape, x * d_span)


@inline
def store(outputs: Floats, i: int, terms: Terms, d_rate: float, d_spread: float, distances: Distances) -> None:
    """Stores one trial's terms, given their derivatives in the rates' two parameters."""
    outputs[block.EXPONENT + i], outputs[block.VALUE + i] = terms.exponent, terms.value
    outputs[block.D_LOG_TIME + i] = -terms.d_y
    outputs[block.D_PARAMETERS + RATE + i], outputs[block.D_PARAMETERS + SPREAD + i] = d_rate, d_spread
    (log_mean_distance, log_mean_range), (width_distance, width_range) = distances.d_log_mean, distances.d_width
    outputs[block.D_PARAMETERS + DISTANCE + i] = terms.d_y * log_mean_distance + terms.d_width * width_distance
    outputs[block.D_PARAMETERS + RANGE + i] = terms.d_y * log_mean_range + terms.d_width * width_range
