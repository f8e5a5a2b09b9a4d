"""The permutation test of whether a model predicts at all.

The outcome is permuted among people, and the whole nested cross-validation is run again, to give R² under the null
hypothesis. Of M planned permutations, taken in order, one is "as good" if its R² is at least the real outcome's. With
h = max(10, ⌈0.05 (M + 1)⌉):

    p = h / L                if permutation L is the h-th that is as good, and the test stops there
    p = (g + 1) / (M + 1)    if only g < h of all M are as good

Stopping early gives p > 0.05 only, and p is valid at every level. This is the sequential test of Besag & Clifford
(1991), Biometrika 78, 301-304.

With confounds, what is permuted is the part of the outcome that they leave: Freedman & Lane (1983), Journal of Business
& Economic Statistics 1, 292-298. Relatives are not exchangeable with other people, so families are permuted as blocks:
Winkler, Webster, Vidaurre, Nichols & Smith (2015), NeuroImage 123, 253-268. If whole sites are held out, outcomes
are permuted within each site.

R² is a mean over repeated splits. For the Lasso and the elastic net, a permutation's is that of just one of those
splits, which varies more than a mean does, so their test errs on the safe side.
"""

import math

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

ALPHA = 0.05


def permute(families: Ints, rng: np.random.Generator, sites: Ints | None = None) -> Ints:
    """Return whose outcome each person gets. Families of one size change places whole, and are shuffled within."""
    sizes = np.bincount(families)
    strata = (sizes[families],) if sites is None else (sizes[families], sites)
    places = np.lexsort((families, *strata))
    sources = np.lexsort((rng.random(len(families)), rng.permutation(len(sizes))[families], *strata))
    return sources[np.argsort(places)]


def permutation_p(observed: float, null: Floats, planned: int) -> tuple[float | None, int]:
    """Return p, or None if it takes more permutations than `null` has; and how many of them count."""
    enough = max(math.ceil(ALPHA * (planned + 1)), 10)
    as_good = np.flatnonzero(null >= observed - 1e-12)
    if len(as_good) >= enough:
        used = int(as_good[enough - 1]) + 1
        return enough / used, used
    return (len(as_good) + 1) / (planned + 1) if len(null) == planned else None, len(null)
