"""Whether the chains can be trusted, and if not, what to change.

Each chain is split in two, and each draw is replaced by the normal quantile of its rank. With M halves of n draws,

    R-hat = sqrt(((n - 1) W / n + B / n) / W)
    ESS   = M n / (1 + 2 sum_{t >= 1} rho_t)

    W        the mean of the variances within the halves
    B / n    the variance of their means
    rho_t    the autocorrelation at lag t, pooled over the halves

The R-hat reported is the larger of that of the draws and that of their distances from the median. The sum ends at the
first pair of lags that is not positive, and no pair counts for more than the one before (Geyer, 1992). These are
ArviZ's estimators, but for many quantities at once.

Source: Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), Rank-normalization, folding, and localization: An improved
R-hat for assessing convergence of MCMC. The limits of 1.01 and 400 are theirs.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cogfit_science.inference.bayes.records import Draws
from cogfit_science.inference.protocol import Summary
from cogfit_science.numerics.arrays import Floats

if TYPE_CHECKING:
    from cogfit_science.inference.bayes.posterior import Posterior

MOST_RHAT, LOOSE_RHAT, LEAST_ESS, MOST_DIVERGING = 1.01, 1.05, 400, 0.01
_AT_ONCE = 32
"""So many quantities' draws fit in the processor's cache."""


class Verdict(NamedTuple):
    faults: list[str]
    rhat: float
    ess: float
    """The least of a mean."""
    diverges: bool


def describe(draws: Floats) -> Summary:
    """Gives the median, SD, 95% interval, bulk ESS and R-hat of draws that are by chain, draw and quantity."""
    pooled = draws.reshape(-1, draws.shape[2])
    median, lower, upper = np.quantile(pooled, [0.5, 0.025, 0.975], axis=0)
    varies = np.ptp(pooled, axis=0) > 1e-12 * np.abs(pooled).max(axis=0)
    ess, rhat = np.full((2, len(median)), np.nan)
    varying, half = np.flatnonzero(varies), draws.shape[1] // 2
    for some in np.split(varying, range(_AT_ONCE, len(varying), _AT_ONCE)) if len(varying) else ():
        halves = np.concatenate([draws[:, :half, some], draws[:, -half:, some]]).transpose(2, 0, 1).copy()
        scores, distances = _normal_scores(halves), np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
        ess[some], rhat[some] = _ess(scores), np.fmax(_rhat(scores), _rhat(_normal_scores(distances)))
    sd, lower, upper = np.where(varies, [pooled.std(axis=0), lower, upper], np.nan)
    return Summary(median, sd, lower, upper, ess, rhat)


def _normal_scores(halves: Floats) -> Floats:
    """Takes draws by quantity, half and draw. Equal draws share their mean rank."""
    from scipy.special import ndtri

    values = halves.reshape(len(halves), -1)
    order, count, scores = values.argsort(), values.shape[1], np.empty(values.shape)
    is_new = np.diff(np.take_along_axis(values, order, axis=1), prepend=np.nan) != 0
    firsts = np.flatnonzero(is_new)
    ties = np.diff(firsts, append=values.size)
    by_twice_rank = ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))
    in_order = by_twice_rank[2 * (firsts % count) + ties - 1].repeat(ties)
    np.put_along_axis(scores, order, in_order.reshape(values.shape), axis=1)
    return scores.reshape(halves.shape)


def _rhat(halves: Floats) -> Floats:
    within, between = halves.var(axis=2, ddof=1).mean(axis=1), halves.mean(axis=2).var(axis=1, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):  # A chain may never have moved.
        rhat: Floats = np.sqrt(1 - 1 / halves.shape[2] + between / within)
    return rhat


def _ess(halves: Floats) -> Floats:
    from scipy import fft

    (_, count, n), means = halves.shape, halves.mean(axis=2, keepdims=True)
    spectra = fft.rfft(halves - means, length := fft.next_fast_len(2 * n, real=True))
    covariances = fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=1), length)[:, :n] / n
    rhos = 1 - (covariances[:, :1] * n / (n - 1) - covariances) / (covariances[:, :1] + means.var(axis=1, ddof=1))
    rhos[:, 0] = 1
    pairs = rhos[:, : (n - 1) // 2 * 2].reshape(len(rhos), -1, 2)
    sums = np.minimum.accumulate(pairs.sum(axis=2), axis=1)
    is_kept = (sums > 0) & (np.arange(sums.shape[1]) < sums.shape[1] - 1)
    following = np.maximum(pairs[np.arange(len(pairs)), is_kept.sum(axis=1), 0], 0)
    ess: Floats = count * n / np.maximum(2 * (sums * is_kept).sum(axis=1) - 1 + following, 1 / np.log10(count * n))
    return ess


def judge(posterior: Posterior, chains: Draws, target_accept: float) -> Verdict:
    population = posterior.population
    means, sds, _ = population.moments(posterior.reported(chains).shared, chains.root)
    names = [f"the mean of {term.name}" for term in population.terms]
    names += [f"the SD of {term.name}" for term in population.varying_terms]
    names += [f"the SD of {term.name}" for term in population.item_terms]
    summary = describe(np.concatenate([means, sds, posterior.items.split(chains.items).sds], axis=2))
    assert summary.ess is not None
    assert summary.rhat is not None
    is_mean, faults = np.arange(len(names)) < len(population.terms), []
    rhat, ess = np.nan_to_num(summary.rhat, nan=np.inf), np.where(is_mean, np.nan_to_num(summary.ess), np.inf)
    limits = np.where(is_mean, MOST_RHAT, LOOSE_RHAT)
    if rhat[worst := (rhat - limits).argmax()] >= limits[worst]:
        faults.append(
            f"The chains disagree on {names[worst]} (R-hat {rhat[worst]:.3f}, and {limits[worst]} is allowed)."
        )
    if ess[worst := ess.argmin()] < LEAST_ESS:
        faults.append(
            f"The draws of {names[worst]} are worth {ess[worst]:.0f} independent ones, and {LEAST_ESS} are needed."
        )
    if faults:
        faults.append("Raise method.draws or method.retries.")
    if diverges := (share := chains.diverging.mean()) > MOST_DIVERGING:
        faults.append(f"{share:.1%} of the draws diverged. Raise method.target_accept above {target_accept:.3g}.")
    return Verdict(faults, float(rhat.max()), float(ess.min()), bool(diverges))
