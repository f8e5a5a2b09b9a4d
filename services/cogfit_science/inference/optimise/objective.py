"""The function that the search minimises: minus the log-likelihood and log prior, on the links' scales."""

import math
from typing import NamedTuple

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import call, leaf
from cogfit_science.numerics.link_kernels import natural, natural_derivative


class Objective(NamedTuple):
    """A point `x` holds the free parameters, and so does each array from `free` to `priors`."""

    loglik: int
    derived: int
    data: Floats
    free: Ints
    links: Ints
    lower: Floats
    upper: Floats
    scales: Floats
    priors: Floats
    values: Floats
    """All the model's parameters; the free ones are overwritten at each evaluation."""
    slopes: Floats
    """Scratch for a kernel's gradient."""
    selector: Floats
    """The data of the derived quantities, whose first place is for the index of one."""


class Pull(NamedTuple):
    """A spring that draws one quantity to a target, so that a minimum lies on that quantity's profile.

    A quantity is a coordinate of `x` or, counting on from there, one of the model's derived quantities.
    """

    quantity: int
    target: float
    stiffness: float


@leaf
def _through(objective: Objective, kernel: int, data: Floats, x: Floats, gradient: Floats) -> float:
    for j in range(len(x)):
        objective.values[objective.free[j]] = natural(objective.links[j], x[j])
    value = call(kernel, objective.values, data, objective.slopes)
    for j in range(len(x)):
        k = objective.free[j]
        gradient[j] = objective.slopes[k] * natural_derivative(objective.links[j], objective.values[k])
    return value


@leaf
def loglik(objective: Objective, x: Floats, gradient: Floats) -> float:
    return _through(objective, objective.loglik, objective.data, x, gradient)


@leaf
def quantity(objective: Objective, index: int, x: Floats, gradient: Floats) -> float:
    if index < len(x):
        for j in range(len(x)):
            gradient[j] = j == index
        return float(x[index])
    objective.selector[0] = index - len(x)
    return _through(objective, objective.derived, objective.selector, x, gradient)


@leaf
def log_prior(objective: Objective, j: int, x: float) -> tuple[float, float, float]:
    """A free parameter's log prior at its natural value, and the first two derivatives."""
    c = objective.priors[j]
    value, slope, curvature = (c[0] + c[1] * x) * x, c[0] + 2 * c[1] * x, 2 * c[1]
    if c[2] != 0 or c[3] != 0:
        if x <= 1e-100:
            return -math.inf, 0.0, 0.0
        log_x = math.log(x)
        by_log = c[2] + 2 * c[3] * log_x
        value += (c[2] + c[3] * log_x) * log_x
        slope += by_log / x
        curvature += (2 * c[3] - by_log) / (x * x)
    if c[4] != 0:
        value += c[4] * math.log(1 - x)
        slope -= c[4] / (1 - x)
        curvature -= c[4] / ((1 - x) * (1 - x))
    return value, slope, curvature


@leaf
def cost(objective: Objective, x: Floats, gradient: Floats) -> float:
    """Infinite wherever the parameters are impossible."""
    total, check = loglik(objective, x, gradient), 0.0
    for j in range(len(x)):
        value = objective.values[objective.free[j]]
        density, slope, _ = log_prior(objective, j, value)
        total += density
        gradient[j] = -gradient[j] - slope * natural_derivative(objective.links[j], value)
        check += gradient[j]
    return -total if math.isfinite(total + check) else math.inf
