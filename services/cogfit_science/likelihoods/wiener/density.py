"""The density of reaching one bound first, at the time u (Navarro & Fuss, 2009). `points` has the symbols.

    f = h(w) g
    g = sum_k (w + 2k) e^(-(w + 2k)^2 / (2u)) / sqrt(2 pi u^3)      early, for k from -2 to 1
    g = pi sum_k k q^(k^2) sin(k pi w),   q = e^(-pi^2 u / 2)       late, for k from 1 to 4

The leading term's exponent joins that of h, and is given back as it is, so that no tail underflows. The other early
terms then have the factors X, Y and X^3 Y, where X = e^(-2 (1 - w) / u) and Y = e^(-2 (1 + w) / u).
"""

import math

from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.wiener import points
from cogfit_science.likelihoods.wiener.points import PER_TIME, SCRATCH, TIME, Terms, Walk, walk_at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf
from cogfit_science.numerics.special import PHI_0, exp

_X, _Y, _Q, _ROOT = range(SCRATCH, SCRATCH + 4 * BLOCK, BLOCK)
DECAY = math.pi**2 / 2
_FLOOR = -100.0  # A factor this small adds nothing, and its powers stay clear of the slow subnormal numbers.


@inline
def _times_h(at: Walk, u: float, per_d: float, exponent: float, g: float, d_time: float, d_start: float) -> Terms:
    """Adds the derivatives of h to those of g, all of which have been divided by sqrt(D)."""
    m, r = (at.drift + at.variance * at.start) * per_d, (at.start - at.drift * u) * per_d
    d_time -= g * (m * m + at.variance * per_d) / 2
    return Terms(exponent, g, d_time, d_start + g * m, g * r, g * (r * r - u * per_d) / 2)


@inline
def _early(work: Floats, outputs: Floats, end: int, shared: Walk | None) -> None:
    for i in range(end):
        power = 2 * (walk_at(shared, work, i).start - 1) * work[PER_TIME + i]
        work[_X + i] = exp(power if power > _FLOOR else _FLOOR)
    for i in range(end):
        at, u = walk_at(shared, work, i), work[TIME + i]
        power = -2 * (at.start + 1) * work[PER_TIME + i]
        work[_Y + i] = exp(power if power > _FLOOR else _FLOOR)
        work[_ROOT + i] = 1 / math.sqrt(u * (1 + at.variance * u))
    for i in range(end):
        at, u, per_u, root = walk_at(shared, work, i), work[TIME + i], work[PER_TIME + i], work[_ROOT + i]
        w, x, y = at.start, work[_X + i], work[_Y + i]
        z, scale, gap = x * x * (x * y), PHI_0 * root * per_u, (w - at.drift * u) * root
        # These are the sums of the factors times the powers 0 to 3 of w + 2k.
        total, first = 1 + x + y + z, w + (w - 2) * x + (w + 2) * y + (w - 4) * z
        second = w**2 + (w - 2) ** 2 * x + (w + 2) ** 2 * y + (w - 4) ** 2 * z
        third = w**3 + (w - 2) ** 3 * x + (w + 2) ** 3 * y + (w - 4) ** 3 * z
        d_time, d_start = scale * per_u * (third * per_u / 2 - 1.5 * first), scale * (total - second * per_u)
        points.write(outputs, i, _times_h(at, u, root * root * u, -gap * gap / 2, scale * first, d_time, d_start))


@inline
def list_decays(work: Floats, start: int, end: int, shared: Walk | None) -> None:
    """Prepares `decay_at` for some late points."""
    for i in range(start, end):
        u = work[TIME + i]
        work[_Q + i] = exp(-DECAY * (u if u < 5 else 5.0))  # by then, only the leading term is left
        work[_ROOT + i] = 1 / math.sqrt(1 + walk_at(shared, work, i).variance * u)


@inline
def decay_at(work: Floats, i: int) -> tuple[float, float]:
    """Returns q and 1 / sqrt(D)."""
    return work[_Q + i], work[_ROOT + i]


@inline
def _late(work: Floats, outputs: Floats, start: int, end: int, shared: Walk | None) -> None:
    list_decays(work, start, end, shared)
    for i in range(start, end):
        at, u, (q, root) = walk_at(shared, work, i), work[TIME + i], decay_at(work, i)
        (s1, s2, s3, s4), (c1, c2, c3, c4) = points.harmonics(at)
        (q2, q3, q4), scale, per_d = points.decays(q), math.pi * root, root * root
        g = scale * (s1 + 2 * s2 * q2 + 3 * s3 * q3 + 4 * s4 * q4)
        d_time = -DECAY * scale * (s1 + 8 * s2 * q2 + 27 * s3 * q3 + 64 * s4 * q4)
        d_start = math.pi * scale * (c1 + 4 * c2 * q2 + 9 * c3 * q3 + 16 * c4 * q4)
        exponent = (at.start * (at.variance * at.start / 2 + at.drift) - at.drift**2 / 2 * u) * per_d - DECAY * u
        points.write(outputs, i, _times_h(at, u, per_d, exponent, g, d_time, d_start))


@leaf
def fill(work: Floats, outputs: Floats, size: int, shared: Walk | None) -> None:
    """Gives each point its terms. Unless all have a `shared` walk, theirs are in the rows."""
    early_end, late_start = points.regimes(work, size)
    _early(work, outputs, early_end, shared)
    points.set_early_aside(work, outputs, late_start, early_end)
    _late(work, outputs, late_start, size, shared)
    points.restore_early(work, outputs, late_start, early_end)
