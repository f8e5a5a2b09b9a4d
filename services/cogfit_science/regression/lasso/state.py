"""The arrays that the Lasso's compiled code works on.

Each feature is taken as a unit vector u over the training rows, once the intercept and any confounds
are regressed out. With r the residual and theta = r / (n lambda), the solution is where no feature
has |u . theta| above its `reach`, and those with a weight have it exactly. Vectors keep all the
rows, padded to whole CPU vectors, with zeros outside the training set.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Flags, Floats, Ints

Singles = NDArray[np.float32]

STEP, STEPS, ACTIVE, LISTED, ROOM, ROUNDS = range(6)
"""`counts`: lambdas done and wanted, features active and listed, the most that can be active, rounds at this lambda."""
ROWS, LEVEL, TRAVELLED, HORIZON, WIDEST, TOLERANCE = range(6)
"""`numbers`: n; n lambda; the length of theta's path; how far it may stray from `anchor`; the largest reach."""
OUTCOME, TRAIN, TARGET, RESIDUAL, THETA, ANCHOR, COLUMN = range(7)
"""`vectors`, each with a value for every row."""
WEIGHT, SIGN, REACH, NORM, GRADIENT, MOVE = range(6)
"""`terms`, each with a value for every active feature."""


class Features(NamedTuple):
    exact: Floats
    """A row for each, of unit length once the intercept and confounds are regressed out over everyone."""
    rough: Singles
    norms: Floats
    """The lengths that they had."""
    standardize: bool


class Problems(NamedTuple):
    """One training set and outcome; or, with a leading axis on every array, a batch of them."""

    counts: Ints
    numbers: Floats
    vectors: Floats
    basis: Floats
    """The intercept and the confounds, orthonormal over the training rows and carried on to the others."""
    lambdas: Floats

    # Screening, in single precision
    theta: Singles
    scales: Singles
    """What turns a feature's product with theta into its unit vector's; and a little under its reach."""
    listed: NDArray[np.int32]
    due: Singles
    """How far theta must have travelled before each listed feature could break its bound."""
    is_active: Flags

    # The active set
    features: Ints
    slots: Ints
    """Which of `columns` each active feature has, and then those that are free."""
    columns: Floats
    factor: Floats
    """Cholesky's upper factor of the active columns' products."""
    terms: Floats

    # Results, by lambda
    errors: Floats
    chosen: NDArray[np.int32]
    weights: Floats
