"""What held-out errors say: the cross-validation curve, its choice of lambda, and the permutation test."""

import math
from typing import Literal

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

Rule = Literal["min", "1se"]
ALPHA = 0.05


def curve(errors: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """The mean squared error at each lambda, and its standard error over the folds, as glmnet has them."""
    sizes, squares = np.bincount(folds), errors**2
    by_fold = np.array([np.bincount(folds, row) for row in squares]) / sizes
    mse = squares.mean(axis=1)
    return mse, np.sqrt((by_fold - mse[:, None]) ** 2 @ sizes / len(folds) / (len(sizes) - 1))


def choose(mse: Floats, se: Floats, rule: Rule) -> int:
    """The first, and so the largest, lambda that the rule allows."""
    best = int(mse.argmin())
    return int((mse <= mse[best] * (1 + 1e-12) + (se[best] if rule == "1se" else 0)).argmax())


def r_squared(targets: Floats, errors: Floats) -> float:
    return float(1 - errors @ errors / np.square(targets - targets.mean()).sum())


def permutation_p(observed: float, null: Floats, planned: int) -> tuple[float | None, int]:
    """The p, or None if it takes more permutations; and how many count.

    This is Besag and Clifford's (1991) sequential test. It stops once so many have done as well as the
    real outcome that p cannot be under ALPHA, and its p is valid all the same.
    """
    enough = max(math.ceil(ALPHA * (planned + 1)), 10)
    as_good = np.flatnonzero(null >= observed - 1e-12)
    if len(as_good) >= enough:
        used = int(as_good[enough - 1]) + 1
        return enough / used, used
    return (len(as_good) + 1) / (planned + 1) if len(null) == planned else None, len(null)
