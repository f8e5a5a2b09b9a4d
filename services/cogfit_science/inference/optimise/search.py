"""The best of several descents, and what the likelihood's shape there says about each quantity."""

import math

import numpy as np

from cogfit_science.inference.optimise.descent import (
    Workspace,
    descend,
    hessian,
    hold_bounds,
    measure_curvature,
    workspace,
)
from cogfit_science.inference.optimise.objective import Objective, Pull, log_prior, loglik, quantity
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import entry, leaf
from cogfit_science.numerics.linear_algebra import cholesky, copy, dot, solve
from cogfit_science.numerics.link_kernels import natural, natural_derivative

_ROUGH, _FINE = 1e-4, 1e-9
_SETTLED = 1e-5


@leaf
def _settle(objective: Objective, x: Floats, value: float, curvature: Floats, work: Workspace) -> tuple[float, bool]:
    """Descend until a freshly measured curvature finds no gain: a learned one can stall in a flat valley."""
    for _ in range(8):
        measure_curvature(objective, x, work, curvature)
        before = value
        value, finished = descend(objective, Pull(0, 0.0, 0.0), x, curvature, _FINE, work)
        if before - value < _SETTLED:
            return value, finished or before - value < _FINE
    return value, False


@entry
def search(objective: Objective, points: Floats, costs: Floats) -> tuple[int, bool]:
    """Move each row of `points` to a peak, with its cost. Returns the best one and whether it converged."""
    n = points.shape[1]
    work, curvature, best = workspace(objective), np.empty((n, n)), 0
    for start in range(len(points)):
        measure_curvature(objective, points[start], work, curvature)
        costs[start], _ = descend(objective, Pull(0, 0.0, 0.0), points[start], curvature, _ROUGH, work)
        if costs[start] < costs[best]:
            best = start
    costs[best], converged = _settle(objective, points[best], costs[best], curvature, work)
    return best, converged


@entry
def describe(
    objective: Objective, x: Floats, estimates: Floats, errors: Floats, prior_shares: Floats, losses: Floats
) -> float:
    """Fill in the arrays for the peak at `x`, and return its log-likelihood.

    `estimates` and standard `errors` are of the free parameters, then the derived quantities.
    `prior_shares` is the share of each free parameter's precision that its own prior gives, and
    `losses` is the log-likelihood lost by moving it, alone, to its lower and to its upper bound.
    """
    n, work = len(x), workspace(objective)
    hessian(objective, x, work, work.model)
    hold_bounds(objective, x, work)
    definite = cholesky(work.model, work.floors, work.held, work.lower)
    for index in range(len(estimates)):
        estimates[index] = quantity(objective, index, x, work.direction)
        for j in range(n):
            work.spare[j] = 0.0 if work.held[j] else work.direction[j]
        copy(work.spare, work.step)
        solve(work.lower, work.step)
        variance = dot(work.spare, work.step)
        if index < n:
            estimates[index] = natural(objective.links[index], x[index])
            variance *= natural_derivative(objective.links[index], estimates[index]) ** 2
            prior_shares[index] = -variance * log_prior(objective, index, estimates[index])[2]
        errors[index] = math.sqrt(variance) if definite and variance > 0 else math.nan

    peak = loglik(objective, x, work.gradient)
    for j in range(n):
        copy(x, work.trial)
        for side, bounds in enumerate((objective.lower, objective.upper)):
            work.trial[j] = bounds[j]
            losses[j, side] = peak - loglik(objective, work.trial, work.gradient)
    return peak


@entry
def evaluate(objective: Objective, index: int, x: Floats) -> float:
    return quantity(objective, index, x, np.empty(len(x)))
