"""The Bayes factor for a quantity x against x = 0, by the Savage-Dickey density ratio (Dickey & Lientz, 1970).

    BF_k = p(0) g(0) / (p(0 | data) Z_k) * integral of p(x | data) p_k(x) / p(x) dx

    p      the prior density of x
    p_k    that prior made k times as wide about its median. The prior of all else, given x, stays as it is
    g(x)   the prior chance, given x, that every participant is within the parameters' bounds
    Z_k    the integral of p_k g, which normalises the prior that is cut to those bounds

For k = 1 and bounds that cut nothing, this is p(0) / p(0 | data). Its Monte Carlo error comes from a jackknife over
stretches of the draws. Where 0 is too far out for the draws to give its density, `tails` takes over from about one SD
out, and its error is added.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes.marginal_density import Conditionals
from cogfit_science.numerics.arrays import Flags, Floats

LARGEST = 1e10
"""Past this, 0 is too far from any draw for more to be said than that the Bayes factor is very large."""

_WIDTHS = (1, 0.5, 2)
_STRETCHES = 16
_REACH = 2.8  # The curves run to sinh of this, which is 8 posterior SDs.
_BANDWIDTH = 0.25  # This is in prior SDs.
_FIRST_SCORE, _FAR_SCORE, _FARTHEST_SCORE = 1, 2.3, 10
"""These are distances from the peak, as the SDs at which a normal density has fallen as far.

The walk past the farthest would be long, and is wanted only where the prior itself all but rules out 0.
"""
_MARGIN = 4  # The draws alone could overstate a log Bayes factor by about this much.

LogRatios = Callable[[Floats, Floats], tuple[Floats, float] | None]
"""Takes points that lead out from the posterior, and a guess at their log densities. Returns what `tails` does."""


class MarginalPrior(NamedTuple):
    median: float
    log_density: Callable[[Floats], Floats]


class BayesFactor(NamedTuple):
    bayes_factor: float
    bayes_factor_narrow: float
    bayes_factor_wide: float
    se_log_bayes_factor: float


class Curves(NamedTuple):
    """The densities around the posterior and 0."""

    value: Floats
    prior: Floats
    posterior: Floats


def normal_prior(mean: float, sd: float) -> MarginalPrior:
    return MarginalPrior(mean, lambda x: -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi)))


def drawn_prior(draws: Floats) -> MarginalPrior:
    """Interpolates a histogram whose bins end at quantiles, so that it suits a prior of any shape."""
    from scipy.special import ndtr

    shares = ndtr(np.linspace(-3.1, 3.1, 32))
    edges, firsts = np.unique(np.quantile(draws, shares), return_index=True)
    middles, heights = (edges[1:] + edges[:-1]) / 2, np.log(np.diff(shares[firsts]) / np.diff(edges))
    return MarginalPrior(float(np.median(draws)), lambda x: np.interp(x, middles, heights))


def savage_dickey(
    posterior: Conditionals,
    prior: MarginalPrior,
    prior_draws: Floats,
    is_within_bounds: Flags,
    tails: LogRatios | None = None,
) -> tuple[BayesFactor, Curves]:
    points, within = _points(posterior), _chance_within_bounds(prior_draws, is_within_bounds)
    log_posterior, log_prior, null = posterior.log_density(points), prior.log_density(points), points.searchsorted(0)
    log_cut_prior, anchor, tail_error = log_prior[null] + np.log(within(points)[null]), 0.0, 0.0
    if tails and log_cut_prior - log_posterior[null] < np.log(LARGEST) + _MARGIN:
        log_posterior, anchor, tail_error = _with_tail(points, log_posterior, tails)
    at_null, factors = log_cut_prior - log_posterior[null], []
    for width in _WIDTHS:
        log_widened = prior.log_density(prior.median + (points - prior.median) / width) - np.log(width)
        change = _log_integral(points, log_posterior + log_widened - log_prior) - _log_integral(points, log_posterior)
        mass = within(prior.median + width * (prior_draws - prior.median)).mean()
        log_factor = at_null + change - np.log(mass)
        factors.append(float(np.exp(log_factor)) if log_factor < np.log(LARGEST) else LARGEST)
    stated, narrow, wide = factors
    error = float(np.hypot(_jackknife_error(posterior, anchor), tail_error)) if stated < LARGEST else np.nan
    cut_prior = np.exp(log_prior) * within(points) / within(prior_draws).mean()
    return BayesFactor(stated, narrow, wide, error), Curves(points, cut_prior, np.exp(log_posterior))


def _with_tail(points: Floats, log_densities: Floats, tails: LogRatios) -> tuple[Floats, float, float]:
    """Corrects the log densities towards 0. Also returns where the draws left off, and the error from there."""
    peak, null = log_densities.argmax(), points.searchsorted(0)
    way = np.linspace(peak, null, abs(null - peak) + 1).round().astype(int)
    scores = np.maximum.accumulate(np.sqrt(2 * (log_densities[peak] - log_densities[way])))
    if not _FAR_SCORE <= scores[-1] <= _FARTHEST_SCORE:
        return log_densities, 0, 0
    ends = np.interp(np.linspace(_FIRST_SCORE, scores[-1], 1 + round(scores[-1] - _FIRST_SCORE)), scores, points[way])
    ends[-1] = 0
    guess = np.interp(ends, points, log_densities)
    if not (measured := tails(ends, guess)):
        return log_densities, 0, 0
    (ratios, error), order = measured, np.argsort(ends)
    corrections = np.maximum(guess[0] + ratios - guess, -2 * np.log(LARGEST))
    return log_densities + np.interp(points, ends[order], corrections[order]), ends[0], error


def _points(posterior: Conditionals) -> Floats:
    """Returns points that are dense where the posterior is, and run on past 0."""
    lower, median, upper = np.quantile(posterior.means, [0.16, 0.5, 0.84])
    sd = np.sqrt((upper - lower) ** 2 / 4 + np.median(posterior.variances))
    around = median + sd * np.sinh(np.linspace(-_REACH, _REACH, 81))
    towards_null = median * np.linspace(-0.25, 1, 26)
    beyond = towards_null[(towards_null < around[0]) | (towards_null > around[-1])]
    return np.unique(np.concatenate([around, beyond, [0]]))


def _log_integral(points: Floats, log_heights: Floats) -> float:
    return float(np.log(np.trapezoid(np.exp(log_heights - log_heights.max()), points)) + log_heights.max())


def _chance_within_bounds(draws: Floats, is_within: Flags) -> Callable[[Floats], Floats]:
    """Returns g, by a kernel regression on the draws' normal scores. One more draw, within bounds, keeps it above 0."""
    from scipy.special import ndtr, ndtri

    order, knots = np.argsort(draws), np.linspace(-3.5, 3.5, 29)
    scores = ndtri((np.arange(len(draws)) + 0.5) / len(draws))
    weights = np.exp(-(((knots[:, None] - scores) / _BANDWIDTH) ** 2) / 2)
    overall = (is_within.sum() + 1) / (len(draws) + 1)
    chances = (weights @ is_within[order] + overall) / (weights.sum(axis=1) + 1)
    places = np.quantile(draws, ndtr(knots))
    return lambda x: np.interp(x, places, chances)


def _jackknife_error(posterior: Conditionals, point: float) -> float:
    stretches = np.array_split(np.arange(len(posterior.means)), _STRETCHES)
    rests = (Conditionals(*(np.delete(column, stretch) for column in posterior)) for stretch in stretches)
    return float(np.std([rest.log_density(np.array([point])) for rest in rests]) * np.sqrt(_STRETCHES - 1))
