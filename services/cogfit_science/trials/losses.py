"""The most that trimming could have taken from a fit's RTs, as judged from their ends, without a model.

Renormalising n RTs by the chance K of being kept adds T = -n ln K to their log-likelihood. Nothing beyond a cut is
seen, so a model that fits badly can earn a large T by supposing that much was trimmed. This module sets a limit on T.

If m trials lay beyond the end of a sample, the waits e_j of `tails` are exponential, with one unknown rate. The
J = min(n / 2, 6 sqrt(n)) waits nearest the end then give m the likelihood

    ln L(m) = ln Gamma(m + J + 1) - ln Gamma(m + 1) - J ln(m A + B),

where, for the distances d_j in ln RT from the end, A = d_(J+1) and B = sum_j (d_(J+1) - d_j). The prior on ln(m + 1)
falls as (m + 1)^-2, since most labs trim little, and T = n ln(1 + (m + 1) / n). The limit is the posterior mean of the
strata's total, and twice its SD. A cut that all the strata share shows more clearly in their RTs taken together, so the
limit is at least what those give.
"""

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

_GRID = np.linspace(0, 1, 16)[:, None]
_UNSEEN = 0.01
"""A share that is allowed in any case. The contaminants alone can put that much beyond a cut."""
_TICKS, _LONGEST_LOG = 2**26, 16


def _moments(logs: Floats, groups: Ints, count: int) -> Floats:
    """Returns the mean and the variance of each group's T, for the end at which the `logs` are highest."""
    from scipy.special import gammaln

    # One sort of whole numbers is many times quicker than one by two keys, and its sums are exact.
    ticks = ((_LONGEST_LOG - logs.clip(-_LONGEST_LOG, _LONGEST_LOG)) * _TICKS).astype(np.int64)
    ticks, sizes = np.sort(groups << 32 | ticks) & (2**32 - 1), np.bincount(groups, minlength=count)
    firsts, totals = np.minimum(sizes.cumsum() - sizes, len(ticks) - 1), np.append(0, ticks.cumsum())
    J = np.minimum(sizes // 2, (6 * np.sqrt(sizes)).astype(np.int64))
    A, B = ticks[firsts + J] - ticks[firsts], J * ticks[firsts + J] - (totals[firsts + J] - totals[firsts])
    m = (sizes + 1.0) ** _GRID - 1
    heights = gammaln(m + J + 1) - gammaln(m + 1) - J * np.log(m * A + B + 1) - 2 * np.log1p(m)
    weights, gains = np.exp(heights - heights.max(axis=0)), sizes * np.log1p((m + 1) / sizes.clip(1))
    mean, mean_square = (np.average(power, axis=0, weights=weights) for power in (gains, gains**2))
    return np.array([mean, mean_square - mean**2 + mean])  # Given m, the last waits add a variance of about T.


def _limit(logs: Floats, fits: Ints, strata: Ints, count: int) -> Floats:
    fit_of = np.zeros(strata.max() + 1, dtype=np.int64)
    fit_of[strata] = fits
    together = _moments(logs, fits, count)
    apart = [np.bincount(fit_of, row, count) for row in _moments(logs, strata, len(fit_of))]
    return np.asarray(np.maximum(*(mean + 2 * np.sqrt(variance) for mean, variance in (together, apart))))


def most_trimmed(rts: Floats, fits: Ints, strata: Ints, known: Ints, *, both_ends: bool) -> Floats:
    """Returns each fit's limit on T / n. `known` counts each fit's trials that the spec or a blank has left out."""
    logs, sizes = np.log(rts), np.bincount(fits, minlength=len(known)).clip(1)
    limit = sum(_limit(sign * logs, fits, strata, len(known)) for sign in (1, -1)[: 1 + both_ends])
    return np.asarray(limit / sizes + np.log1p(2 * known / sizes) + _UNSEEN).round(3)
