"""The linear mixed model with a random intercept, by REML, with Satterthwaite's degrees of freedom.

Participant i has n_i of the N rows, and the design matrix X has p columns:

    y_i = X_i beta + b_i + e_i,    b_i ~ Normal(0, theta² sigma²),    e_i ~ Normal(0, sigma² I)

So y_i has the covariance sigma² V_i, where V_i = I + theta² 1 1ᵀ and |V_i| = 1 + n_i theta². Let m_i be the row of the
participant's means of [X y], and W be [X y] less those means. One QR decomposition gives the triangular factor of

    [X y]ᵀ V⁻¹ [X y] = WᵀW + Σ_i m_iᵀ m_i n_i / (1 + n_i theta²) = RᵀR,    R = | R_X  r_Xy |
                                                                               | 0    r    |

The REML deviance, which is -2 times the restricted log-likelihood, and the estimates are

    D(theta, sigma) = Σ_i ln(1 + n_i theta²) + 2 ln |R_X| + r² / sigma² + (N - p) ln(2π sigma²)
    sigma² = r² / (N - p)
    beta   = R_X⁻¹ r_Xy,    with the variances v = sigma² diag(R_X⁻¹ R_X⁻ᵀ)

which leaves a search in theta alone. With derivatives in (ln theta, ln sigma), by central differences, and H the
Hessian of D, coefficient k has the degrees of freedom

    df_k = 2 v_k² / (∇v_kᵀ (2 H⁻¹) ∇v_k),    or N - p if theta = 0

Sources: Bates, Mächler, Bolker & Walker (2015), Journal of Statistical Software 67(1), for lme4's deviance;
Satterthwaite (1946), Biometrics Bulletin 2, 110-114, as lmerTest applies it: Kuznetsova, Brockhoff & Christensen
(2017), Journal of Statistical Software 82(13).
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize_scalar

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.mixed.result import Mixed

_THETAS = np.concatenate([[0], np.geomspace(1e-3, 1e5, 81)])
_STEP = 1e-3


def fit(x: Floats, y: Floats, people: Ints) -> Mixed:
    """`x` is the design matrix, and `people` numbers each row's participant from 0."""
    sizes, both = np.bincount(people), np.column_stack([x, y])
    means = np.array([np.bincount(people, column) for column in both.T]).T / sizes[:, None]
    within, df = np.linalg.qr(both - means[people], mode="r"), len(y) - x.shape[1]

    def factor(theta: float) -> Floats:
        between = means * np.sqrt(sizes / (1 + sizes * theta**2))[:, None]
        return np.asarray(np.linalg.qr(np.vstack([within, between]), mode="r"))

    def sigma_at(theta: float) -> float:
        return float(abs(factor(theta)[-1, -1]) / math.sqrt(df))

    def deviance(theta: float, sigma: float | None = None) -> float:
        *pivots, residual = np.abs(np.diag(factor(theta)))
        sigma = sigma or residual / math.sqrt(df)
        determinants = np.log1p(sizes * theta**2).sum() + 2 * np.log(pivots).sum()
        return float(determinants + (residual / sigma) ** 2 + df * math.log(2 * math.pi * sigma**2))

    def variances(theta: float, sigma: float) -> Floats:
        of_beta: Floats = sigma**2 * np.square(np.linalg.inv(factor(theta)[:-1, :-1])).sum(axis=1)
        return of_beta

    # With one row a person, nothing tells their intercepts from the residuals.
    best = int(np.argmin([deviance(theta) for theta in _THETAS])) if sizes.max() > 1 else 0
    ends = _THETAS[max(best - 1, 0)], _THETAS[min(best + 1, len(_THETAS) - 1)]
    theta = float(minimize_scalar(deviance, bounds=ends, options={"xatol": 1e-10}).x) if best else 0.0
    sigma, triangle = sigma_at(theta), factor(theta)
    estimates = solve_triangular(triangle[:-1, :-1], triangle[:-1, -1])
    degrees = _satterthwaite(deviance, variances, theta, sigma) if theta else np.full(len(estimates), float(df))
    return Mixed(estimates, np.sqrt(variances(theta, sigma)), degrees, [theta * sigma], sigma, -deviance(theta) / 2)


def _satterthwaite(
    deviance: Callable[[float, float], float], variances: Callable[[float, float], Floats], theta: float, sigma: float
) -> Floats:
    point, steps = np.array([theta, sigma]), _STEP * np.eye(2)
    differences = [variances(*point * np.exp(step)) - variances(*point * np.exp(-step)) for step in steps]
    d_variances = np.array(differences) / (2 * _STEP)

    def second_difference(first: Floats, second: Floats) -> float:
        return sum(i * j * deviance(*point * np.exp(i * first + j * second)) for i in (1, -1) for j in (1, -1))

    hessian = np.array([[second_difference(first, second) for first in steps] for second in steps]) / (2 * _STEP) ** 2
    covariance = 2 * np.linalg.pinv(hessian)
    degrees: Floats = 2 * variances(theta, sigma) ** 2 / np.einsum("ik,ij,jk->k", d_variances, covariance, d_variances)
    return degrees
