"""The equations of `observation`, compiled, with their derivatives.

For a process's density or survivor p, and the contaminants' c, the mixture is L = (1 - lapse) p + lapse c. Then

    d ln L / d lapse = (c - p) / L
    d ln L / d theta = w d ln p / d theta,  for any of the process's parameters, where w = (1 - lapse) p / L.

The weight w is the chance that the process produced the trial. For a factor K^n, where K is a sum of signed
mixtures, the same holds for each term, with 1 / L replaced by n sign / K.
"""

import math

import numpy as np

from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.observation import SHORTEST_DECISION
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, reduction, select
from cogfit_science.numerics.special import LN2, SMALLEST_EXPONENT, exp, log, split

# The rows in which a block of trials is observed. The process's function is VALUE e^EXPONENT until `exponentiate`
# leaves all of it in VALUE. LAPSE and ONSET hold those parameters, if they differ by trial.
EXPONENT, VALUE, WEIGHT, D_LAPSE, LAPSE, ONSET, ROWS = range(0, 7 * BLOCK, BLOCK)
_LEAST_KEPT = 1e-9  # Below this, the rounding in 1 - S could lend a fit a likelihood that it has not earned.


@inline
def mixture(modelled: float, contaminant: float, lapse: float) -> float:
    return (1 - lapse) * modelled + lapse * contaminant


@inline
def mixture_derivatives(modelled: float, contaminant: float, lapse: float, per_mixture: float) -> tuple[float, float]:
    """Returns the process's weight and the derivative in the lapse rate, given 1 / L."""
    return (1 - lapse) * modelled * per_mixture, (contaminant - modelled) * per_mixture


@inline
def ramp(decision_time: float, lapse: float) -> tuple[float, float]:
    """Returns the factor that passes the shortest decisions to the contaminants, and its log's derivative in ln t."""
    s = select((lapse > 0) & (decision_time < SHORTEST_DECISION), decision_time * (1 / SHORTEST_DECISION), 1.0)
    return s * s * (3 - 2 * s), 6 * (1 - s) / (3 - 2 * s)


@inline
def lapse_at(rows: Floats, lapse: float, i: int) -> float:
    """A negative `lapse` says that each trial has its own, in the rows."""
    return select(lapse < 0, rows[LAPSE + i], lapse)


@inline
def _underflow(rows: Floats, lapse: float, i: int) -> float:
    """Returns what `exp` cut off a log-likelihood, which matters only when no contaminant can make up for it."""
    exponent = rows[EXPONENT + i]
    return select((lapse == 0) & (exponent < SMALLEST_EXPONENT), exponent - SMALLEST_EXPONENT, 0.0)


@inline
def exponentiate(rows: Floats, size: int) -> None:
    for i in range(size):
        rows[VALUE + i] *= exp(rows[EXPONENT + i])


@reduction
def mix(rows: Floats, contaminants: Floats, count: int, lapse: float) -> tuple[float, float]:
    """Fills in the weights, and returns the log-likelihood of the first `count` trials and its derivative in lapse."""
    mantissas, powers, underflow, impossible, d_lapse = 1.0, np.int64(0), 0.0, 0.0, 0.0
    for i in range(len(contaminants)):
        is_trial, modelled, share = i < count, rows[VALUE + i], lapse_at(rows, lapse, i)
        likelihood = select(is_trial, mixture(modelled, contaminants[i], share), 1.0)
        per_likelihood = select(is_trial & (likelihood > 0), 1 / likelihood, 0.0)
        mantissa, power = split(likelihood)  # one logarithm then serves the whole block
        mantissas *= mantissa
        powers += power
        underflow += select(is_trial, _underflow(rows, lapse, i), 0.0)
        impossible += select(likelihood > 0, 0.0, 1.0)
        rows[WEIGHT + i], rows[D_LAPSE + i] = mixture_derivatives(modelled, contaminants[i], share, per_likelihood)
        d_lapse += rows[D_LAPSE + i]
    return -math.inf if impossible else log(mantissas) + powers * LN2 + underflow, d_lapse


@leaf
def pointwise(rows: Floats, contaminants: Floats, lapse: float, logliks: Floats) -> None:
    for i in range(len(contaminants)):
        likelihood = mixture(rows[VALUE + i], contaminants[i], lapse_at(rows, lapse, i))
        logliks[i] = select(likelihood > 0, log(likelihood) + _underflow(rows, lapse, i), -math.inf)


@inline
def limit_gain(gain: float, most: float, gradient: Floats) -> float:
    """Returns what counts of the windows' T, given its limit M, and scales T's gradient to match."""
    if not gain > most:
        return gain
    excess = min(gain / most - 1, 1.0)
    for k in range(len(gradient)):
        gradient[k] *= 1 - excess
    return most * (1 + excess - excess * excess / 2)


@inline
def _sum_terms(rows: Floats, factors: int, terms: int) -> None:
    """Replaces each of a factor's terms by their sum."""
    for k in range(factors):
        total = 0.0
        for i in range(terms):
            total += rows[WEIGHT + k * terms + i]
        for i in range(terms):
            rows[WEIGHT + k * terms + i] = total


@reduction
def multiply_factors(
    rows: Floats,
    contaminants: Floats,
    signs: Floats,
    constants: Floats,
    powers: Floats,
    terms: int,
    count: int,
    lapse: float,
    logs: Floats,
) -> tuple[float, float]:
    """Does for `Factors` what `mix` does for trials. A factor is so many `terms` of the first `count` points.

    At each of a factor's points, `logs` gets what the factor adds to the log-likelihood of one of its trials.
    """
    for i in range(len(signs)):
        rows[WEIGHT + i] = constants[i] + signs[i] * mixture(rows[VALUE + i], contaminants[i], lapse_at(rows, lapse, i))
    if terms == 2:  # with a constant, the loop over factors can vectorise
        _sum_terms(rows, count // 2, 2)
    elif terms == 3:
        _sum_terms(rows, count // 3, 3)
    loglik, impossible, d_lapse = 0.0, 0.0, 0.0
    for i in range(len(signs)):
        factor, power, share = select(i < count, rows[WEIGHT + i], 1.0), powers[i], lapse_at(rows, lapse, i)
        impossible += select(factor > select(power < 0, _LEAST_KEPT, 0.0), 0.0, 1.0)
        log_factor, scale = log(factor), power * signs[i] / factor
        logs[i] = select(power < 0, -log_factor, log_factor)
        loglik += power * log_factor
        rows[WEIGHT + i], rows[D_LAPSE + i] = mixture_derivatives(rows[VALUE + i], contaminants[i], share, scale)
        d_lapse += rows[D_LAPSE + i]
    return -math.inf if impossible else loglik / terms, d_lapse
