"""A ballistic accumulator whose rates are normal with mean v and SD sv (Brown & Heathcote, 2008).

In the terms of `ballistic`, the scale is sv and the shape is the mean c = v / sv. With z = u - c, the two functions to
average have these antiderivatives:

    u phi(z):  c Phi(z) - phi(z)            Phi(z):  z Phi(z) + phi(z).

If the kernel's option is set, rates are truncated at 0 (Heathcote & Love, 2012). The density is then divided by Phi(c),
and the survivor S becomes (S - Phi(-c)) / Phi(c).
"""

import math
from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.race import ballistic, tails
from cogfit_science.likelihoods.race.ballistic import NARROW, RATE, SPREAD, Distances, End, Terms, averaged, parameter
from cogfit_science.likelihoods.race.tails import WORK, Tail, closest_to_zero, step_between
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select, stack
from cogfit_science.numerics.special import PHI_0, exp, log, signed_mills


class Normal(NamedTuple):
    mean: float
    """In units of the SD."""
    per_sd: float
    distances: Distances


class Truncation(NamedTuple):
    log_kept: float
    """The log of the share of rates that are kept."""
    d_log_kept: float
    """Its derivative in the mean."""
    mills: float
    """Mills' ratio at a rate of 0."""


@inline
def _normal(inputs: Floats, i: int) -> Normal:
    per_sd = 1 / parameter(inputs, SPREAD, i)
    return Normal(parameter(inputs, RATE, i) * per_sd, per_sd, ballistic.least_distance(inputs, i))


@inline
def _truncation(mean: float, is_truncated: bool) -> Truncation:
    mills, phi, is_positive = signed_mills(-mean), PHI_0 * exp(-mean * mean / 2), mean >= 0
    kept = select(is_positive, 1 - phi * mills, -PHI_0 * mills)  # a negative mean's is still to be scaled
    log_kept, d_log_kept = log(kept) - select(is_positive, 0.0, mean * mean / 2), select(is_positive, phi, PHI_0) / kept
    return Truncation(select(is_truncated, log_kept, 0.0), select(is_truncated, d_log_kept, 0.0), mills)


@inline
def _normal_at(shared: Normal | None, inputs: Floats, i: int) -> Normal:
    if shared is None:
        return _normal(inputs, i)
    return shared


@inline
def _truncation_at(shared: Truncation | None, rows: Floats, i: int) -> Truncation:
    if shared is None:
        return Truncation(rows[i], rows[block.BLOCK + i], rows[2 * block.BLOCK + i])
    return shared


@inline
def density_end(u: float, mean: float, end: Tail, step: float) -> End:
    """`step` is how much of the step in Phi this end counts."""
    phi, below = end.phi, step + end.phi * end.mills
    return End(mean * below - phi, u * phi, (1 - u * end.z) * phi, below - u * phi, u * end.z * phi)


@inline
def _survivor_end(end: Tail, step: float) -> End:
    below = step + end.phi * end.mills
    return End(end.z * below + end.phi, below, end.phi, -below, -end.phi)


@inline
def _needed(rates: Normal, times: Floats, i: int) -> float:
    """Returns x, the rate that covers the mean distance in the trial's decision time."""
    return float(rates.distances.mean * rates.per_sd * times[block.PER_TIME + i])


@inline
def _store(outputs: Floats, i: int, terms: Terms, rates: Normal, truncation: Truncation) -> None:
    d_v = (terms.d_shape - terms.value * truncation.d_log_kept) * rates.per_sd
    terms = Terms(terms.exponent - truncation.log_kept, terms.value, terms.d_y, terms.d_shape, terms.d_width)
    ballistic.store(outputs, i, terms, d_v, -terms.d_y * rates.per_sd - d_v * rates.mean, rates.distances)


@inline
def _fill(
    inputs: Floats, times: Floats, outputs: Floats, shared: Normal | None, cut: Truncation | None, cuts: Floats
) -> None:
    size, is_truncated, work = int(inputs[block.SIZE]), inputs[block.OPTION] > 0, stack(WORK)
    wins = inputs[block.FUNCTION] == ballistic.DENSITY
    for i in range(size):
        rates = _normal_at(shared, inputs, i)
        x, width = _needed(rates, times, i), rates.distances.width
        z_far, z_near = x * (1 + width / 2) - rates.mean, x * (1 - width / 2) - rates.mean
        z_lowest = select(is_truncated, -rates.mean, -math.inf)
        tails.place(work, i, z_far, z_near, closest_to_zero(z_far, select(wins, z_near, z_lowest)))
    tails.evaluate(work, size)

    if wins:
        for i in range(size):
            rates, (peak, far, near) = _normal_at(shared, inputs, i), tails.ends(work, i)
            x, width = _needed(rates, times, i), rates.distances.width
            far_end = density_end(x * (1 + width / 2), rates.mean, far, step_between(far.z, near.z))
            near_end = density_end(x * (1 - width / 2), rates.mean, near, 0.0)
            terms = averaged(-peak, x, width, x * width * (1 + abs(far.z)) < NARROW, far_end, near_end)
            _store(outputs, i, terms, rates, _truncation_at(cut, cuts, i))
        return

    # For now this row holds the density at a rate of 0, which only truncated rates need.
    if is_truncated:
        for i in range(size):
            mean = _normal_at(shared, inputs, i).mean
            outputs[block.VALUE + i] = PHI_0 * exp(min(tails.ends(work, i).peak - mean * mean / 2, 0.0))
    else:
        for i in range(size):
            outputs[block.VALUE + i] = 0.0
    for i in range(size):
        rates, truncation, (peak, far, near) = (
            _normal_at(shared, inputs, i),
            _truncation_at(cut, cuts, i),
            tails.ends(work, i),
        )
        x, width, phi_zero = _needed(rates, times, i), rates.distances.width, outputs[block.VALUE + i]
        far_end, near_end = _survivor_end(far, step_between(far.z, near.z)), _survivor_end(near, 0.0)
        terms = averaged(-peak, x, width, x * width * (1 + abs(far.z)) < NARROW, far_end, near_end)
        z_lowest = select(is_truncated, -rates.mean, -math.inf)
        value = terms.value + step_between(near.z, z_lowest) - phi_zero * truncation.mills
        _store(outputs, i, Terms(-peak, value, terms.d_y, terms.d_shape + phi_zero, terms.d_width), rates, truncation)


@kernel
def shared(inputs: Floats, times: Floats, outputs: Floats) -> float:
    rates = _normal(inputs, 0)
    _fill(inputs, times, outputs, rates, _truncation(rates.mean, inputs[block.OPTION] > 0), stack(1))
    return 0.0


_CUTS = 3 * block.BLOCK


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    cuts, is_truncated = stack(_CUTS), inputs[block.OPTION] > 0
    for i in range(int(inputs[block.SIZE])):
        cuts[i], cuts[block.BLOCK + i], cuts[2 * block.BLOCK + i] = _truncation(_normal(inputs, i).mean, is_truncated)
    _fill(inputs, times, outputs, None, None, cuts)
    return 0.0
