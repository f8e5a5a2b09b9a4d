"""From the coordinates v, in which a person's likelihood is nearly Gaussian, to their terms u.

First a bend, which follows a curved valley and preserves volume: v plus a spline of t = axis'(v - origin).
Then a warp of one term, which spreads out the cliffs that a non-decision time meets at the fastest RTs.
"""

import math

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import leaf

ORIGIN, AXIS, KNOTS = range(3)
"""A bend's rows. The knots are one apart in t, from -REACH to REACH, and the spline goes straight on past them."""
REACH = 6
TERM, SHIFT, STRETCHES = range(3)
"""A warp's record. Each stretch then has a place, a width and a strength."""


@leaf
def _segment(t: float) -> tuple[int, float, float]:
    """The nearest inner knot's row, and the distance from it: as far as its parabola holds, and in all."""
    knot = min(max(math.floor(t + 0.5), 1 - REACH), REACH - 1) if math.isfinite(t) else 0
    return KNOTS + REACH + knot, min(max(t - knot, -0.5), 0.5), t - knot


@leaf
def _stretched(warp: Floats, u: float) -> tuple[float, float, float]:
    """And its first two derivatives."""
    w, first, second = u + warp[SHIFT], 1.0, 0.0
    for k in range(STRETCHES, len(warp), 3):
        if warp[k + 2]:
            x = u - warp[k]
            reach = math.sqrt(x * x + warp[k + 1] ** 2)
            w += math.copysign(warp[k + 2] * math.log((abs(x) + reach) / warp[k + 1]), x)
            first += warp[k + 2] / reach
            second -= warp[k + 2] * x / reach**3
    return w, first, second


@leaf
def terms_at(warp: Floats, bend: Floats, v: Floats, u: Floats) -> tuple[float, float, float]:
    """Fills in u. Returns the warp's two derivatives and t."""
    t = 0.0
    for j in range(len(v)):
        t += bend[AXIS, j] * (v[j] - bend[ORIGIN, j])
    row, near, far = _segment(t)
    for j in range(len(v)):
        before, at, after = bend[row - 1, j], bend[row, j], bend[row + 1, j]
        u[j] = v[j] + at + (after - before) / 2 * far + (after - 2 * at + before) * (0.125 + near * (far - near / 2))

    # Newton's method, within a bracket: the slope is at least 1, so the root is no further off than the miss.
    x = w = u[int(warp[TERM])]
    lower, upper, last = -math.inf, math.inf, math.inf
    for _ in range(100):
        found, first, second = _stretched(warp, x)
        miss = found - w
        if not abs(miss) > 1e-11:
            break
        lower, upper = (max(lower, x - miss), x) if miss > 0 else (x, min(upper, x - miss))
        x -= miss / first
        if not lower <= x <= upper or abs(miss) > last / 2:
            x = (lower + upper) / 2
        last = abs(miss)
    u[int(warp[TERM])] = x
    return first, second, t


@leaf
def pull_back(warp: Floats, bend: Floats, local: tuple[float, float, float], gradient: Floats) -> None:
    """Turns a log density's gradient in u into that of the density of v."""
    first, second, t = local
    row, near, _ = _segment(t)
    gradient[int(warp[TERM])] = (gradient[int(warp[TERM])] - second / first) / first
    along = 0.0
    for j in range(len(gradient)):
        before, at, after = bend[row - 1, j], bend[row, j], bend[row + 1, j]
        along += gradient[j] * ((after - before) / 2 + (after - 2 * at + before) * near)
    for j in range(len(gradient)):
        gradient[j] += along * bend[AXIS, j]
