"""A binomial or gamma likelihood, integrated over each participant's intercept by adaptive Gauss-Hermite quadrature.

A cell is m rows (`counts`) with one linear predictor eta = fixed + sd z, whose outcomes sum to t (`totals`). But for
terms without eta, its log-likelihood l and the derivatives in eta are

                     l                             l'                      -l''
    binomial         t eta - m ln(1 + exp(eta))    t - m P                 m P (1 - P),  P = 1 / (1 + exp(-eta))
    gamma, shape k   -k (m eta + t exp(-eta))      k (t exp(-eta) - m)     k t exp(-eta)

With h(z) the sum of l over a participant's cells, and φ the standard normal density, their likelihood is
L = ∫ exp(h(z)) φ(z) dz. Newton's method finds the integrand's mode z0, where its precision is c = 1 - sd² Σ l''. The 25
nodes x_q and weights w_q for the weight function exp(-x² / 2) are centred and scaled there:

    z_q = z0 + x_q / √c
    L ≈ Σ_q a_q / √c,    a_q = w_q exp(x_q² / 2) exp(h(z_q)) φ(z_q)

The derivatives of ln L are means over the posterior of z, in which node q has the weight a_q / Σ a:

    in a cell's fixed: mean of l'        in sd: mean of z Σ l'        in ln k: mean of h

Source: Liu & Pierce (1994), Biometrika 81, 624-629.
"""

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
    """Return a cell's l, l' and -l''. The shape 0 stands for a binomial."""
    if shape:
        ratio = total * exp(select(eta > -300, -eta, 300.0))
        return -shape * (count * eta + ratio), shape * (ratio - count), shape * ratio
    small = exp(-abs(eta))
    share = 1 / (1 + small)
    value = total * eta - count * (select(eta > 0, eta, 0.0) + log(1 + small))
    return value, total - count * share * select(eta > 0, 1.0, small), count * small * share * share


@reduction
def _person(fixed: Floats, counts: Floats, totals: Floats, shift: float, shape: float) -> tuple[float, float, float]:
    """Return the sums of l, l' and -l'' over one participant's cells, whose intercept is `shift`."""
    value, d_eta, curvature = 0.0, 0.0, 0.0
    for i in range(len(fixed)):
        cell_value, cell_d_eta, cell_curvature = _cell(fixed[i] + shift, counts[i], totals[i], shape)
        value, d_eta, curvature = value + cell_value, d_eta + cell_d_eta, curvature + cell_curvature
    return value, d_eta, curvature


@leaf
def _mode(fixed: Floats, counts: Floats, totals: Floats, sd: float, shape: float) -> tuple[float, float]:
    """Return the mode z0 and the precision c. No step moves eta by more than 1."""
    mode, precision = 0.0, 1.0
    for _ in range(200):
        _, d_eta, curvature = _person(fixed, counts, totals, sd * mode, shape)
        precision = 1 + sd * sd * curvature
        step = (sd * d_eta - mode) / precision
        mode += step / max(abs(sd * step), 1.0)
        if abs(step) < 1e-9:
            break
    return mode, precision


@leaf
def _add_derivatives(
    fixed: Floats, counts: Floats, totals: Floats, shift: float, shape: float, weight: float, d_fixed: Floats
) -> None:
    for i in range(len(fixed)):
        _, d_eta, _ = _cell(fixed[i] + shift, counts[i], totals[i], shape)
        d_fixed[i] += weight * d_eta


@entry
def integrate(
    fixed: Floats, counts: Floats, totals: Floats, ends: Ints, sd: float, shape: float, d_fixed: Floats
) -> tuple[float, float, float]:
    """Return the log-likelihood and its derivatives in sd and in ln k, and add those in `fixed` to `d_fixed`.

    Participant i has the cells from `ends[i]` up to `ends[i + 1]`.
    """
    loglik, d_sd, d_log_shape, nodes = 0.0, 0.0, 0.0, np.empty((4, len(_NODES)))
    z, values, d_etas, log_terms = nodes[0], nodes[1], nodes[2], nodes[3]
    for person in range(len(ends) - 1):
        cells = slice(ends[person], ends[person + 1])
        mode, precision = _mode(fixed[cells], counts[cells], totals[cells], sd, shape)
        highest, whole = -math.inf, 0.0
        for k in range(len(_NODES)):
            z[k] = mode + _NODES[k] / math.sqrt(precision)
            values[k], d_etas[k], _ = _person(fixed[cells], counts[cells], totals[cells], sd * z[k], shape)
            log_terms[k] = values[k] - z[k] * z[k] / 2 + _LOG_WEIGHTS[k]
            highest = max(highest, log_terms[k])
        for k in range(len(_NODES)):
            whole += exp(log_terms[k] - highest)
        loglik += highest + math.log(whole) - math.log(precision) / 2
        for k in range(len(_NODES)):
            weight = exp(log_terms[k] - highest) / whole
            d_sd, d_log_shape = d_sd + weight * d_etas[k] * z[k], d_log_shape + weight * values[k]
            if weight > _NEGLIGIBLE:
                _add_derivatives(fixed[cells], counts[cells], totals[cells], sd * z[k], shape, weight, d_fixed[cells])
    return loglik, d_sd, d_log_shape
