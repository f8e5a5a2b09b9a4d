"""Profile-likelihood intervals.

An end is the furthest that a quantity can go, with the other parameters refitted, before the cost
rises by half of the 95% point of chi-squared. These follow the bent valleys of small fits, along
which intervals from standard errors are too narrow.
"""

import math

import numpy as np

from cogfit_science.arrays import Floats, Ints
from cogfit_science.compiled import entry, leaf
from cogfit_science.methods.optimise.descent import Workspace, descend, measure_curvature, workspace
from cogfit_science.methods.optimise.matrices import copy, dot, factor, solve
from cogfit_science.methods.optimise.objective import Objective, Pull, quantity

Z = 1.959963984540054
RISE = Z * Z / 2

_MOST_POINTS = 40
_TOLERANCE = 1e-4
_CLOSE = 0.02
_STIFFNESS = 400.0


@leaf
def _reach(objective: Objective, index: int, x: Floats, curvature: Floats, work: Workspace) -> float:
    """A first step for a quantity: about its standard error."""
    quantity(objective, index, x, work.direction)
    large = 0.0
    for j in range(len(x)):
        work.held[j] = False
        large += abs(work.direction[j]) * objective.scales[j]
    factor(curvature, work.floors, work.held, work.lower)
    copy(work.direction, work.step)
    solve(work.lower, work.step)
    return min(math.sqrt(dot(work.direction, work.step)), min(large, 1e3) / 2)


@leaf
def _walk(
    objective: Objective, index: int, side: float, floor: float, height: float, points: Floats,
    curvatures: Floats, work: Workspace,
) -> tuple[float, float, float]:  # fmt: skip
    """Walk along a profile, from `points[0]`, whose cost is `height`, to where it leaves the interval.

    Returns the quantity there, the cost at the last point inside, and the lowest cost met.
    That last point is left in `points[0]` and the lowest in `points[2]`.
    """
    inside, x, lowest_point = points[0], points[1], points[2]
    known, curvature = curvatures[0], curvatures[1]
    measure_curvature(objective, inside, work, known)
    step = _reach(objective, index, inside, known, work)
    near, far = side * quantity(objective, index, inside, work.direction), math.inf
    near_root, lowest = math.sqrt(2 * max(height - floor, 0.0)), math.inf
    stiffness = _STIFFNESS / (step * step)
    for _ in range(_MOST_POINTS):
        # Always set out from the last point inside: one outside may have slipped into a worse valley.
        copy(inside, x)
        for j in range(len(x)):
            copy(known[j], curvature[j])
        target = near + step
        value, _ = descend(objective, Pull(index, side * target, stiffness), x, curvature, _TOLERANCE, work)
        reached = side * quantity(objective, index, x, work.direction)
        if value < lowest:
            lowest = value
            copy(x, lowest_point)
        # The root of the rise is nearly linear in the quantity, and the spring's tension is the rise's slope.
        root = math.sqrt(2 * max(value - floor, 0.0))
        moved = reached - near
        chord = (root - near_root) / moved if moved > 0 else 0.0
        if root < Z + _CLOSE:
            if moved < 1e-3 * step:  # on a bound
                return side * max(near, reached), height, lowest
            near, near_root, height = reached, root, value
            copy(x, inside)
            for j in range(len(x)):
                copy(curvature[j], known[j])
            if root > Z - _CLOSE:
                return side * (near + (Z - root) / max(chord, 10 * _CLOSE / moved)), height, lowest
            step = min((Z - root) / chord if chord > 0 else math.inf, 2.5 * step)
        else:
            far = target
            step = max((Z - near_root) / chord if chord > 0 else step / 2, 0.1 * step)
        step = min(step, 0.9 * (far - near))
        if step * step * stiffness < 1e-3:  # at a cliff
            break
    return side * near, height, lowest


@entry
def profile(
    objective: Objective, indices: Ints, peaks: Floats, costs: Floats, ends: Floats, edges: Floats, better: Floats
) -> float:  # fmt: skip
    """Fill in the two `ends` of each quantity in `indices`, and in `edges` the points where they lie.

    `peaks` are the search's results. Returns the lowest cost met, whose point is left in `better`.
    """
    n, work = peaks.shape[1], workspace(objective)
    points, curvatures = np.empty((3, n)), np.empty((2, n, n))
    # Any point inside the region, be it a lesser peak or another quantity's end, may reach further.
    known = np.empty((len(peaks) + 2 * len(indices), n))
    heights = np.full(len(known), math.inf)
    floor = math.inf
    for k in range(len(peaks)):
        copy(peaks[k], known[k])
        heights[k], floor = costs[k], min(floor, costs[k])
    lowest = math.inf
    for sweep in range(2):
        for end in range(2 * len(indices)):
            row, upper = end // 2, end % 2
            index, side = indices[row], 2.0 * upper - 1
            origin, furthest = -1, side * ends[row, upper] if sweep else -math.inf
            for k in range(len(known) if sweep else len(peaks)):
                if heights[k] < floor + RISE and k != len(peaks) + end:
                    value = side * quantity(objective, index, known[k], work.direction)
                    if value > furthest:
                        origin, furthest = k, value
            if origin < 0:
                continue
            copy(known[origin], points[0])
            value, height, met = _walk(objective, index, side, floor, heights[origin], points, curvatures, work)
            ends[row, upper], heights[len(peaks) + end] = value, height
            copy(points[0], known[len(peaks) + end])
            copy(points[0], edges[row, upper])
            if met < lowest:
                lowest = met
                copy(points[2], better)
    return lowest
