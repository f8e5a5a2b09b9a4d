"""One fit's part in a study's rounds, compiled.

Split the parameters of the cost C of `optimise.objective` into those that the study learns, s, and the fit's own, o.
With the gradient g and the Hessian H at a point near the minimum over o, the profile P(s) = min_o C has

    grad P  = g_s - H_so H_oo^-1 g_o
    Hess P  = H_ss - H_so H_oo^-1 H_os

The last is the Schur complement of H_oo. An own parameter that is on a bound stays there, and so is left out of o.
"""

import math

import numpy as np

from cogfit_science.inference.optimise.descent import descend, factor_hessian, measure_curvature, workspace
from cogfit_science.inference.optimise.objective import Objective, Penalty, cost, quantity
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import entry, leaf
from cogfit_science.numerics.linear_algebra import cholesky, dot, solve
from cogfit_science.numerics.link_kernels import natural

_TOLERANCE = 1e-4


@entry
def settle(objective: Objective, points: Floats) -> float:
    """Descends from each row of `points`. Returns the lowest cost, and leaves its point in the objective's `values`."""
    n = points.shape[1]
    work, curvature, best, lowest = workspace(objective), np.empty((n, n)), 0, math.inf
    for start in range(len(points)):
        measure_curvature(objective, points[start], work, curvature)
        value, _ = descend(objective, Penalty(0, 0.0, 0.0), points[start], curvature, _TOLERANCE, work)
        if value < lowest:
            best, lowest = start, value
    for j in range(n):
        objective.values[objective.free[j]] = natural(objective.links[j], points[best, j])
    return lowest


@entry
def gradient_at(objective: Objective, x: Floats, gradient: Floats) -> float:
    return cost(objective, x, gradient)


@entry
def condense(
    objective: Objective, x: Floats, learned: Ints, is_central: bool, gradient: Floats, curvature: Floats, path: Floats
) -> float:
    """Returns C, and fills in the derivatives of P in the coordinates `learned`.

    Each row of `path` gets the derivative of the whole point in one of those, as the own parameters follow it.
    """
    n, work = len(x), workspace(objective)
    value = cost(objective, x, work.gradient)
    if not math.isfinite(value):
        return value
    factor_hessian(objective, x, is_central, work)
    for j in learned:
        work.held[j] = True
    cholesky(work.model, work.floors, work.held, work.lower)
    for a in range(len(learned)):
        for j in range(n):
            path[a, j] = 0.0 if work.held[j] else -work.model[learned[a], j]
        solve(work.lower, path[a])
        path[a, learned[a]] = 1.0
        gradient[a] = dot(path[a], work.gradient)
        for b in range(len(learned)):
            curvature[a, b] = dot(path[a], work.model[learned[b]])
    return value


@entry
def sway(objective: Objective, x: Floats, axes: Floats, pulls: Floats, arms: Floats) -> None:
    """Fills in, by side and quantity, how far each quantity goes as the point moves within an ellipsoid.

    The rows of `axes` are the ellipsoid's half-axes. On each side, the row of `pulls` that leads furthest is added.
    """
    n = len(x)
    gradient, unused, step, moved = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for index in range(arms.shape[1]):
        centre, square_length = _natural_quantity(objective, index, x, gradient), 0.0
        for j in range(n):
            step[j] = 0.0
        for axis in axes:
            loading = dot(axis, gradient)
            square_length += loading * loading
            for j in range(n):
                step[j] += loading * axis[j]
        for side in range(2):
            sign, best = 2.0 * side - 1, 0
            for row in range(len(pulls)):
                if sign * dot(pulls[row], gradient) > sign * dot(pulls[best], gradient):
                    best = row
            for j in range(n):
                unbounded = x[j] + sign * step[j] / math.sqrt(square_length + 1e-300) + pulls[best, j]
                moved[j] = min(max(unbounded, objective.lower[j]), objective.upper[j])
            arms[side, index] = abs(_natural_quantity(objective, index, moved, unused) - centre)


@leaf
def _natural_quantity(objective: Objective, index: int, x: Floats, gradient: Floats) -> float:
    value = quantity(objective, index, x, gradient)
    return natural(objective.links[index], value) if index < len(x) else value
