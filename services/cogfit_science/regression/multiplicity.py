"""p values that allow for the number of tests, so that the chance of any false positive is the level of one test.

Holm (1979), Scandinavian Journal of Statistics 6, 65-70, needs only the m values of p, in rising order:

    adjusted_i = min(1, max_{j ≤ i} (m - j + 1) p_j)

With permutations, each statistic can instead be set against the largest of any in each permutation, which loses less
where the tests are correlated: Westfall & Young (1993), Resampling-Based Multiple Testing.
"""

import numpy as np

from cogfit_science.numerics.arrays import Floats


def holm(p: Floats) -> Floats:
    """A p that is NaN stays so, and does not count."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate((np.isfinite(p).sum() - np.arange(len(p))) * p[order])
    return np.minimum(adjusted, 1)


def by_largest_z(statistics: Floats) -> tuple[Floats, Floats]:
    """Return each column's p, alone and adjusted. The first row is the real one, and the others are permutations."""
    z = (statistics - statistics.mean(axis=0)) / np.maximum(statistics.std(axis=0), 1e-9)
    return (z >= z[0] - 1e-6).mean(axis=0), (z.max(axis=1, keepdims=True) >= z[0] - 1e-6).mean(axis=0)
