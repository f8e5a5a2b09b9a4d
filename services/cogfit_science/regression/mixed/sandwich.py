"""Standard errors and degrees of freedom that hold whatever the variances are, if participants are independent.

The estimates solve Σ_i s_i = 0. Participant i has the score s_i = X_iᵀ V_i⁻¹ e_i and the information
P_i = X_iᵀ V_i⁻¹ X_i, under a working covariance V_i. In coordinates where Σ_i P_i = I, a coefficient is c · beta, and

    d_i = (I - P_i)^(-1/2) c,    variance = Σ_i (d_i · s_i)²

The factor (I - P_i)^(-1/2) makes up for the pull that a participant has on the fit (CR2). If the working covariance
is right, the terms d_i · s_i have the covariances

    W_ij = [i = j] d_iᵀ P_i d_i - g_i · g_j,    g_i = P_i d_i

Each group of participants then gets a scale k_i = Σ (d · s)² / Σ W_ii, with sums over the group, and

    df = (Σ_i k_i W_ii)² / Σ_ij k_i k_j W_ij²

So two conditions give the paired t test, and two groups give Welch's.

Sources: Bell & McCaffrey (2002), Survey Methodology 28, 169-181; Pustejovsky & Tipton (2018), Journal of Business &
Economic Statistics 36, 672-683; Welch (1947), Biometrika 34, 28-35.
"""

import numpy as np
from scipy.sparse import csc_array

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.mixed.cells import to_orthonormal

_ALONE = 1e-6
"""A participant whose leverage is this close to 1 sets that combination of the coefficients alone."""
_LEAST_SEEN = 0.95
"""The residuals must show this share of a coefficient's variance, and show none of what one participant sets."""


def by_person(columns: Floats, people: Ints) -> csc_array:
    """Returns a matrix with a block of rows for each participant, such that its product with A stacks each C_iᵀ A_i."""
    rows, width = columns.shape
    places = people[:, None] * width + np.arange(width)
    shape = (int(people.max()) + 1) * width, rows
    return csc_array((columns.ravel(), places.ravel(), np.arange(rows + 1) * width), shape=shape)


def robust_errors(information: Floats, scores: Floats, contrasts: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Returns the standard error and degrees of freedom of each row of `contrasts`, or NaN if it rests on one person.

    `information` and `scores` are by participant. `scores` has a last axis of data sets, over which the variance is
    averaged.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(information.sum(axis=0)))
    leverages, axes = np.linalg.eigh(whitening @ information @ whitening.T)
    leverages, whitened = leverages.clip(0, 1)[:, :, None], whitening @ contrasts.T
    along_axes = np.where(leverages < 1 - _ALONE, axes.mT @ whitened, 0)
    directions = along_axes / np.sqrt(np.maximum(1 - leverages, _ALONE))
    observed = np.square(directions.mT @ (axes.mT @ (whitening @ scores))).mean(axis=2)
    expected, pulls = (leverages * np.square(along_axes)).sum(axis=1), axes @ (leverages * directions)

    df = np.full(len(contrasts), np.nan)
    is_seen = expected.sum(axis=0) > _LEAST_SEEN * np.square(whitened).sum(axis=0)
    for k in np.flatnonzero(is_seen):
        # Where everyone has the same value, the working covariance sets the degrees of freedom.
        seen = observed[:, k] if observed[:, k].any() else expected[:, k]
        in_groups = np.bincount(groups, expected[:, k])
        scales = (np.bincount(groups, seen) / np.maximum(in_groups, 1e-12 * in_groups.sum()))[groups]
        scaled = pulls[:, :, k] * np.sqrt(scales)[:, None]
        off_diagonal = np.square(scaled.T @ scaled).sum() - np.square(np.square(scaled).sum(axis=1)).sum()
        df[k] = seen.sum() ** 2 / (np.square(scales * expected[:, k]).sum() + off_diagonal)
    return np.where(np.isnan(df), np.nan, np.sqrt(observed.sum(axis=0))), df


def least_squares(x: Floats, y: Floats, people: Ints, groups: Ints) -> tuple[Floats, Floats, Floats]:
    """Returns the coefficients for each column of `y`, and their robust errors and df, pooled over those columns."""
    to_columns = to_orthonormal(x)
    x = x @ to_columns
    betas, blocks, shape = x.T @ y / len(x), by_person(x, people), (len(groups), x.shape[1], -1)
    information, scores = (blocks @ x).reshape(shape), (blocks @ (y - x @ betas)).reshape(shape)
    return to_columns @ betas, *robust_errors(information, scores, to_columns, groups)
