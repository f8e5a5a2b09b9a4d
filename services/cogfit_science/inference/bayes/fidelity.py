"""Whether people's condensed likelihoods can stand for their whole ones, where the chains have been.

Let d be the condensed log-likelihood less the whole one. To first order, d moves the posterior mean of any quantity f
by Cov(f, d), which is at most SD(f) SD(d), and the log evidence by the mean of d. The root mean square of d over the
draws bounds both.
"""

import numpy as np

from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Draws
from cogfit_science.numerics.arrays import Flags, Floats

TOLERANCE = 0.05
"""That is the Monte Carlo error of a mean, in SDs, at the least effective size that a run may have."""
_IN_WARM_UP = 0.02
"""This is stricter, since a chain goes further than the warm-up did."""
_WARM_UP_PROBES, _PROBES = 20, 200


def in_warm_up(whole: Posterior, posterior: Posterior, us: Floats, items: Floats) -> Flags:
    """Takes some draws, and says who may stay condensed."""
    errors = _errors(whole, posterior, us, items, _WARM_UP_PROBES)
    return _within(_IN_WARM_UP / np.sqrt(posterior.count), posterior, errors)


def in_run(whole: Posterior, posterior: Posterior, chains: Draws) -> Flags:
    """Does the same, but changes nobody unless the draws cannot stand."""
    errors = _errors(whole, posterior, np.concatenate(chains.us), np.concatenate(chains.items), _PROBES)
    if _root_mean_square(errors.sum(axis=1)) <= TOLERANCE:
        return posterior.condensed
    return _within(TOLERANCE / posterior.count, posterior, errors)


def _within(tolerance: float, posterior: Posterior, errors: Floats) -> Flags:
    stays: Flags = posterior.condensed & (_root_mean_square(errors) <= tolerance)
    return stays


def _errors(whole: Posterior, posterior: Posterior, us: Floats, items: Floats, probes: int) -> Floats:
    """Returns d by draw and person."""
    errors = np.zeros((probes, posterior.count))
    for row, k in enumerate(np.linspace(0, len(us) - 1, probes).astype(int) if posterior.condensed.any() else ()):
        for sign, either in ((1, posterior), (-1, whole)):
            either.set_items(items[k])
            errors[row] += sign * either.logliks(us[[k]]).totals[0]
    return errors


def _root_mean_square(errors: Floats) -> Floats:
    size: Floats = np.sqrt(np.mean(errors**2, axis=0))
    return size
