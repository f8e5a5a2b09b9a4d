"""The linear mixed model, by REML, with Satterthwaite's degrees of freedom."""

import math

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize_scalar

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.mixed.result import Mixed

_RATIOS = np.concatenate([[0], np.geomspace(1e-3, 1e5, 81)])
_STEP = 1e-3


def fit(x: Floats, y: Floats, people: Ints) -> Mixed:
    """Everything is a function of theta, the ratio of the participants' SD to the residual one."""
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
        found: Floats = sigma**2 * np.square(np.linalg.inv(factor(theta)[:-1, :-1])).sum(axis=1)
        return found

    best = int(np.argmin([deviance(ratio) for ratio in _RATIOS]))
    ends = _RATIOS[max(best - 1, 0)], _RATIOS[min(best + 1, len(_RATIOS) - 1)]
    theta = float(minimize_scalar(deviance, bounds=ends, options={"xatol": 1e-10}).x) if best else 0.0
    sigma, triangle = sigma_at(theta), factor(theta)
    estimates, own = solve_triangular(triangle[:-1, :-1], triangle[:-1, -1]), variances(theta, sigma)

    degrees = np.full(len(own), float(df))
    if theta:  # by the delta method, on the logs of theta and sigma
        point, steps = np.array([theta, sigma]), _STEP * np.eye(2)
        slopes = np.array([variances(*point * np.exp(s)) - variances(*point * np.exp(-s)) for s in steps]) / (2 * _STEP)
        corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
        hessian = [
            [sum(w * deviance(*point * np.exp(i * a + j * b)) for i, j, w in corners) for a in steps] for b in steps
        ]
        covariance = 2 * np.linalg.pinv(np.array(hessian) / (2 * _STEP) ** 2)
        degrees = 2 * own**2 / np.einsum("ik,ij,jk->k", slopes, covariance, slopes)
    return Mixed(estimates, np.sqrt(own), degrees, theta * sigma, sigma, -deviance(theta) / 2)
