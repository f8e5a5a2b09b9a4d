"""Whether the chains can be trusted, and if not, what to change."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from cogfit_science.inference.bayes.population import Population
from cogfit_science.inference.protocol import Arrays
from cogfit_science.numerics.arrays import Floats

MOST_RHAT, LOOSE_RHAT, LEAST_ESS, MOST_DIVERGING = 1.01, 1.05, 400, 0.01


class Verdict(NamedTuple):
    faults: list[str]
    rhat: float
    diverges: bool


def describe(draws: Floats) -> Floats:
    """From draws by chain, draw and quantity, each one's median, SD, 95% interval, bulk ESS and rank-based R-hat."""
    flat, numbers = draws.reshape(-1, draws.shape[2]), np.full((draws.shape[2], 6), np.nan)
    numbers[:, [0, 2, 3]], numbers[:, 1] = np.quantile(flat, [0.5, 0.025, 0.975], axis=0).T, flat.std(axis=0)
    varies = np.ptp(flat, axis=0) > 1e-12 * np.abs(flat).max(axis=0)
    numbers[~varies, 1:] = np.nan
    if varies.any():
        for column, measure in ((4, array_stats.ess), (5, array_stats.rhat)):
            numbers[varies, column] = measure(draws[..., varies], chain_axis=0, draw_axis=1)
    return numbers


def moments(population: Population, chains: Arrays) -> tuple[Floats, Floats, Floats]:
    """The draws of the formulas' own terms' means, SDs and correlations."""
    roots = population.raw[np.ix_(population.varying, population.varying)] @ chains["root"]
    sds = np.linalg.norm(roots, axis=-1)
    return chains["means"] @ population.raw.T, sds, roots @ roots.mT / sds[..., None] / sds[..., None, :]


def judge(population: Population, chains: Arrays, accept: float) -> Verdict:
    means, sds, _ = moments(population, chains)
    names = [f"the mean of {term.name}" for term in population.terms]
    names += [f"the SD of {population.terms[k].name}" for k in population.varying]
    ess, rhat = describe(np.concatenate([means, sds], axis=2))[:, 4:].T
    is_mean, faults = np.arange(len(names)) < means.shape[2], []
    rhat, ess = np.nan_to_num(rhat, nan=np.inf), np.where(is_mean, np.nan_to_num(ess), np.inf)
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
        faults.append("Raise method.draws, or else fix that parameter, tighten its prior or simplify its formula.")
    if diverges := (share := chains["diverging"].mean()) > MOST_DIVERGING:
        faults.append(f"{share:.1%} of the draws diverged. Raise method.target_accept above {accept:.3g}.")
    return Verdict(faults, float(rhat.max()), bool(diverges))
