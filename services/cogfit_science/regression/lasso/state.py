"""The arrays that the Lasso's compiled code works on. `paths.py` defines the symbols.

Vectors have a place for everyone, padded to whole CPU vectors. The unit vectors, the target and the residual are zero
outside the training set.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Flags, Floats, Ints

Singles = NDArray[np.float32]

# These index `Problems.counts`.
STEP = 0  # lambdas done
STEPS = 1  # lambdas wanted
ACTIVE = 2  # features in the active set
LISTED = 3  # features that screening watches
ROOM = 4  # the most features that can be active
ROUNDS = 5  # times that features have joined at this lambda
COUNTS = 6

# These index `Problems.numbers`.
ROWS = 0  # n
LEVEL = 1  # n lambda
TRAVELLED = 2  # the length of theta's path since the anchor
HORIZON = 3  # the least slack of any feature that is not listed
MOST_PENALTY = 4  # the largest p_j
TOLERANCE = 5  # the share of p_j by which a feature may break its bound
QUADRATIC = 6  # q_j over LEVEL p_j², which is 0 for the Lasso
NUMBERS = 7

# These index the rows of `Problems.vectors`, which have a value for each person.
OUTCOME = 0  # y
TRAIN = 1  # 1 in the training set, and 0 outside it
TARGET = 2  # y'
RESIDUAL = 3  # r
THETA = 4
ANCHOR = 5  # theta, when all the features were last screened
COLUMN = 6  # the u_j in hand, or scratch space
VECTORS = 7

# These index the rows of `Problems.terms`, which have a value for each active feature.
WEIGHT = 0  # w_j
SIGN = 1  # the sign that w_j must keep
PENALTY = 2  # p_j
NORM = 3  # |x'_j|, as a share of the feature's length over everyone
GRADIENT = 4  # minus the objective's derivative in w_j
MOVE = 5  # the direction of the next step
TERMS = 6


class Features(NamedTuple):
    """The features, with the intercept and the confounds regressed out over everyone."""

    exact: Floats
    """Each feature is a row, of unit length."""
    rough: Singles
    """This is `exact` in single precision, for screening."""
    norms: Floats
    """The rows had these lengths, relative to the longest. A constant feature has 0."""
    standardize: bool


class Problems(NamedTuple):
    """One training set and outcome; or, with a leading axis on every array, a batch of them."""

    counts: Ints
    numbers: Floats
    vectors: Floats
    basis: Floats
    """These rows span the intercept and the confounds, and are orthonormal over the training set."""
    lambdas: Floats

    # Screening, in single precision
    theta: Singles
    scales: Singles
    """A feature's scale turns the product of its `rough` row with theta into u_j · theta."""
    penalties: Singles
    """Each is a little under p_j. It is -1 for a feature that must be checked exactly, and infinite for a constant."""
    listed: NDArray[np.int32]
    due: Singles
    """Theta must have travelled this far before each listed feature could break its bound."""
    is_active: Flags

    # The active set
    features: Ints
    slots: Ints
    """The active features have these rows of `columns`, and the rows that are free come after."""
    columns: Floats
    factor: Floats
    """This is R, the upper Cholesky factor of the active columns' products, with q_j added to the diagonal."""
    overlaps: Floats
    """The elastic net keeps those products, by slot, since q_j changes with lambda."""
    terms: Floats

    # Results, by lambda
    errors: Floats
    chosen: NDArray[np.int32]
    weights: Floats
