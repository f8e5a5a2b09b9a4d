"""Normal rates, in units of their SD, so that the shape is their mean. They may be truncated at 0."""

import math

from cogfit_science.arrays import Floats
from cogfit_science.compiled import inline, kernel
from cogfit_science.compiled.special import PHI_0, exp, log, signed_mills
from cogfit_science.models.race import layout as at
from cogfit_science.models.race.terms import NARROW, End, averaged, store


@inline
def _density_end(u: float, mean: float, peak: float, step: float) -> End:
    """`step` is how much of the step in Phi = [z > 0] + m phi this end counts."""
    z = u - mean
    phi = PHI_0 * exp(peak - z * z / 2)
    below = step + phi * signed_mills(z)
    return mean * below - phi, u * phi, (1 - u * z) * phi, below - u * phi, u * z * phi


@inline
def _survivor_end(z: float, peak: float, step: float) -> End:
    phi = PHI_0 * exp(peak - z * z / 2)
    below = step + phi * signed_mills(z)
    return z * below + phi, below, phi, -below, -phi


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

    if racer[at.WINS]:
        for i in range(size):
            x = per_scale * times[at.PER_TIME + i]
            z_far, z_near = x * far - mean, x * near - mean
            closest = z_far if z_far < 0 else (z_near if z_near > 0 else 0.0)
            peak, step = closest * closest / 2, 1.0 if (z_far > 0) & (z_near <= 0) else 0.0
            ends = _density_end(x * far, mean, peak, step), _density_end(x * near, mean, peak, 0.0)
            value, by_y, by_shape, by_width = averaged(x, width, _is_narrow(x * width, z_far), *ends)
            store(rows, i, (-peak - log_kept, value, by_y, by_shape - value * by_mean, by_width))
        return 0.0

    lowest, cut = (-mean, PHI_0) if truncated else (-math.inf, 0.0)
    for i in range(size):
        x = per_scale * times[at.PER_TIME + i]
        z_far, z_near = x * far - mean, x * near - mean
        closest = z_far if z_far < 0 else (lowest if lowest > 0 else 0.0)
        peak, step = closest * closest / 2, 1.0 if (z_far > 0) & (z_near <= 0) else 0.0
        ends = _survivor_end(z_far, peak, step), _survivor_end(z_near, peak, 0.0)
        value, by_y, by_shape, by_width = averaged(x, width, _is_narrow(x * width, z_far), *ends)
        phi_zero = cut * exp(min(peak - mean * mean / 2, 0.0))
        value += (1.0 if (z_near > 0) & (lowest <= 0) else 0.0) - phi_zero * at_zero
        store(rows, i, (-peak - log_kept, value, by_y, by_shape + phi_zero - value * by_mean, by_width))
    return 0.0
