"""Folds and permutations that keep families together. Without families, each person is one."""

import numpy as np

from cogfit_science.numerics.arrays import Ints


def assign(families: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Each person's fold. Families go at random, the largest first, to whichever fold is smallest."""
    _, members, sizes = np.unique(families, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    folds, filled = np.empty(len(sizes), dtype=np.int64), np.zeros(count, dtype=np.int64)
    for family in order[np.argsort(-sizes[order], kind="stable")]:
        folds[family] = filled.argmin()
        filled[folds[family]] += sizes[family]
    return folds[members]


def permutation(families: Ints, rng: np.random.Generator) -> Ints:
    """Whose outcome each person gets. Families of one size change places whole, and are shuffled within."""
    sizes = np.bincount(families)
    places = np.lexsort((families, sizes[families]))
    sources = np.lexsort((rng.random(len(families)), rng.permutation(len(sizes))[families], sizes[families]))
    return sources[np.argsort(places)]
