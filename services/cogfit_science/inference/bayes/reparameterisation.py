"""The map u = T(v) from coordinates in which a person's likelihood is nearly Gaussian to their terms.

First comes a bend, which follows a curved valley:

    w = v + S(t),        t = axis'(v - origin)

S is a quadratic B-spline, whose control points c lie one apart in t. At a distance e from the nearest of them,

    S = c_0 + (c_1 - c_-1) e / 2 + (c_1 - 2 c_0 + c_-1) (1/8 + e^2 / 2)

and past the outermost it goes straight on. Every c is orthogonal to the axis. So the bend preserves volume, and t is
the same for w as for v, which gives its inverse.

Then comes a warp of one term j, which spreads out the near-discontinuities that a non-decision time meets at the
fastest RTs. Every other term has u = w, and u_j solves

    w_j = W(u_j) = u_j + shift + sum_k strength_k asinh((u_j - place_k) / width_k)

So ln det dT/dv = -ln W'(u_j), and a log density's gradient d_u becomes that of the density of v by

    d_w_j = (d_u_j - W'' / W') / W',        d_v = d_w + axis (dS/dt . d_w)
"""

import math
from typing import NamedTuple

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import entry, inline, leaf
from cogfit_science.numerics.linear_algebra import copy

ORIGIN, AXIS, KNOTS = range(3)
"""The rows of a bend. Its control points start at KNOTS, and run from t = -REACH to REACH."""
REACH = 6
TERM, SHIFT, STRETCHES = range(3)
"""The fields of a warp. Its stretches start at STRETCHES."""
PLACE, WIDTH, STRENGTH, STRETCH_FIELDS = range(4)


class Tape(NamedTuple):
    """What the way from v to u leaves for the way back."""

    stretch: float
    """W'."""
    d_stretch: float
    """W''."""
    t: float


@inline
def _along(bend: Floats, point: Floats) -> float:
    t = 0.0
    for j in range(len(point)):
        t += bend[AXIS, j] * (point[j] - bend[ORIGIN, j])
    return t


@leaf
def _segment(t: float) -> tuple[int, float, float]:
    """Returns the nearest inner knot's row, and the distance from it: as far as its parabola holds, and in all."""
    knot = min(max(math.floor(t + 0.5), 1 - REACH), REACH - 1) if math.isfinite(t) else 0
    return KNOTS + REACH + knot, min(max(t - knot, -0.5), 0.5), t - knot


@inline
def _add_spline(bend: Floats, t: float, sign: float, point: Floats) -> None:
    row, near, far = _segment(t)
    for j in range(len(point)):
        before, at, after = bend[row - 1, j], bend[row, j], bend[row + 1, j]
        spline = at + (after - before) / 2 * far + (after - 2 * at + before) * (0.125 + near * (far - near / 2))
        point[j] += sign * spline


@leaf
def _warped(warp: Floats, u: float) -> tuple[float, float, float]:
    """Returns W(u) and its first two derivatives."""
    w, first, second = u + warp[SHIFT], 1.0, 0.0
    for k in range(STRETCHES, len(warp), STRETCH_FIELDS):
        x, width, strength = u - warp[k + PLACE], warp[k + WIDTH], warp[k + STRENGTH]
        if strength:
            hypotenuse = math.sqrt(x * x + width**2)
            w += math.copysign(strength * math.log((abs(x) + hypotenuse) / width), x)
            first += strength / hypotenuse
            second -= strength * x / hypotenuse**3
    return w, first, second


@leaf
def to_terms(warp: Floats, bend: Floats, v: Floats, u: Floats) -> Tape:
    """Fills in u = T(v)."""
    t = _along(bend, v)
    copy(v, u)
    _add_spline(bend, t, 1.0, u)

    # Newton's method runs within a bracket: W' is at least 1, so the root is no further off than the miss.
    x = target = u[int(warp[TERM])]
    lower, upper, last_miss = -math.inf, math.inf, math.inf
    for _ in range(100):
        w, first, second = _warped(warp, x)
        miss = w - target
        if not abs(miss) > 1e-11:
            break
        lower, upper = (max(lower, x - miss), x) if miss > 0 else (x, min(upper, x - miss))
        x -= miss / first
        if not lower <= x <= upper or abs(miss) > last_miss / 2:
            x = (lower + upper) / 2
        last_miss = abs(miss)
    u[int(warp[TERM])] = x
    return Tape(first, second, t)


@entry
def from_terms(warps: Floats, bends: Floats, points: Floats) -> None:
    """Overwrites each person's u with their v."""
    for i in range(len(points)):
        j = int(warps[i, TERM])
        points[i, j], _, _ = _warped(warps[i], points[i, j])
        _add_spline(bends[i], _along(bends[i], points[i]), -1.0, points[i])


@leaf
def pull_back(warp: Floats, bend: Floats, tape: Tape, gradient: Floats) -> None:
    """Overwrites d_u with d_v."""
    row, near, _ = _segment(tape.t)
    gradient[int(warp[TERM])] = (gradient[int(warp[TERM])] - tape.d_stretch / tape.stretch) / tape.stretch
    d_t = 0.0
    for j in range(len(gradient)):
        before, at, after = bend[row - 1, j], bend[row, j], bend[row + 1, j]
        d_t += gradient[j] * ((after - before) / 2 + (after - 2 * at + before) * near)
    for j in range(len(gradient)):
        gradient[j] += d_t * bend[AXIS, j]
