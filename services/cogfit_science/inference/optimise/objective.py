"""The function that the search minimises: minus the log-likelihood and log prior, on the links' scales.

    C(x)    = -ln L(theta) - sum_j ln p_j(theta_j),     theta_j = g_j^-1(x_j)
    dC/dx_j = -(d ln L/d theta_j + d ln p_j/d theta_j) d theta_j/dx_j

    x        the free parameters, each on the scale of its link g_j (`numerics.links`)
    theta    their natural values
    L        the likelihood
    p_j      a parameter's prior (`numerics.prior_density`), which is flat under `ml`

C has no Jacobian, so its minimum is the mode of the posterior on the natural scales, whatever the links. The priors'
constants cannot move that minimum, so they are added only to the result.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import call, leaf
from cogfit_science.numerics.link_kernels import natural, natural_derivative
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.prior_kernels import log_prior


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
    """All the model's parameters. The free ones are overwritten at each evaluation."""
    d_values: Floats
    """A kernel writes its gradient here."""
    selector: Floats
    """The data of the derived quantities, whose first place is for the index of one."""


class Penalty(NamedTuple):
    """The term weight (q(x) - target)^2 / 2, with which a minimum of the cost lies on the profile of the quantity q.

    A quantity is a coordinate of `x` or, counting on from there, one of the model's derived quantities.
    """

    quantity: int
    target: float
    weight: float


def converted(convert: Callable[[Link, Floats], Floats], links: Ints, points: Floats) -> Floats:
    """Takes a point, or rows of points, to the links' scales or back."""
    points = points.copy()
    for link in set(links.tolist()) - {Link.IDENTITY}:
        points[..., links == link] = convert(Link(link), points[..., links == link])
    return points


def points_inside(objective: Objective, values: Floats) -> Floats:
    """Turns rows of all the parameters into points just inside the bounds, from which a descent can start."""
    margin = 1e-3 * np.minimum(objective.scales, objective.upper - objective.lower)
    points = converted(Link.linked, objective.links, values[:, objective.free])
    return np.ascontiguousarray(np.clip(points, objective.lower + margin, objective.upper - margin))


@leaf
def _through_links(objective: Objective, kernel: int, data: Floats, x: Floats, gradient: Floats) -> float:
    for j in range(len(x)):
        objective.values[objective.free[j]] = natural(objective.links[j], x[j])
    value = call(kernel, objective.values, data, objective.d_values)
    for j in range(len(x)):
        k = objective.free[j]
        gradient[j] = objective.d_values[k] * natural_derivative(objective.links[j], objective.values[k])
    return value


@leaf
def loglik(objective: Objective, x: Floats, gradient: Floats) -> float:
    return _through_links(objective, objective.loglik, objective.data, x, gradient)


@leaf
def quantity(objective: Objective, index: int, x: Floats, gradient: Floats) -> float:
    if index < len(x):
        for j in range(len(x)):
            gradient[j] = j == index
        return float(x[index])
    objective.selector[0] = index - len(x)
    return _through_links(objective, objective.derived, objective.selector, x, gradient)


@leaf
def cost(objective: Objective, x: Floats, gradient: Floats) -> float:
    """Returns C(x), which is infinite wherever the parameters are impossible."""
    total, gradient_sum = loglik(objective, x, gradient), 0.0
    for j in range(len(x)):
        value = objective.values[objective.free[j]]
        density, d_value, _ = log_prior(objective.priors[j], value)
        total += density
        gradient[j] = -gradient[j] - d_value * natural_derivative(objective.links[j], value)
        gradient_sum += gradient[j]
    return -total if math.isfinite(total + gradient_sum) else math.inf
