"""A ballistic accumulator whose log rates are normal, with mean mu and SD sigma (Terry et al., 2015).

In the terms of `ballistic`, the scale is e^mu and the shape is sigma. At each end, let the distance in units of F be
k = 1 +- a/2, and z = (y + ln k) / sigma. With [.] for the far end's value less the near end's,

    t f(t) = e^(sigma^2 / 2 - y) [Phi(z - sigma)] / a            S(t) = [k Phi(z)] / a - t f(t).

Both cancel as a nears 0, where most real fits end. There, with z = y / sigma, they are expanded to the second order:

    t f(t) = phi(z) / sigma (1 + a^2 / 24 ((z^2 - 1) / sigma^2 + z / sigma))
    S(t) = Phi(z) - a^2 / 24 (z / sigma + 1) phi(z) / sigma.

If the kernel's option is set, its distances are F and start_range; otherwise they are B and A.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.race import ballistic, tails
from cogfit_science.likelihoods.race.ballistic import RATE, SPREAD, Distances, Terms, nearest, parameter
from cogfit_science.likelihoods.race.tails import WORK, Ends, closest_to_zero, step_between
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, reduction, select, stack
from cogfit_science.numerics.special import PHI_0, exp, log, signed_mills

_NARROW = 2e-3  # of a (1 + 1 / sigma); where the two forms meet, both are good to about 1e-11


class Lognormal(NamedTuple):
    sigma: float
    per_sigma: float
    distances: Distances
    log_time: float
    """ln F - mu, so that y is this less ln t."""
    far: float
    near: float
    log_far: float
    log_near: float
    mean_rate: float
    """In units of F."""


@inline
def _lognormal(inputs: Floats, i: int, has_mean: bool) -> Lognormal:
    mu, sigma = parameter(inputs, RATE, i), parameter(inputs, SPREAD, i)
    distances = ballistic.mean_distance(inputs, i) if has_mean else ballistic.least_distance(inputs, i)
    far, near, mean_rate = (
        1 + distances.width / 2,
        nearest(distances.width),
        exp(mu + sigma * sigma / 2) / distances.mean,
    )
    return Lognormal(sigma, 1 / sigma, distances, log(distances.mean) - mu, far, near, log(far), log(near), mean_rate)


@inline
def _at(shared: Lognormal | None, inputs: Floats, i: int, has_mean: bool) -> Lognormal:
    """The compiler drops whichever of a trial's fields a loop does not use."""
    if shared is None:
        return _lognormal(inputs, i, has_mean)
    return shared


@inline
def _is_narrow(rates: Lognormal) -> bool:
    return rates.distances.width * (1 + rates.per_sigma) < _NARROW


@inline
def _narrow_density(rates: Lognormal, y: float) -> Terms:
    per_sigma, a = rates.per_sigma, rates.distances.width
    z, variance = y * per_sigma, a * a / 24
    second, first = (z * z - 1) * per_sigma * per_sigma, z * per_sigma
    series = 1 + variance * (second + first)
    d_z = variance * (2 * z * per_sigma + 1) * per_sigma - z * series
    d_sigma = -per_sigma * (series + z * d_z + variance * (2 * second + first))
    height = PHI_0 * per_sigma
    return Terms(
        -z * z / 2, height * series, height * per_sigma * d_z, height * d_sigma, height * a / 12 * (second + first)
    )


@inline
def _narrow_survivor(rates: Lognormal, y: float) -> Terms:
    per_sigma, a, density = rates.per_sigma, rates.distances.width, _narrow_density(rates, y)
    z = y * per_sigma
    scale = exp(-z * z / 2) if z > 0 else 1.0  # below the median, that factor is in the exponent
    curvature = -(z * per_sigma + 1) * per_sigma * PHI_0
    value = (1.0 if z > 0 else 0.0) + scale * (PHI_0 * signed_mills(z) + a * a / 24 * curvature)
    exponent = 0.0 if z > 0 else -z * z / 2
    return Terms(exponent, value, scale * density.value, scale * rates.sigma * density.d_y, scale * a / 12 * curvature)


@inline
def _wide_density(rates: Lognormal, y: float, ends: Ends) -> Terms:
    """Here the ends are at z - sigma."""
    (peak, far, near), sigma, per_sigma, per_a = ends, rates.sigma, rates.per_sigma, 1 / rates.distances.width
    value = (step_between(far.z, near.z) + far.phi * far.mills - near.phi * near.mills) * per_a
    d_y = (far.phi - near.phi) * (per_sigma * per_a) - value
    d_sigma = sigma * value - (far.phi * (far.z * per_sigma + 2) - near.phi * (near.z * per_sigma + 2)) * per_a
    d_a = (far.phi * (per_sigma / 2 / rates.far) + near.phi * (per_sigma / 2 / rates.near) - value) * per_a
    return Terms(sigma * sigma / 2 - y - peak, value, d_y, d_sigma, d_a)


@inline
def _wide_survivor(rates: Lognormal, t: float, ends: Ends) -> Terms:
    (peak, far, near), sigma, per_a = ends, rates.sigma, 1 / rates.distances.width
    below_far = select(far.z > 0, 1.0, 0.0) + far.phi * far.mills
    below_near = select(near.z > 0, 1.0, 0.0) + near.phi * near.mills
    # The mean rate times t phi(z - sigma) is k phi(z), which saves two exponentials.
    edge_far, edge_near = rates.far * far.phi, rates.near * near.phi
    between = select(step_between(far.z - sigma, near.z - sigma) > 0, rates.mean_rate * t, 0.0)
    density = (between + edge_far * far.shifted - edge_near * near.shifted) * per_a
    value = (rates.far * below_far - rates.near * below_near) * per_a - density
    d_sigma = (edge_far - edge_near) * per_a - sigma * density
    return Terms(-peak, value, density, d_sigma, ((below_far + below_near) / 2 - value) * per_a)


@inline
def _store(outputs: Floats, i: int, terms: Terms, rates: Lognormal) -> None:
    ballistic.store(outputs, i, terms, -terms.d_y, terms.d_shape, rates.distances)


@inline
def _fill_narrow(
    inputs: Floats, times: Floats, outputs: Floats, shared: Lognormal | None, first: int, end: int
) -> None:
    has_mean = inputs[block.OPTION] > 0
    if inputs[block.FUNCTION] == ballistic.DENSITY:
        for i in range(first, end):
            rates = _at(shared, inputs, i, has_mean)
            _store(outputs, i, _narrow_density(rates, rates.log_time - times[block.LOG_TIME + i]), rates)
    else:
        for i in range(first, end):
            rates = _at(shared, inputs, i, has_mean)
            _store(outputs, i, _narrow_survivor(rates, rates.log_time - times[block.LOG_TIME + i]), rates)


@inline
def _fill_wide(inputs: Floats, times: Floats, outputs: Floats, shared: Lognormal | None) -> None:
    size, has_mean, work = int(inputs[block.SIZE]), inputs[block.OPTION] > 0, stack(WORK)
    wins = inputs[block.FUNCTION] == ballistic.DENSITY
    for i in range(size):
        rates = _at(shared, inputs, i, has_mean)
        y, shift = rates.log_time - times[block.LOG_TIME + i], select(wins, rates.sigma, 0.0)
        z_far, z_near = (y + rates.log_far) * rates.per_sigma - shift, (y + rates.log_near) * rates.per_sigma - shift
        tails.place(work, i, z_far, z_near, closest_to_zero(z_far, select(wins, z_near, 0.0)))
    tails.evaluate(work, size)
    if wins:
        for i in range(size):
            rates = _at(shared, inputs, i, has_mean)
            y = rates.log_time - times[block.LOG_TIME + i]
            _store(outputs, i, _wide_density(rates, y, tails.ends(work, i)), rates)
        return
    for i in range(size):
        tails.shift_far(work, i, _at(shared, inputs, i, has_mean).sigma)
    for i in range(size):
        tails.shift_near(work, i, _at(shared, inputs, i, has_mean).sigma)
    for i in range(size):
        rates = _at(shared, inputs, i, has_mean)
        _store(outputs, i, _wide_survivor(rates, times[block.TIME + i], tails.ends(work, i)), rates)


@kernel
def shared(inputs: Floats, times: Floats, outputs: Floats) -> float:
    rates = _lognormal(inputs, 0, inputs[block.OPTION] > 0)
    if _is_narrow(rates):
        _fill_narrow(inputs, times, outputs, rates, 0, int(inputs[block.SIZE]))
    else:
        _fill_wide(inputs, times, outputs, rates)
    return 0.0


@reduction
def _count_narrow(inputs: Floats, is_narrow: Floats) -> float:
    count, has_mean = 0.0, inputs[block.OPTION] > 0
    for i in range(int(inputs[block.SIZE])):
        is_narrow[i] = select(_is_narrow(_lognormal(inputs, i, has_mean)), 1.0, 0.0)
        count += is_narrow[i]
    return count


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    size, is_narrow = int(inputs[block.SIZE]), stack(BLOCK)
    count = _count_narrow(inputs, is_narrow)
    if count < size:
        _fill_wide(inputs, times, outputs, None)
    first = 0
    while count:  # each stretch of narrow trials
        while not is_narrow[first]:
            first += 1
        end = first + 1 if count < size else size
        while end < size and is_narrow[end]:
            end += 1
        _fill_narrow(inputs, times, outputs, None, first, end)
        first, count = end, count - (end - first)
    return 0.0
