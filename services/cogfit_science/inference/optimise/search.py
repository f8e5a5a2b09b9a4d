"""The best of several descents, and what the posterior's shape there says about each quantity.

With H the Hessian of the cost at the peak, less the parameters that are on a bound, the delta method gives

    var q = grad q' H^-1 grad q

for a quantity q. The share of a parameter's precision that its prior p gives is -var(theta) d^2 ln p / d theta^2. At a
peak the gradient is 0, so on the natural scales the Hessian has

    ln det H_theta = ln det H - 2 sum_j ln(d theta_j / dx_j)

which is the determinant in Laplace's approximation to the evidence (Kass & Raftery, 1995, Bayes factors).
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.optimise.descent import Workspace, descend, factor_hessian, measure_curvature, workspace
from cogfit_science.inference.optimise.objective import Objective, Penalty, loglik, quantity
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import entry, leaf
from cogfit_science.numerics.linear_algebra import copy, dot, log_determinant, solve
from cogfit_science.numerics.link_kernels import natural, natural_derivative
from cogfit_science.numerics.prior_kernels import log_prior

_ROUGH, _FINE = 1e-4, 1e-9
_SETTLED = 1e-5


class Peak(NamedTuple):
    estimates: Floats
    """These and the standard `errors` are of the free parameters, and then the derived quantities."""
    errors: Floats
    prior_shares: Floats
    """The share of each free parameter's precision that its prior gives."""
    losses: Floats
    """The log-likelihood lost by moving each free parameter, alone, to its lower and to its upper bound."""
    loglik: float
    log_prior: float
    """This lacks the priors' constants."""
    log_det_curvature: float


@leaf
def _polish(objective: Objective, x: Floats, value: float, curvature: Floats, work: Workspace) -> tuple[float, bool]:
    """Descends until a freshly measured curvature finds no gain: a learned one can stall in a flat valley."""
    for _ in range(8):
        measure_curvature(objective, x, work, curvature)
        before = value
        value, finished = descend(objective, Penalty(0, 0.0, 0.0), x, curvature, _FINE, work)
        if before - value < _SETTLED:
            return value, finished or before - value < _FINE
    return value, False


@entry
def search(objective: Objective, points: Floats, costs: Floats) -> tuple[int, bool]:
    """Moves each row of `points` to a peak, and fills in its cost. Returns the best one and whether it converged."""
    n = points.shape[1]
    work, curvature, best = workspace(objective), np.empty((n, n)), 0
    for start in range(len(points)):
        measure_curvature(objective, points[start], work, curvature)
        costs[start], _ = descend(objective, Penalty(0, 0.0, 0.0), points[start], curvature, _ROUGH, work)
        if costs[start] < costs[best]:
            best = start
    costs[best], converged = _polish(objective, points[best], costs[best], curvature, work)
    return best, converged


def peak_at(objective: Objective, x: Floats, quantities: int) -> Peak:
    arrays = np.empty(quantities), np.empty(quantities), np.empty(len(x)), np.empty((len(x), 2))
    return Peak(*arrays, *describe(objective, x, *arrays))


@entry
def describe(
    objective: Objective, x: Floats, estimates: Floats, errors: Floats, prior_shares: Floats, losses: Floats
) -> tuple[float, float, float]:
    """Fills in the arrays of the `Peak` at `x`, and returns its other fields."""
    n, work = len(x), workspace(objective)
    definite = factor_hessian(objective, x, True, work)
    total_prior, log_det = 0.0, 2 * log_determinant(work.lower) if definite else math.nan
    for index in range(len(estimates)):
        estimates[index] = quantity(objective, index, x, work.quantity_gradient)
        for j in range(n):
            work.scratch[j] = 0.0 if work.held[j] else work.quantity_gradient[j]
        copy(work.scratch, work.step)
        solve(work.lower, work.step)
        variance = dot(work.scratch, work.step)
        if index < n:
            estimates[index] = natural(objective.links[index], x[index])
            d_natural = natural_derivative(objective.links[index], estimates[index])
            density, _, second_derivative = log_prior(objective.priors[index], estimates[index])
            variance *= d_natural**2
            prior_shares[index] = -variance * second_derivative
            total_prior += density
            log_det -= math.nan if work.held[index] else 2 * math.log(d_natural)
        errors[index] = math.sqrt(variance) if definite and variance > 0 else math.nan

    at_peak = loglik(objective, x, work.gradient)
    for j in range(n):
        copy(x, work.candidate)
        for side, bounds in enumerate((objective.lower, objective.upper)):
            work.candidate[j] = bounds[j]
            losses[j, side] = at_peak - loglik(objective, work.candidate, work.gradient)
    return at_peak, total_prior, log_det


@entry
def evaluate(objective: Objective, index: int, x: Floats) -> float:
    return quantity(objective, index, x, np.empty(len(x)))
