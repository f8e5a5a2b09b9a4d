"""What held-out errors say: the cross-validation curve, and its choice of lambda.

There are n people in K folds, and fold k has n_k of them. At each lambda, e_i is person i's error when held out, and
m_k is the mean of e_i² in fold k:

    mse = Σ_i e_i² / n
    se  = √( Σ_k n_k (m_k - mse)² / (n (K - 1)) )

The rule "min" takes the largest lambda with the least mse. The rule "1se" takes the largest whose mse is at most that
least one plus its se.

Sources: mse, se and the two rules are `cvm`, `cvsd`, `lambda.min` and `lambda.1se` of `cv.glmnet` in R. See Hastie,
Tibshirani & Friedman (2009), The Elements of Statistical Learning.
"""

from typing import Literal

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

Rule = Literal["min", "1se"]


def curve(errors: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Return the mse and se of each row of `errors`. `folds` gives each person's fold."""
    sizes, squares = np.bincount(folds), np.square(errors)
    mse = squares.mean(axis=1)
    if len(sizes) < len(folds):
        order = np.argsort(folds, kind="stable")
        squares = np.add.reduceat(squares[:, order], np.cumsum(sizes) - sizes, axis=1) / sizes
    return mse, np.sqrt(np.square(squares - mse[:, None]) @ sizes / len(folds) / (len(sizes) - 1))


def choose(mse: Floats, se: Floats, rule: Rule) -> Ints:
    """Return the place of the first, and so the largest, lambda that the rule allows. Lambdas are the last axis."""
    best = mse.argmin(axis=-1, keepdims=True)
    allowed = np.take_along_axis(mse * (1 + 1e-12) + se * (rule == "1se"), best, axis=-1)
    places: Ints = (mse <= allowed).argmax(axis=-1)
    return places
