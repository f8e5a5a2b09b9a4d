"""The evidence of a hierarchical model, by bridge sampling with each participant averaged out.

The density has a factor f_0 for the population's coordinates theta, and one for each participant's z_i. The proposal
has a normal g_0 and a t distribution g_i for those. A point has M values of each z_i, and the log weight

    l = ln f_0(theta) - ln g_0(theta) + sum_i ln mean_m [f_i(theta, z_im) / g_i(z_im)]

A point of the proposal draws them all from g. A point of the posterior is a stored draw with M - 1 more values from g,
which is exact for the target whose ratio to the proposal is exp(l) (Andrieu & Roberts, 2009). The means make the
variance of l grow as N / M and not as N, without which the two sets of points would not overlap in a large study.
With as many points of each kind, the log evidence E solves (Meng & Wong, 1996)

    sum over the proposal's points of a = sum over the posterior's of b,    a = expit(l - E),    b = expit(E - l)

and its variance is var(mean a) / mean(a)^2 + var(mean b) / mean(b)^2 (Frühwirth-Schnatter, 2004). Each half of the
chains is weighed under a proposal that is fitted to the other half.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats

Factors = Callable[[Floats], tuple[float, Floats]]
"""Gives ln f_0 and each ln f_i, at a point that has theta and then each z_i."""

ENOUGH = 0.025
"""The search ends at this standard error, or when it runs out of draws."""
MOST_DRAWS = 4000

_FREEDOM = 8
_BATCH, _STRETCHES = 200, 40
_PEOPLE_A_VALUE, _MOST_VALUES = 4, 32


class Evidence(NamedTuple):
    log: float
    se: float


def values_each(people: int) -> int:
    """Returns M."""
    return min(2 + people // _PEOPLE_A_VALUE, _MOST_VALUES)


def estimate(factors: Factors, shared: Floats, individual: Floats, rng: np.random.Generator) -> Evidence:
    """Takes theta by chain, draw and coordinate, and z by chain, draw, participant and coordinate."""
    is_late = np.broadcast_to(np.arange(shared.shape[1]) >= shared.shape[1] / 2, shared.shape[:2]).ravel()
    shared, individual = np.concatenate(shared), np.concatenate(individual)
    proposals = [_Proposal(shared[half], individual[half]) for half in (is_late, ~is_late)]
    order, weights = rng.permutation(len(shared))[:MOST_DRAWS], list[tuple[float, float]]()
    for batch in np.array_split(order, -(-len(order) // _BATCH)):
        for k in batch:
            proposal = proposals[int(is_late[k])]
            weights.append((proposal.weigh(factors, rng), proposal.weigh(factors, rng, shared[k], individual[k])))
        evidence = _solve(*np.array(weights)[np.argsort(order[: len(weights)])].T)
        if evidence.se < ENOUGH:
            break
    return evidence


class _Proposal:
    def __init__(self, shared: Floats, individual: Floats) -> None:
        self._centre, self._root = shared.mean(axis=0), _root_of_covariance(shared)
        self._inverse = np.linalg.inv(self._root)
        self._centres = individual.mean(axis=0)
        roots = np.array([_root_of_covariance(draws) for draws in individual.swapaxes(0, 1)])
        self._roots = roots * np.sqrt((_FREEDOM - 1) / _FREEDOM)
        self._inverses = np.linalg.inv(self._roots)
        self._constant = self._log_constant()

    def _log_constant(self) -> float:
        from scipy.special import gammaln

        people, size = self._centres.shape
        each = gammaln((_FREEDOM + size) / 2) - gammaln(_FREEDOM / 2) - size * np.log(_FREEDOM * np.pi) / 2
        volumes = np.linalg.slogdet(self._root).logabsdet + np.linalg.slogdet(self._roots).logabsdet.sum()
        return float(people * each - len(self._centre) * np.log(2 * np.pi) / 2 - volumes)

    def weigh(
        self, factors: Factors, rng: np.random.Generator, theta: Floats | None = None, stored: Floats | None = None
    ) -> float:
        """Returns l at a new point of the proposal or, given a stored draw, at a point of the posterior."""
        (people, size), count = self._centres.shape, values_each(len(self._centres))
        scores = rng.standard_normal((count, people, size))
        scores /= np.sqrt(rng.chisquare(_FREEDOM, (count, people, 1)) / _FREEDOM)
        if theta is None or stored is None:
            theta = self._centre + self._root @ rng.standard_normal(len(self._centre))
        else:
            scores[0] = np.matvec(self._inverses, stored - self._centres)
        zs = self._centres + np.matvec(self._roots, scores)
        rests, totals = zip(*(factors(np.append(theta, z)) for z in zs), strict=True)
        ratios = np.array(totals) + (_FREEDOM + size) / 2 * np.log1p(np.square(scores).sum(axis=2) / _FREEDOM)
        means = np.logaddexp.reduce(ratios) - np.log(count)
        weight = rests[0] + np.square(self._inverse @ (theta - self._centre)).sum() / 2 + means.sum() - self._constant
        return float(weight) if np.isfinite(weight) else -np.inf


def _root_of_covariance(draws: Floats) -> Floats:
    """Shrinks the correlations by the share of their size that chance alone would give."""
    sds = np.maximum(draws.std(axis=0), 1e-6)
    scores, identity = (draws - draws.mean(axis=0)) / sds, np.eye(len(sds))
    correlations = scores.T @ scores / len(draws) * (1 - identity)
    by_chance = 2 * len(sds) * (len(sds) - 1) / len(draws)  # The 2 allows for the draws' autocorrelation.
    shrinkage = np.clip(by_chance / max(np.square(correlations).sum(), 1e-12), 1e-3, 1)
    root: Floats = sds[:, None] * np.linalg.cholesky(identity + (1 - shrinkage) * correlations)
    return root


def _solve(of_proposal: Floats, of_posterior: Floats) -> Evidence:
    """Takes the weights l, with the posterior's in the order of the chains."""
    from scipy.optimize import brentq
    from scipy.special import log_expit, logsumexp, softmax

    weights = np.append(of_proposal, of_posterior)
    if not (np.isfinite(of_proposal).any() and np.isfinite(of_posterior).any()):
        return Evidence(np.nan, np.nan)

    def imbalance(log_evidence: float) -> float:
        return float(
            logsumexp(log_expit(of_proposal - log_evidence)) - logsumexp(log_expit(log_evidence - of_posterior))
        )

    finite = weights[np.isfinite(weights)]
    log_evidence = brentq(imbalance, finite.min() - 20, finite.max() + 20, xtol=1e-6)
    a, b = softmax(log_expit(of_proposal - log_evidence)), softmax(log_expit(log_evidence - of_posterior))
    stretches = np.array([stretch.sum() for stretch in np.array_split(b - b.mean(), _STRETCHES)])
    return Evidence(log_evidence, float(np.sqrt(len(a) * a.var() + max(stretches @ stretches, len(b) * b.var()))))
