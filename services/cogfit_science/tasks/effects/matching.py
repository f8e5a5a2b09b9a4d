"""Evens out the numbers of trials behind the estimates that a test compares.

An estimate's bias depends on its number of trials n, so conditions that differ in n differ in their estimates even if
the people do not. A fit to a random subset has the bias of a fit of that size, whether or not the model is true. So
the larger fits are made again on subsets, and the subsets' estimates are averaged, which wastes few trials.

With f the least-squares fit of n^(-1/2) to the test's design, a subset has m trials:

    m^(-1/2) = n^(-1/2) + max f - f

That leaves no term of the design related to the counts. For 200 trials against 50, m is 50.
"""

import math

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints

MOST_SUBSETS = 8
_HARMLESS = 0.5
"""Counts that differ by this share, over the root of the number of people, move a t statistic by under about 0.2."""


def sizes(x: Floats, counts: Floats, people: int) -> Floats:
    """Returns each m. `counts` has a column for each cell that an estimate sets against the others, or NaN."""
    noise, fitted = counts**-0.5, np.full(counts.shape, np.nan)
    x = np.column_stack([np.ones(len(x)), x])
    for k, known in enumerate(~np.isnan(counts.T)):
        fitted[known, k] = x[known] @ np.linalg.lstsq(x[known], noise[known, k])[0]
    shortfall = np.nanmax(fitted) - fitted
    if 2 * np.nanmax(shortfall) / np.nanmean(noise) * math.sqrt(people) < _HARMLESS:
        return counts
    matched: Floats = np.maximum((noise + shortfall) ** -2, np.nanmin(counts))
    return matched


def subset_count(least_share: float) -> int:
    """Returns enough subsets to use nearly every trial."""
    return min(math.ceil(1 / least_share - 0.15), MOST_SUBSETS)


def subsets(strata: Ints, shares: Floats, counted: Flags, rng: np.random.Generator) -> Flags:
    """Marks each subset's trials, which are that share of each stratum's. Subsets overlap as little as they can."""
    count = subset_count(shares[counted].min())
    chosen = np.zeros((count, len(strata)), dtype=bool)
    for stratum in np.unique(strata[counted]):
        shuffled = rng.permutation(np.flatnonzero(counted & (strata == stratum)))
        size = round(shares[shuffled[0]] * len(shuffled))
        for k in range(count):
            chosen[k, np.roll(shuffled, -k * len(shuffled) // count)[:size]] = True
    return chosen
