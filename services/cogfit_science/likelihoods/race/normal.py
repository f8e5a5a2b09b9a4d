"""Normal rates, in units of their SD, so that the shape is their mean. They may be truncated at 0."""

import math

from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race import tails
from cogfit_science.likelihoods.race.tails import WORK, Tail, closest, crosses
from cogfit_science.likelihoods.race.terms import NARROW, End, averaged, store
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select, stack
from cogfit_science.numerics.special import PHI_0, exp, log, signed_mills


@inline
def _density_end(u: float, mean: float, end: Tail, step: float) -> End:
    """`step` is how much of the step in Phi this end counts."""
    phi, below = end.phi, step + end.phi * end.mills
    return mean * below - phi, u * phi, (1 - u * end.z) * phi, below - u * phi, u * end.z * phi


@inline
def _survivor_end(end: Tail, step: float) -> End:
    below = step + end.phi * end.mills
    return end.z * below + end.phi, below, end.phi, -below, -end.phi


@inline
def _is_narrow(span: float, z: float) -> bool:
    return span * (1 + abs(z)) < NARROW


@kernel
def terms(racer: Floats, times: Floats, rows: Floats) -> float:
    mean, width, per_scale, size = racer[at.SHAPE], racer[at.WIDTH], exp(-racer[at.SPEED]), int(racer[at.SIZE])
    far, near, truncated = 1 + width / 2, 1 - width / 2, racer[at.TRUNCATED] > 0
    # The log of the share of rates that are kept, and its slope in the mean.
    log_kept, by_mean, at_zero = 0.0, 0.0, signed_mills(-mean)
    if truncated and mean >= 0:
        phi = PHI_0 * exp(-mean * mean / 2)
        log_kept, by_mean = log(1 - phi * at_zero), phi / (1 - phi * at_zero)
    elif truncated:
        log_kept, by_mean = log(-PHI_0 * at_zero) - mean * mean / 2, -1 / at_zero

    wins, work = racer[at.WINS] > 0, stack(WORK)
    lowest, cut = (-mean, PHI_0) if truncated else (-math.inf, 0.0)
    for i in range(size):
        x = per_scale * times[at.PER_TIME + i]
        z_far, z_near = x * far - mean, x * near - mean
        tails.place(work, i, z_far, z_near, closest(z_far, select(wins, z_near, lowest)))
    tails.evaluate(work, size)

    if wins:
        for i in range(size):
            x, (peak, high, low) = per_scale * times[at.PER_TIME + i], tails.ends(work, i)
            ends = _density_end(x * far, mean, high, crosses(high.z, low.z)), _density_end(x * near, mean, low, 0.0)
            value, by_y, by_shape, by_width = averaged(x, width, _is_narrow(x * width, high.z), *ends)
            store(rows, i, (-peak - log_kept, value, by_y, by_shape - value * by_mean, by_width))
        return 0.0

    for i in range(size):  # the density at a rate of 0, which this row holds for now
        rows[at.VALUE + i] = cut * exp(min(tails.ends(work, i)[0] - mean * mean / 2, 0.0))
    for i in range(size):
        x, phi_zero, (peak, high, low) = per_scale * times[at.PER_TIME + i], rows[at.VALUE + i], tails.ends(work, i)
        ends = _survivor_end(high, crosses(high.z, low.z)), _survivor_end(low, 0.0)
        value, by_y, by_shape, by_width = averaged(x, width, _is_narrow(x * width, high.z), *ends)
        value += crosses(low.z, lowest) - phi_zero * at_zero
        store(rows, i, (-peak - log_kept, value, by_y, by_shape + phi_zero - value * by_mean, by_width))
    return 0.0
