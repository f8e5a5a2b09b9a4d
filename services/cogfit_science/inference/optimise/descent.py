"""A quasi-Newton descent within bounds.

It is compiled because one evaluation of a small fit takes two microseconds, a small part of what
SciPy's optimisers spend on each step.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.optimise.objective import Objective, Pull, cost, quantity
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import internal, leaf
from cogfit_science.numerics.linear_algebra import cholesky, copy, dot, solve

_MOST_STEPS = 200
_MOST_BACKTRACKS = 30
_DIFFERENCE = 1e-5


class Workspace(NamedTuple):
    gradient: Floats
    total_gradient: Floats
    direction: Floats
    step: Floats
    trial: Floats
    trial_gradient: Floats
    spare: Floats
    held: Floats
    floors: Floats
    model: Floats
    lower: Floats


@internal
def workspace(objective: Objective) -> Workspace:
    n = len(objective.free)
    v, m = np.zeros((9, n)), np.zeros((2, n, n))
    for j in range(n):
        v[8, j] = 1e-6 / (objective.scales[j] * objective.scales[j])
    return Workspace(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], m[0], m[1])


@leaf
def hessian(objective: Objective, x: Floats, work: Workspace, result: Floats) -> None:
    """By differences of the analytic gradient: central ones, except beside a bound or a cliff."""
    n = len(x)
    for j in range(n):
        width = 0.0
        for side, gradient in ((1.0, work.trial_gradient), (-1.0, work.spare)):
            copy(x, work.trial)
            moved = x[j] + side * _DIFFERENCE * objective.scales[j]
            work.trial[j] = min(max(moved, objective.lower[j]), objective.upper[j])
            if math.isfinite(cost(objective, work.trial, gradient)):
                width += abs(work.trial[j] - x[j])
            else:
                cost(objective, x, gradient)
        for i in range(n):
            result[i, j] = (work.trial_gradient[i] - work.spare[i]) / width if width > 0 else 0.0
    for j in range(n):
        for i in range(j):
            result[i, j] = result[j, i] = (result[i, j] + result[j, i]) / 2


@leaf
def hold_bounds(objective: Objective, x: Floats, work: Workspace) -> None:
    for j in range(len(x)):
        work.held[j] = x[j] <= objective.lower[j] or x[j] >= objective.upper[j]


@leaf
def measure_curvature(objective: Objective, x: Floats, work: Workspace, curvature: Floats) -> None:
    """The Hessian, made positive definite, with the parameters that are on a bound uncoupled."""
    hessian(objective, x, work, work.model)
    hold_bounds(objective, x, work)
    cholesky(work.model, work.floors, work.held, work.lower)
    for i in range(len(x)):
        for j in range(i + 1):
            curvature[i, j] = curvature[j, i] = dot(work.lower[i, : j + 1], work.lower[j, : j + 1])
        if work.held[i]:
            curvature[i, i] = max(abs(work.model[i, i]), work.floors[i])


@leaf
def _newton_step(objective: Objective, x: Floats, work: Workspace) -> None:
    """Walk down the quadratic model, holding each parameter at the first bound that it meets."""
    n, step, move = len(x), work.step, work.spare
    for j in range(n):
        step[j] = 0.0
        slope = work.total_gradient[j]
        work.held[j] = (x[j] <= objective.lower[j] and slope > 0) or (x[j] >= objective.upper[j] and slope < 0)
    for _ in range(n):
        cholesky(work.model, work.floors, work.held, work.lower)
        for j in range(n):
            move[j] = 0.0 if work.held[j] else -work.total_gradient[j] - dot(work.model[j], step)
        solve(work.lower, move)
        share, blocked = 1.0, -1
        for j in range(n):
            # A step is also held to two of the parameter's scale, where the model may still be trusted.
            if move[j] > 0:
                room = min(objective.upper[j] - x[j], 2 * objective.scales[j]) - step[j]
            else:
                room = max(objective.lower[j] - x[j], -2 * objective.scales[j]) - step[j]
            if move[j] != 0 and room / move[j] < share:
                share, blocked = max(room / move[j], 0.0), j
        for j in range(n):
            step[j] += share * move[j]
        if blocked < 0:
            return
        work.held[blocked] = True


@leaf
def _update(work: Workspace, curvature: Floats) -> None:
    """BFGS for the step just taken, with Powell's damping to keep the curvature positive."""
    n, step, change, pushed = len(work.step), work.step, work.total_gradient, work.spare
    for j in range(n):
        change[j] = work.trial_gradient[j] - work.gradient[j]
        pushed[j] = dot(curvature[j], step)
    expected, found = dot(step, pushed), dot(step, change)
    if not expected > 1e-300:
        return
    if found < 0.2 * expected:
        share = 0.8 * expected / (expected - found)
        for j in range(n):
            change[j] = share * change[j] + (1 - share) * pushed[j]
        found = 0.2 * expected
    for i in range(n):
        gain, loss = change[i] / found, pushed[i] / expected
        for j in range(n):
            curvature[i, j] += gain * change[j] - loss * pushed[j]


@leaf
def _stretch(objective: Objective, pull: Pull, x: Floats, direction: Floats) -> float:
    return quantity(objective, pull.quantity, x, direction) - pull.target if pull.stiffness > 0 else 0.0


@leaf
def descend(
    objective: Objective, pull: Pull, x: Floats, curvature: Floats, tolerance: float, work: Workspace
) -> tuple[float, bool]:
    """Move `x` down the cost plus the spring, updating the cost's `curvature` on the way.

    Returns the cost alone, and whether the gain still expected fell below `tolerance`.
    """
    n, stiffness = len(x), pull.stiffness
    value = cost(objective, x, work.gradient)
    if not math.isfinite(value):
        return value, False
    stretch = _stretch(objective, pull, x, work.direction)
    for _ in range(_MOST_STEPS):
        for i in range(n):
            work.total_gradient[i] = work.gradient[i] + stiffness * stretch * work.direction[i]
            for j in range(n):
                work.model[i, j] = curvature[i, j] + stiffness * work.direction[i] * work.direction[j]
        _newton_step(objective, x, work)
        slope = dot(work.total_gradient, work.step)
        if -slope < 2 * tolerance:
            return value, True

        total, length = value + stiffness * stretch * stretch / 2, 1.0
        for _ in range(_MOST_BACKTRACKS):
            for j in range(n):
                moved, snap = x[j] + length * work.step[j], 1e-13 * objective.scales[j]
                moved = objective.upper[j] if moved > objective.upper[j] - snap else moved
                work.trial[j] = objective.lower[j] if moved < objective.lower[j] + snap else moved
            trial_value = cost(objective, work.trial, work.trial_gradient)
            stretch = _stretch(objective, pull, work.trial, work.direction)
            rise = trial_value + stiffness * stretch * stretch / 2 - total
            if rise <= 1e-4 * length * slope:
                break
            length *= max(0.2, min(0.5, -slope * length / (2 * (rise - slope * length))))
        else:
            return value, False

        for j in range(n):
            work.step[j] = work.trial[j] - x[j]
        _update(work, curvature)
        copy(work.trial, x)
        copy(work.trial_gradient, work.gradient)
        value = trial_value
    return value, False
