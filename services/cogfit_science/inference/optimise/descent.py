"""A quasi-Newton descent within bounds.

It minimises T(x) = C(x) + w r(x)^2 / 2, where C is the cost of `objective`, and r = q(x) - target is the residual of a
`Penalty` of weight w, which may be 0. Each iteration has three steps.

1. The step s minimises a quadratic model within the bounds, by holding each parameter at the first bound that it meets:

       m(s) = g's + s'M s / 2,      g = grad C + w r grad q,      M = B + w grad q grad q'

   B stands for the Hessian of C. The descent ends when the gain that is expected, -g's / 2, is under the tolerance.

2. The step's length a starts at 1, and shrinks by quadratic interpolation until Armijo's condition holds:

       T(x + a s) - T(x) <= 1e-4 a g's

3. B gets the BFGS update for the step s taken and the change y in grad C, with Powell's damping:

       B <- B + y y' / s'y - B s s'B / s'B s
       y <- t y + (1 - t) B s,  t = 0.8 s'B s / (s'B s - s'y),    first, if s'y < 0.2 s'B s

Source: Nocedal & Wright (2006), Numerical Optimization.

It is compiled because one evaluation of a small fit takes two microseconds, a small part of what
SciPy's optimisers spend on each step.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.optimise.objective import Objective, Penalty, cost, quantity
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import internal, leaf
from cogfit_science.numerics.linear_algebra import cholesky, copy, dot, solve

_MOST_STEPS = 200
_MOST_BACKTRACKS = 30
_DIFFERENCE = 1e-5


class Workspace(NamedTuple):
    gradient: Floats
    """grad C."""
    total_gradient: Floats
    """g."""
    quantity_gradient: Floats
    """grad q."""
    step: Floats
    candidate: Floats
    candidate_gradient: Floats
    scratch: Floats
    held: Floats
    """1 for each parameter that is held on a bound."""
    floors: Floats
    """The least curvature that each parameter is taken to have."""
    model: Floats
    """M."""
    lower: Floats
    """Cholesky's factor of M."""


@internal
def workspace(objective: Objective) -> Workspace:
    n = len(objective.free)
    v, m = np.zeros((9, n)), np.zeros((2, n, n))
    work = Workspace(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], m[0], m[1])
    for j in range(n):
        work.floors[j] = 1e-6 / (objective.scales[j] * objective.scales[j])
    return work


@leaf
def _nudge(objective: Objective, x: Floats, j: int, side: float, work: Workspace, gradient: Floats) -> float:
    """Takes the gradient a little to one side of x in parameter j, and returns how far. At a barrier it stays at x."""
    copy(x, work.candidate)
    moved = x[j] + side * _DIFFERENCE * objective.scales[j]
    work.candidate[j] = min(max(moved, objective.lower[j]), objective.upper[j])
    if math.isfinite(cost(objective, work.candidate, gradient)):
        return float(abs(work.candidate[j] - x[j]))
    cost(objective, x, gradient)
    return 0.0


@leaf
def factor_hessian(objective: Objective, x: Floats, is_central: bool, work: Workspace) -> bool:
    """Sets the workspace's `model`, `held` and `lower` from the Hessian at x, and returns whether that is definite.

    It takes differences of the analytic gradient, which are forward ones unless `is_central`.
    """
    n, ahead, behind, hessian = len(x), work.candidate_gradient, work.scratch, work.model
    is_behind_at_x = False
    for j in range(n):
        width = _nudge(objective, x, j, 1.0, work, ahead)
        if is_central or width == 0:
            width, is_behind_at_x = width + _nudge(objective, x, j, -1.0, work, behind), False
        elif not is_behind_at_x:
            cost(objective, x, behind)
            is_behind_at_x = True
        for i in range(n):
            hessian[i, j] = (ahead[i] - behind[i]) / width if width > 0 else 0.0
    for j in range(n):
        work.held[j] = x[j] <= objective.lower[j] or x[j] >= objective.upper[j]
        for i in range(j):
            hessian[i, j] = hessian[j, i] = (hessian[i, j] + hessian[j, i]) / 2
    return cholesky(hessian, work.floors, work.held, work.lower)


@leaf
def measure_curvature(objective: Objective, x: Floats, work: Workspace, curvature: Floats) -> None:
    """Sets B to the Hessian, made positive definite, with the parameters that are on a bound uncoupled.

    B only guides the steps, so forward differences will do, at half the cost.
    """
    factor_hessian(objective, x, False, work)
    for i in range(len(x)):
        for j in range(i + 1):
            curvature[i, j] = curvature[j, i] = dot(work.lower[i, : j + 1], work.lower[j, : j + 1])
        if work.held[i]:
            curvature[i, i] = max(abs(work.model[i, i]), work.floors[i])


@leaf
def _newton_step(objective: Objective, x: Floats, work: Workspace) -> None:
    """Walks down the quadratic model, holding each parameter at the first bound that it meets."""
    n, step, move = len(x), work.step, work.scratch
    for j in range(n):
        step[j] = 0.0
        d_x = work.total_gradient[j]
        work.held[j] = (x[j] <= objective.lower[j] and d_x > 0) or (x[j] >= objective.upper[j] and d_x < 0)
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
def _update_bfgs(work: Workspace, curvature: Floats) -> None:
    n, step, change, predicted_change = len(work.step), work.step, work.total_gradient, work.scratch
    for j in range(n):
        change[j] = work.candidate_gradient[j] - work.gradient[j]
        predicted_change[j] = dot(curvature[j], step)
    predicted, observed = dot(step, predicted_change), dot(step, change)
    if not predicted > 1e-300:
        return
    if observed < 0.2 * predicted:
        share = 0.8 * predicted / (predicted - observed)
        for j in range(n):
            change[j] = share * change[j] + (1 - share) * predicted_change[j]
        observed = 0.2 * predicted
    for i in range(n):
        gain, loss = change[i] / observed, predicted_change[i] / predicted
        for j in range(n):
            curvature[i, j] += gain * change[j] - loss * predicted_change[j]


@leaf
def _residual(objective: Objective, penalty: Penalty, x: Floats, gradient: Floats) -> float:
    return quantity(objective, penalty.quantity, x, gradient) - penalty.target if penalty.weight > 0 else 0.0


@leaf
def descend(
    objective: Objective, penalty: Penalty, x: Floats, curvature: Floats, tolerance: float, work: Workspace
) -> tuple[float, bool]:
    """Moves `x` down the cost plus the penalty, updating the cost's `curvature` on the way.

    Returns the cost alone, and whether the gain still expected fell below `tolerance`.
    """
    n, weight, d_quantity = len(x), penalty.weight, work.quantity_gradient
    value = cost(objective, x, work.gradient)
    if not math.isfinite(value):
        return value, False
    residual = _residual(objective, penalty, x, d_quantity)
    for _ in range(_MOST_STEPS):
        for i in range(n):
            work.total_gradient[i] = work.gradient[i] + weight * residual * d_quantity[i]
            for j in range(n):
                work.model[i, j] = curvature[i, j] + weight * d_quantity[i] * d_quantity[j]
        _newton_step(objective, x, work)
        d_length = dot(work.total_gradient, work.step)
        if -d_length < 2 * tolerance:
            return value, True

        total, length = value + weight * residual * residual / 2, 1.0
        for _ in range(_MOST_BACKTRACKS):
            for j in range(n):
                moved, snap = x[j] + length * work.step[j], 1e-13 * objective.scales[j]
                moved = objective.upper[j] if moved > objective.upper[j] - snap else moved
                work.candidate[j] = objective.lower[j] if moved < objective.lower[j] + snap else moved
            candidate_value = cost(objective, work.candidate, work.candidate_gradient)
            residual = _residual(objective, penalty, work.candidate, d_quantity)
            rise = candidate_value + weight * residual * residual / 2 - total
            if rise <= 1e-4 * length * d_length:
                break
            length *= max(0.2, min(0.5, -d_length * length / (2 * (rise - d_length * length))))
        else:
            return value, False

        for j in range(n):
            work.step[j] = work.candidate[j] - x[j]
        _update_bfgs(work, curvature)
        copy(work.candidate, x)
        copy(work.candidate_gradient, work.gradient)
        value = candidate_value
    return value, False
