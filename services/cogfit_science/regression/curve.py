"""What held-out errors say: the cross-validation curve, its choice of lambda, and R².

There are n people in K folds, and fold k has n_k of them. At each lambda, e_i is person i's error when held out, and
m_k is the mean of e_i² in fold k:

    mse = Σ_i e_i² / n
    se  = √( Σ_k n_k (m_k - mse)² / (n (K - 1)) )

The rule "min" takes the largest lambda with the least mse. The rule "1se" takes the largest whose mse is at most that
least one plus its se. For the targets y of the predictions,

    R² = 1 - Σ_i e_i² / Σ_i (y_i - mean(y))²

Sources: mse, se and the two rules are `cvm`, `cvsd`, `lambda.min` and `lambda.1se` of `cv.glmnet` in R. See Hastie,
Tibshirani & Friedman (2009), The Elements of Statistical Learning.
"""

from typing import Literal

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

Rule = Literal["min", "1se"]


def curve(errors: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Return mse and se. `errors` has a row for each lambda, and `folds` gives each person's fold."""
    sizes, squares = np.bincount(folds), errors**2
    by_fold = np.array([np.bincount(folds, row) for row in squares]) / sizes
    mse = squares.mean(axis=1)
    return mse, np.sqrt((by_fold - mse[:, None]) ** 2 @ sizes / len(folds) / (len(sizes) - 1))


def choose(mse: Floats, se: Floats, rule: Rule) -> int:
    """Return the index of the first, and so the largest, lambda that the rule allows."""
    best = int(mse.argmin())
    return int((mse <= mse[best] * (1 + 1e-12) + (se[best] if rule == "1se" else 0)).argmax())


def r_squared(targets: Floats, errors: Floats) -> float:
    return float(1 - errors @ errors / np.square(targets - targets.mean()).sum())
