"""Profile-likelihood intervals.

An end is the furthest that a quantity can go, with the other parameters refitted, before the cost rises by half of the
95% point of chi-squared with one degree of freedom:

    P(t)     = the minimum of C(x) over all x with q(x) = t
    r(t)     = sqrt(2 (P(t) - C_min))
    interval = from the least to the greatest t with r(t) <= Z

    C        the cost of `objective`, whose minimum is C_min
    q        the quantity: a free parameter, or a function of several
    r        the root of the deviance, which is linear in t if C is quadratic
    Z        1.96, the 97.5% point of the standard normal, unless `intervals` raises it

The ends solve r(t) = Z by the secant method. No constraint is imposed: a `Penalty` draws q towards t, and wherever that
descent ends is a point of the profile, at the value that q has there. These intervals follow the bent valleys of small
fits, along which intervals from standard errors are too narrow.

Sources: Venzon & Moolgavkar (1988), A method for computing profile-likelihood-based confidence intervals, for the
interval; Bates & Watts (1988), Nonlinear Regression Analysis and Its Applications, for the root.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.optimise.descent import Workspace, descend, measure_curvature, workspace
from cogfit_science.inference.optimise.objective import Objective, Penalty, quantity
from cogfit_science.inference.protocol import Z
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import entry, leaf
from cogfit_science.numerics.linear_algebra import cholesky, copy, copy_rows, dot, solve

RISE = Z * Z / 2
SAME_PEAK = 0.01
"""Two peaks whose costs differ by less than this are taken for one."""

_MOST_POINTS = 40
_TOLERANCE = 1e-4
_CLOSE = 0.02
_PENALTY = 400.0  # This is the penalty's weight when the quantity is measured in steps.
_NEAR_PEAK = RISE + 1


class Walker(NamedTuple):
    floor: float
    """The cost at the best peak."""
    inside: Floats
    """The furthest point known to lie inside the interval."""
    inside_curvature: Floats
    x: Floats
    curvature: Floats
    lowest_point: Floats
    """The point of lowest cost yet met."""
    lowest_cost: Floats
    """The cost there, in an array of one so that it can be overwritten."""


@leaf
def _reach(objective: Objective, index: int, x: Floats, curvature: Floats, work: Workspace) -> float:
    """Returns a first step for a quantity, which is about its standard error."""
    quantity(objective, index, x, work.quantity_gradient)
    large = 0.0
    for j in range(len(x)):
        work.held[j] = False
        large += abs(work.quantity_gradient[j]) * objective.scales[j]
    cholesky(curvature, work.floors, work.held, work.lower)
    copy(work.quantity_gradient, work.step)
    solve(work.lower, work.step)
    return min(math.sqrt(dot(work.quantity_gradient, work.step)), large / 2)


@leaf
def _visit(objective: Objective, index: int, target: float, step: float, walker: Walker, work: Workspace) -> float:
    """Draws `walker.x` from the point inside to a target a `step` away, and returns r there."""
    copy(walker.inside, walker.x)
    copy_rows(walker.inside_curvature, walker.curvature)
    penalty = Penalty(index, target, _PENALTY / (step * step))
    value, _ = descend(objective, penalty, walker.x, walker.curvature, _TOLERANCE, work)
    if value < walker.lowest_cost[0]:
        copy(walker.x, walker.lowest_point)
        walker.lowest_cost[0] = value
    return math.sqrt(2 * max(value - walker.floor, 0.0))


@leaf
def _walk(
    objective: Objective, index: int, side: float, root: float, z: float, walker: Walker, work: Workspace
) -> float:
    """Moves `walker.inside`, whose root and curvature are given, to where the root is z, and returns that end."""
    step = first_step = _reach(objective, index, walker.inside, walker.inside_curvature, work)
    near, near_root, far = side * quantity(objective, index, walker.inside, work.quantity_gradient), root, math.inf
    for _ in range(_MOST_POINTS):
        # Always set out from inside: a point outside may have slipped into a worse valley.
        root = _visit(objective, index, side * (near + step), step, walker, work)
        moved = side * quantity(objective, index, walker.x, work.quantity_gradient) - near
        secant = (root - near_root) / moved if moved > 0 else 0.0
        if root >= z + _CLOSE:
            far = near + step
            step = min(max((z - near_root) / secant if secant > 0 else step / 2, 0.1 * step), 0.9 * step)
        else:
            copy(walker.x, walker.inside)
            copy_rows(walker.curvature, walker.inside_curvature)
            near, near_root = near + max(moved, 0.0), root
            if moved < 1e-3 * step:  # The quantity is on a bound.
                break
            if root > z - _CLOSE:
                return side * (near + (z - root) / max(secant, 10 * _CLOSE / moved))
            step = min((z - root) / secant if secant > 0 else math.inf, 2.5 * step)
            if step > 0.8 * (far - near):  # A point outside is heeded only once, for the same reason.
                step, far = 0.8 * (far - near), math.inf
        if step < 1e-7 * first_step:
            break
    return side * near


@leaf
def _is_new_peak(costs: Floats, k: int, floor: float) -> bool:
    for earlier in range(k):
        if abs(costs[earlier] - costs[k]) < SAME_PEAK:
            return False
    return bool(floor + SAME_PEAK < costs[k] < floor + _NEAR_PEAK)


@entry
def profile(
    objective: Objective,
    indices: Ints,
    cutoffs: Floats,
    forks: Ints,
    peaks: Floats,
    costs: Floats,
    ends: Floats,
    edges: Floats,
    lowest_point: Floats,
) -> float:
    """Fills in the two `ends` of each quantity in `indices`, and in `edges` the points where they lie.

    `cutoffs` has the Z of each end, and `peaks` are the search's results.
    Returns the lowest cost met, and leaves its point in `lowest_point`.
    """
    n, work, best = peaks.shape[1], workspace(objective), 0
    for k in range(len(costs)):
        best = k if costs[k] < costs[best] else best
    walker = Walker(
        floor=costs[best],
        inside=np.empty(n),
        inside_curvature=np.empty((n, n)),
        x=np.empty(n),
        curvature=np.empty((n, n)),
        lowest_point=lowest_point,
        lowest_cost=np.empty(1),
    )
    walker.lowest_cost[0] = math.inf
    origin, curvature = np.empty(n), np.empty((n, n))
    measure_curvature(objective, peaks[best], work, curvature)
    for end in range(ends.size):
        row, upper = end // 2, end % 2
        copy(peaks[best], walker.inside)
        copy_rows(curvature, walker.inside_curvature)
        ends[row, upper] = _walk(objective, indices[row], 2.0 * upper - 1, 0.0, cutoffs[row, upper], walker, work)
        copy(walker.inside, edges[row, upper])

    # A walk stays in its valley, and another valley may reach further. So try each end again, from
    # the lesser peaks and from both ends of each parameter in which valleys differ.
    for k in range(len(peaks) + 2 * len(forks)):
        fork = k - len(peaks)
        if fork < 0 and not _is_new_peak(costs, k, walker.floor):
            continue
        copy(peaks[k] if fork < 0 else edges[forks[fork // 2], fork % 2], origin)
        measure_curvature(objective, origin, work, curvature)
        for end in range(ends.size):
            row, upper = end // 2, end % 2
            side, width = 2.0 * upper - 1, ends[row, 1] - ends[row, 0]
            if not width > 0 or (fork >= 0 and row == forks[fork // 2]):
                continue
            copy(origin, walker.inside)
            copy_rows(curvature, walker.inside_curvature)
            root = _visit(objective, indices[row], ends[row, upper], width / 8, walker, work)
            if root < cutoffs[row, upper] - 2 * _CLOSE:
                copy(walker.x, walker.inside)
                measure_curvature(objective, walker.inside, work, walker.inside_curvature)
                further = _walk(objective, indices[row], side, root, cutoffs[row, upper], walker, work)
                if side * further > side * ends[row, upper]:
                    ends[row, upper] = further
                    copy(walker.inside, edges[row, upper])
    return float(walker.lowest_cost[0])
