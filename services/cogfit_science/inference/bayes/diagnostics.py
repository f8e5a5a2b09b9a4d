"""Whether the chains can be trusted, and if not, what to change.

Each chain is split in two, and each draw is replaced by the normal quantile of its rank. With M halves of n draws,

    R-hat = sqrt(((n - 1) W / n + B / n) / W)
    ESS   = M n / (1 + 2 sum_{t >= 1} rho_t)

    W        the mean of the variances within the halves
    B / n    the variance of their means
    rho_t    the autocorrelation at lag t, pooled over the halves

The R-hat reported is the larger of that of the draws and that of their distances from the median. ArviZ computes both.

Source: Vehtari, Gelman, Simpson, Carpenter & Bürkner (2021), Rank-normalization, folding, and localization: An improved
R-hat for assessing convergence of MCMC. The limits of 1.01 and 400 are theirs.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from cogfit_science.inference.bayes.records import Draws
from cogfit_science.inference.protocol import Summary
from cogfit_science.numerics.arrays import Floats

if TYPE_CHECKING:
    from cogfit_science.inference.bayes.posterior import Posterior

MOST_RHAT, LOOSE_RHAT, LEAST_ESS, MOST_DIVERGING = 1.01, 1.05, 400, 0.01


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
    if varies.any():
        ess[varies] = array_stats.ess(draws[..., varies], chain_axis=0, draw_axis=1)
        rhat[varies] = array_stats.rhat(draws[..., varies], chain_axis=0, draw_axis=1)
    sd, lower, upper = np.where(varies, [pooled.std(axis=0), lower, upper], np.nan)
    return Summary(median, sd, lower, upper, ess, rhat)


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
