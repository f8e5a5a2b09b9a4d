"""The chance that neither bound has been reached by the time u. `points` has the symbols.

Early, it is 1 less each bound's distribution function (Blurton et al., 2017), which is a sum over images of the start:

    F = I(w) - I(2 - w) + I(2 + w) - I(4 - w)
    I(r) = sum over s = 1 and -1 of e^L Phi(x),   c = w - s r,   L = c nu + c^2 eta / 2,
                                                  x = (s (nu + c eta) u - r) / sqrt(u D).

For both signs, e^L phi(x) is the same number P = sqrt(D) h(w) e^(-r^2 / (2u)) / sqrt(2 pi). So with R = 1 / sqrt(u D),

    dI/du = P R r / u                           dI/dnu = sum_s c e^L Phi(x)
    dI/deta = sum_s c^2 e^L Phi(x) / 2 - P R r u
    dI/dw = sum_s (nu + c eta) (1 - s r') e^L Phi(x) - 2 P R D r',   where r' = dr/dw.

Late, it is the integral over the distance y from the bound of the density of the paths that are still between the two,

    S = integral from 0 to 1 of h(w - y) 2 sum_k q^(k^2) sin(k pi w) sin(k pi y) dy,   q = e^(-pi^2 u / 2),

by Gauss-Legendre quadrature. That has no difference in it, so it keeps its digits however late it is.
"""

import math

import numpy as np

from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.wiener import density, points
from cogfit_science.likelihoods.wiener.density import DECAY
from cogfit_science.likelihoods.wiener.points import SCRATCH, TIME, Terms, Walk, walk_at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, select
from cogfit_science.numerics.special import PHI_0, exp, signed_mills

IMAGES = 4

_ROOTS, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_PLACES = (_ROOTS + 1) / 2
_SINES = _WEIGHTS[:, None] * np.sin(np.pi * _PLACES[:, None] * np.arange(1, 5))

# The first four rows of the scratch are those of `density`. _MODES has a row for each k.
_MODES = SCRATCH + 4 * BLOCK
_FIRST, _SECOND, _PEAK, _SLOPE, _CURVATURE = range(_MODES + 4 * BLOCK, _MODES + 9 * BLOCK, BLOCK)


@inline
def _signed_part(u: float, drift: float, variance: float, c: float, s: float, r: float, root: float, p: float) -> float:
    x, log_factor = (s * (drift + c * variance) * u - r) * root, c * (drift + c * variance / 2)
    return select(x > 0, exp(log_factor if log_factor < 1 else 1.0), 0.0) + p * signed_mills(x)


@inline
def image(k: int, u: float, w: float, drift: float, variance: float) -> Terms:
    """Returns the term of F that has this index from 0, with its sign."""
    sign = 1.0 - 2 * (k & 1)  # it is also r'
    r, d = ((k + 1) & -2) + sign * w, 1 + variance * u
    root = 1 / math.sqrt(u * d)
    per_u, gap = root * root * d, (w - drift * u) * root
    p = PHI_0 * exp(((w * w - r * r) * per_u - gap * gap) / 2)
    near = _signed_part(u, drift, variance, w - r, 1.0, r, root, p)
    far = _signed_part(u, drift, variance, w + r, -1.0, r, root, p)
    d_start = (drift + (w - r) * variance) * (1 - sign) * near + (drift + (w + r) * variance) * (1 + sign) * far
    return Terms(
        0.0,
        sign * (near + far),
        sign * p * root * r * per_u,
        sign * d_start - 2 * p * root * d,
        sign * ((w - r) * near + (w + r) * far),
        sign * (((w - r) ** 2 * near + (w + r) ** 2 * far) / 2 - p * root * r * u),
    )


@inline
def _early(work: Floats, outputs: Floats, end: int) -> None:
    for i in range(end):
        points.write(outputs, i, Terms(0.0, 1.0, 0.0, 0.0, 0.0, 0.0))
    for index in range(2 * IMAGES):
        side = 1.0 if index < IMAGES else -1.0  # the other bound has the opposite drift, from 1 - w
        for i in range(end):
            at, so_far = walk_at(None, work, i), points.read(outputs, i)
            w = (1 - side) / 2 + side * at.start
            passed = image(index % IMAGES, work[TIME + i], w, side * at.drift, at.variance)
            left = Terms(
                0.0,
                so_far.value - passed.value,
                so_far.d_time - passed.d_time,
                so_far.d_start - side * passed.d_start,
                so_far.d_drift - side * passed.d_drift,
                so_far.d_variance - passed.d_variance,
            )
            points.write(outputs, i, left)


@inline
def _integrate(work: Floats, start: int, end: int) -> None:
    """Integrates h times each sin(k pi y), and the whole integrand times d and d^2, where d = w - y."""
    for node in range(len(_PLACES)):
        y, y1, y2, y3, y4 = _PLACES[node], _SINES[node, 0], _SINES[node, 1], _SINES[node, 2], _SINES[node, 3]
        for i in range(start, end):
            at = walk_at(None, work, i)
            d, (s1, s2, s3, s4) = at.start - y, points.harmonics(at)[0]
            q2, q3, q4 = points.decays(density.decay_at(work, i)[0])
            h = exp(d * (work[_SLOPE + i] + d * work[_CURVATURE + i]) - work[_PEAK + i])
            work[_MODES + i] += h * y1
            work[_MODES + BLOCK + i] += h * y2
            work[_MODES + 2 * BLOCK + i] += h * y3
            work[_MODES + 3 * BLOCK + i] += h * y4
            first = h * d * (s1 * y1 + s2 * q2 * y2 + s3 * q3 * y3 + s4 * q4 * y4)
            work[_FIRST + i] += first
            work[_SECOND + i] += first * d


@inline
def _integrals(work: Floats, i: int, at: Walk) -> tuple[float, float, float]:
    """Returns the sum over k, and its derivatives in u and w with h held as it is."""
    (s1, s2, s3, s4), (c1, c2, c3, c4) = points.harmonics(at)
    q2, q3, q4 = points.decays(density.decay_at(work, i)[0])
    m1, m2 = work[_MODES + i], q2 * work[_MODES + BLOCK + i]
    m3, m4 = q3 * work[_MODES + 2 * BLOCK + i], q4 * work[_MODES + 3 * BLOCK + i]
    return (
        s1 * m1 + s2 * m2 + s3 * m3 + s4 * m4,
        -DECAY * (s1 * m1 + 4 * s2 * m2 + 9 * s3 * m3 + 16 * s4 * m4),
        math.pi * (c1 * m1 + 2 * c2 * m2 + 3 * c3 * m3 + 4 * c4 * m4),
    )


@inline
def _late(work: Floats, outputs: Floats, start: int, end: int) -> None:
    density.list_decays(work, start, end, None)
    for i in range(start, end):
        at, per_d = walk_at(None, work, i), density.decay_at(work, i)[1] ** 2
        work[_SLOPE + i], work[_CURVATURE + i] = slope, curvature = at.drift * per_d, at.variance * per_d / 2
        here, there = at.start * (slope + at.start * curvature), (at.start - 1) * (slope + (at.start - 1) * curvature)
        work[_PEAK + i] = select(here > there, here, there)
        for row in range(6):
            work[_MODES + row * BLOCK + i] = 0.0
    _integrate(work, start, end)
    for i in range(start, end):
        at, u, root = walk_at(None, work, i), work[TIME + i], density.decay_at(work, i)[1]
        (total, d_time, d_start), first, second = _integrals(work, i, at), work[_FIRST + i], work[_SECOND + i]
        nu, eta, per_d = at.drift, at.variance, root * root
        # These are the integrals of m^2 and r^2, each times D^2.
        m_squared = nu * nu * total + eta * (2 * nu * first + eta * second)
        r_squared = second + nu * u * (nu * u * total - 2 * first)
        terms = Terms(
            work[_PEAK + i] - (nu * nu * per_d / 2 + DECAY) * u,
            root * total,
            root * (d_time - per_d * (m_squared * per_d + eta * total) / 2),
            root * (d_start + per_d * (nu * total + eta * first)),
            root * per_d * (first - nu * u * total),
            root * per_d * (r_squared * per_d - u * total) / 2,
        )
        points.write(outputs, i, terms)


@leaf
def fill(work: Floats, outputs: Floats, size: int) -> None:
    """Gives each point its terms."""
    early_end, late_start = points.regimes(work, size)
    _early(work, outputs, early_end)
    points.set_early_aside(work, outputs, late_start, early_end)
    _late(work, outputs, late_start, size)
    points.restore_early(work, outputs, late_start, early_end)
