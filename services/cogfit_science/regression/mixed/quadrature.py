"""A binomial or gamma likelihood, integrated over each participant's intercept by adaptive Gauss-Hermite quadrature."""

import math

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import entry, inline, leaf, reduction, select
from cogfit_science.numerics.special import exp, log

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(25)
_LOG_WEIGHTS = np.log(_WEIGHTS) + _NODES**2 / 2 - math.log(2 * math.pi) / 2
_NEGLIGIBLE = 1e-18


@inline
def _cell(eta: float, count: float, total: float, shape: float) -> tuple[float, float, float]:
    """Its log-likelihood but for a constant, the slope, and minus the curvature. A binomial has the shape 0."""
    if shape:
        ratio = total * exp(select(eta > -300, -eta, 300.0))
        return -shape * (count * eta + ratio), shape * (ratio - count), shape * ratio
    small = exp(-abs(eta))
    share = 1 / (1 + small)
    value = total * eta - count * (select(eta > 0, eta, 0.0) + log(1 + small))
    return value, total - count * share * select(eta > 0, 1.0, small), count * small * share * share


@reduction
def _person(fixed: Floats, counts: Floats, totals: Floats, shift: float, shape: float) -> tuple[float, float, float]:
    value, slope, curvature = 0.0, 0.0, 0.0
    for i in range(len(fixed)):
        own = _cell(fixed[i] + shift, counts[i], totals[i], shape)
        value, slope, curvature = value + own[0], slope + own[1], curvature + own[2]
    return value, slope, curvature


@leaf
def _mode(fixed: Floats, counts: Floats, totals: Floats, sd: float, shape: float) -> tuple[float, float]:
    """Of the intercept, in SDs; and its precision."""
    mode, precision = 0.0, 1.0
    for _ in range(200):
        _, slope, curvature = _person(fixed, counts, totals, sd * mode, shape)
        precision = 1 + sd * sd * curvature
        step = (sd * slope - mode) / precision
        mode += step / max(abs(sd * step), 1.0)
        if abs(step) < 1e-9:
            break
    return mode, precision


@leaf
def _pull(fixed: Floats, counts: Floats, totals: Floats, shift: float, shape: float, by: float, pulls: Floats) -> None:
    for i in range(len(fixed)):
        pulls[i] += by * _cell(fixed[i] + shift, counts[i], totals[i], shape)[1]


@entry
def integrate(
    fixed: Floats, counts: Floats, totals: Floats, ends: Ints, sd: float, shape: float, pulls: Floats
) -> tuple[float, float, float]:
    """The log-likelihood, and its slopes in the SD and the log shape. `pulls` gains those in each cell's `fixed`.

    `ends` are those of each participant's cells, after a 0.
    """
    loglik, by_sd, by_shape, nodes = 0.0, 0.0, 0.0, np.empty((4, len(_NODES)))
    places, values, slopes, logs = nodes[0], nodes[1], nodes[2], nodes[3]
    for person in range(len(ends) - 1):
        own = slice(ends[person], ends[person + 1])
        mode, precision = _mode(fixed[own], counts[own], totals[own], sd, shape)
        highest, whole = -math.inf, 0.0
        for k in range(len(_NODES)):
            places[k] = mode + _NODES[k] / math.sqrt(precision)
            values[k], slopes[k], _ = _person(fixed[own], counts[own], totals[own], sd * places[k], shape)
            logs[k] = values[k] - places[k] * places[k] / 2 + _LOG_WEIGHTS[k]
            highest = max(highest, logs[k])
        for k in range(len(_NODES)):
            whole += exp(logs[k] - highest)
        loglik += highest + math.log(whole) - math.log(precision) / 2
        for k in range(len(_NODES)):
            weight = exp(logs[k] - highest) / whole
            by_sd, by_shape = by_sd + weight * slopes[k] * places[k], by_shape + weight * values[k]
            if weight > _NEGLIGIBLE:
                _pull(fixed[own], counts[own], totals[own], sd * places[k], shape, weight, pulls[own])
    return loglik, by_sd, by_shape
