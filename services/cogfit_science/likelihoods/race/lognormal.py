"""Lognormal rates, whose shape is sigma. Their two tails share so much that they have formulas of their own."""

from typing import NamedTuple

from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race import tails
from cogfit_science.likelihoods.race.tails import WORK, Tail, closest, crosses
from cogfit_science.likelihoods.race.terms import Terms, nearest, store
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select, stack
from cogfit_science.numerics.special import PHI_0, exp, log, signed_mills


class Accumulator(NamedTuple):
    sigma: float
    precision: float  # 1 / sigma
    a: float  # the width
    far: float
    near: float
    log_far: float
    log_near: float
    mean_rate: float  # in units of F


@inline
def _narrow_density(racer: Accumulator, y: float) -> Terms:
    """The lognormal race's density, plus the a^2 term of its average over distances."""
    p, c = racer.precision, racer.a * racer.a / 24
    z = y * p
    second, first = (z * z - 1) * p * p, z * p
    series = 1 + c * (second + first)
    by_z = c * (2 * z * p + 1) * p - z * series
    by_sigma = -p * (series + z * by_z + c * (2 * second + first))
    k = PHI_0 * p
    return -z * z / 2, k * series, k * p * by_z, k * by_sigma, k * racer.a / 12 * (second + first)


@inline
def _narrow_survivor(racer: Accumulator, y: float) -> Terms:
    p, c = racer.precision, racer.a * racer.a / 24
    z = y * p
    _, density, density_by_y, _, _ = _narrow_density(racer, y)
    phi = exp(-z * z / 2) if z > 0 else 1.0
    curvature = -(z * p + 1) * p * PHI_0
    value = (1.0 if z > 0 else 0.0) + phi * (PHI_0 * signed_mills(z) + c * curvature)
    exponent = 0.0 if z > 0 else -z * z / 2
    return exponent, value, phi * density, phi * racer.sigma * density_by_y, phi * racer.a / 12 * curvature


@inline
def _wide_density(racer: Accumulator, y: float, peak: float, far: Tail, near: Tail) -> Terms:
    """The ends are at z - sigma."""
    sigma, p, per_a = racer.sigma, racer.precision, 1 / racer.a
    value = (crosses(far.z, near.z) + far.phi * far.mills - near.phi * near.mills) * per_a
    by_y = (far.phi - near.phi) * (p * per_a) - value
    by_sigma = sigma * value - (far.phi * (far.z * p + 2) - near.phi * (near.z * p + 2)) * per_a
    by_a = (far.phi * (p / 2 / racer.far) + near.phi * (p / 2 / racer.near) - value) * per_a
    return sigma * sigma / 2 - y - peak, value, by_y, by_sigma, by_a


@inline
def _wide_survivor(racer: Accumulator, t: float, peak: float, far: Tail, near: Tail) -> Terms:
    sigma, per_a = racer.sigma, 1 / racer.a
    below_far = select(far.z > 0, 1.0, 0.0) + far.phi * far.mills
    below_near = select(near.z > 0, 1.0, 0.0) + near.phi * near.mills
    # The mean rate times t phi(z - sigma) is the distance times phi(z), which saves two exponentials.
    edge_far, edge_near = racer.far * far.phi, racer.near * near.phi
    between = select(crosses(far.z - sigma, near.z - sigma) > 0, racer.mean_rate * t, 0.0)
    density = (between + edge_far * far.shifted - edge_near * near.shifted) * per_a
    value = (racer.far * below_far - racer.near * below_near) * per_a - density
    by_sigma = (edge_far - edge_near) * per_a - sigma * density
    return -peak, value, density, by_sigma, ((below_far + below_near) / 2 - value) * per_a


@kernel
def terms(settings: Floats, times: Floats, rows: Floats) -> float:
    speed, sigma, a, size = settings[at.SPEED], settings[at.SHAPE], settings[at.WIDTH], int(settings[at.SIZE])
    far, near, mean_rate = 1 + a / 2, nearest(a), exp(speed + sigma * sigma / 2)
    racer = Accumulator(sigma, 1 / sigma, a, far, near, log(far), log(near), mean_rate)
    narrow = a * (1 + racer.precision) < 2e-3  # where the two forms meet, both are good to about 1e-11
    wins, work = settings[at.WINS] > 0, stack(WORK)
    if narrow and wins:
        for i in range(size):
            store(rows, i, _narrow_density(racer, -speed - times[at.LOG_TIME + i]))
        return 0.0
    if narrow:
        for i in range(size):
            store(rows, i, _narrow_survivor(racer, -speed - times[at.LOG_TIME + i]))
        return 0.0
    for i in range(size):
        y, shift = -speed - times[at.LOG_TIME + i], select(wins, sigma, 0.0)
        z_far, z_near = (y + racer.log_far) * racer.precision - shift, (y + racer.log_near) * racer.precision - shift
        tails.place(work, i, z_far, z_near, closest(z_far, select(wins, z_near, 0.0)))
    tails.evaluate(work, size)
    if wins:
        for i in range(size):
            store(rows, i, _wide_density(racer, -speed - times[at.LOG_TIME + i], *tails.ends(work, i)))
        return 0.0
    tails.shift(work, sigma, size)
    for i in range(size):
        store(rows, i, _wide_survivor(racer, times[at.TIME + i], *tails.ends(work, i)))
    return 0.0
