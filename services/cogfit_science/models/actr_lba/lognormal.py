"""One accumulator with a lognormal rate: its density and its survivor function, with their slopes.

Distances are in units of F, so the accumulator travels U(1 - a/2, 1 + a/2), where a = A / F. At the
decision time t everything then depends on y = ln(F / t) - mu, on sigma and on a. Each function returns

    exponent, value, d/dy, d/dsigma, d/da

where the last four are to be multiplied by e^exponent, which is how far tails escape underflow.
The density is that of ln t, so t times the density of t.
"""

import math
from typing import NamedTuple

from cogfit_science.compiled import inline
from cogfit_science.compiled.special import exp, signed_mills

Terms = tuple[float, float, float, float, float]

_PHI_0 = 1 / math.sqrt(2 * math.pi)


class Accumulator(NamedTuple):
    sigma: float
    precision: float  # 1 / sigma
    a: float
    far: float
    near: float
    log_far: float
    log_near: float
    mean_rate: float  # in units of F


@inline
def accumulator(speed: float, sigma: float, a: float, log_far: float, log_near: float) -> Accumulator:
    mean_rate = exp(speed + sigma * sigma / 2)
    return Accumulator(sigma, 1 / sigma, a, 1 + a / 2, nearest(a), log_far, log_near, mean_rate)


@inline
def nearest(a: float) -> float:
    """The shortest distance to the threshold, kept off zero so that A = b needs no case of its own."""
    return max(1 - a / 2, 1e-60)


@inline
def is_narrow(racer: Accumulator) -> bool:
    """Whether to use the series in a. Where the two forms meet, both are good to about 1e-11."""
    return racer.a * (1 + racer.precision) < 2e-3


@inline
def narrow_density(racer: Accumulator, y: float) -> Terms:
    """The lognormal race's density, plus the a^2 term of its average over distances."""
    p, c = racer.precision, racer.a * racer.a / 24
    z = y * p
    second, first = (z * z - 1) * p * p, z * p
    series = 1 + c * (second + first)
    by_z = c * (2 * z * p + 1) * p - z * series
    by_sigma = -p * (series + z * by_z + c * (2 * second + first))
    k = _PHI_0 * p
    return -z * z / 2, k * series, k * p * by_z, k * by_sigma, k * racer.a / 12 * (second + first)


@inline
def narrow_survivor(racer: Accumulator, y: float, t: float) -> Terms:
    p, c = racer.precision, racer.a * racer.a / 24
    z = y * p
    _, density, density_by_y, _, _ = narrow_density(racer, y)
    phi = exp(-z * z / 2) if z > 0 else 1.0
    curvature = -(z * p + 1) * p * _PHI_0
    value = (1.0 if z > 0 else 0.0) + phi * (_PHI_0 * signed_mills(z) + c * curvature)
    exponent = 0.0 if z > 0 else -z * z / 2
    return exponent, value, phi * density, phi * racer.sigma * density_by_y, phi * racer.a / 12 * curvature


@inline
def wide_density(racer: Accumulator, y: float) -> Terms:
    sigma, p, per_a = racer.sigma, racer.precision, 1 / racer.a
    w_far, w_near = (y + racer.log_far) * p - sigma, (y + racer.log_near) * p - sigma
    closest = w_far if w_far < 0 else (w_near if w_near > 0 else 0.0)
    peak = closest * closest / 2
    phi_far = _PHI_0 * exp(peak - w_far * w_far / 2)
    phi_near = _PHI_0 * exp(peak - w_near * w_near / 2)
    between = 1.0 if (w_far > 0) & (w_near <= 0) else 0.0
    value = (between + phi_far * signed_mills(w_far) - phi_near * signed_mills(w_near)) * per_a
    by_y = (phi_far - phi_near) * (p * per_a) - value
    by_sigma = sigma * value - (phi_far * (w_far * p + 2) - phi_near * (w_near * p + 2)) * per_a
    by_a = (phi_far * (p / 2 / racer.far) + phi_near * (p / 2 / racer.near) - value) * per_a
    return sigma * sigma / 2 - y - peak, value, by_y, by_sigma, by_a


@inline
def wide_survivor(racer: Accumulator, y: float, t: float) -> Terms:
    sigma, p, per_a = racer.sigma, racer.precision, 1 / racer.a
    z_far, z_near = (y + racer.log_far) * p, (y + racer.log_near) * p
    peak = z_far * z_far / 2 if z_far < 0 else 0.0
    phi_far = _PHI_0 * exp(peak - z_far * z_far / 2)
    phi_near = _PHI_0 * exp(peak - z_near * z_near / 2)
    below_far = (1.0 if z_far > 0 else 0.0) + phi_far * signed_mills(z_far)
    below_near = (1.0 if z_near > 0 else 0.0) + phi_near * signed_mills(z_near)
    # The mean rate times t phi(z - sigma) is the distance times phi(z), which saves two exponentials.
    edge_far, edge_near = racer.far * phi_far, racer.near * phi_near
    between = racer.mean_rate * t if (z_far - sigma > 0) & (z_near - sigma <= 0) else 0.0
    density = between + edge_far * signed_mills(z_far - sigma) - edge_near * signed_mills(z_near - sigma)
    density *= per_a
    value = (racer.far * below_far - racer.near * below_near) * per_a - density
    by_sigma = (edge_far - edge_near) * per_a - sigma * density
    return -peak, value, density, by_sigma, ((below_far + below_near) / 2 - value) * per_a
