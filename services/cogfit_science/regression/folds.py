"""Folds that keep families together. Without families, each person is one."""

import numpy as np

from cogfit_science.numerics.arrays import Ints


def assign(families: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return each person's fold. Families go at random, the largest first, to whichever fold is smallest."""
    _, members, sizes = np.unique(families, return_inverse=True, return_counts=True)
    order = rng.permutation(len(sizes))
    folds, filled = np.empty(len(sizes), dtype=np.int64), np.zeros(count, dtype=np.int64)
    for family in order[np.argsort(-sizes[order], kind="stable")]:
        folds[family] = filled.argmin()
        filled[folds[family]] += sizes[family]
    return folds[members]
