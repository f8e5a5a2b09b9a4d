"""Binomial and gamma mixed models with a random intercept, by maximum likelihood.

A row of participant i, with the row x of the design matrix, has the linear predictor

    eta = x · beta + sd z_i,    z_i ~ Normal(0, 1)

    binomial    P(y = 1) = 1 / (1 + exp(-eta))
    gamma       y has the mean exp(eta) and the shape k, so its coefficient of variation is 1 / √k

`quadrature.py` integrates over each z_i. It leaves out the gamma's terms that have no eta, which over the N rows are

    N (k ln k - ln Γ(k)) + (k - 1) Σ ln y

L-BFGS-B maximises the log-likelihood in beta, sd and ln k. The standard errors are Wald's, from the inverse of the
Hessian, which is taken by central differences of the gradient.

Source: Pinheiro & Chao (2006), Journal of Computational and Graphical Statistics 15, 58-81. The binomial model is that
of lme4's `glmer(y ~ x + (1 | participant), family = binomial, nAGQ = 25)`.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.mixed.cells import merge, to_orthonormal
from cogfit_science.regression.mixed.families import SEPARATED
from cogfit_science.regression.mixed.quadrature import integrate
from cogfit_science.regression.mixed.result import Mixed

_STEP = 1e-5


def _unpack(parameters: Floats, coefficients: int) -> tuple[Floats, float, float]:
    """Return beta, sd and ln k, which is NaN for a binomial."""
    sd, *log_shape = parameters[coefficients:].tolist()
    return parameters[:coefficients], sd, log_shape[0] if log_shape else math.nan


class _Likelihood:
    """A function of beta, sd and, for a gamma, ln k."""

    def __init__(self, x: Floats, y: Floats, people: Ints, is_gamma: bool) -> None:
        cells = merge(x, y, people)
        self.x, self.ends = cells.x, np.append(0, np.bincount(cells.people).cumsum())
        self.counts, self.totals = cells.counts, cells.counts * cells.means
        self.is_gamma, self.rows, self.log_sum = is_gamma, len(y), np.log(y).sum() if is_gamma else 0.0

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """Return minus the log-likelihood, and its gradient, both divided by the number of rows."""
        count, d_fixed = self.x.shape[1], np.zeros(len(self.x))
        beta, sd, log_shape = _unpack(parameters, count)
        fixed = self.x @ beta
        shape = math.exp(np.clip(log_shape, -50, 50)) if self.is_gamma else 0.0
        loglik, d_sd, d_log_shape = integrate(fixed, self.counts, self.totals, self.ends, sd, shape, d_fixed)
        gradient = [*(d_fixed @ self.x), d_sd]
        if self.is_gamma:
            loglik += self.rows * (shape * math.log(shape) - gammaln(shape)) + (shape - 1) * self.log_sum
            gradient.append(d_log_shape + shape * (self.rows * (math.log(shape) + 1 - digamma(shape)) + self.log_sum))
        return -loglik / self.rows, -np.array(gradient) / self.rows


def fit(x: Floats, y: Floats, people: Ints, is_gamma: bool) -> Mixed:
    """`x` is the design matrix, and `people` numbers each row's participant from 0."""
    to_columns = to_orthonormal(x)
    likelihood, count = _Likelihood(x, y, people, is_gamma), x.shape[1]
    likelihood.x = likelihood.x @ to_columns
    linked = np.log(y) if is_gamma else np.full(len(y), math.log(y.mean() / (1 - y.mean())))
    start = [
        *(linked @ x @ to_columns / len(y)),
        *([0.5 * linked.std(), -2 * math.log(linked.std())] if is_gamma else [0.5]),
    ]
    point = minimize(likelihood, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-15, "gtol": 1e-9}).x

    steps = _STEP * np.eye(len(point))
    hessian = np.array([likelihood(point + s)[1] - likelihood(point - s)[1] for s in steps]) * len(y) / (2 * _STEP)
    covariance, (cost, gradient) = np.linalg.pinv((hessian + hessian.T) / 2), likelihood(point)
    variances = np.einsum("ij,jk,ik->i", to_columns, covariance[:count, :count], to_columns)
    beta, sd, log_shape = _unpack(point, count)
    separated = not is_gamma and np.abs(likelihood.x @ beta).max() > SEPARATED
    converged = not separated and variances.min() > 0 and gradient @ covariance @ gradient * len(y) ** 2 < 1e-3
    return Mixed(
        estimates=to_columns @ beta,
        errors=np.sqrt(variances) if converged else np.full(count, np.nan),
        df=np.full(count, np.inf),
        random_sds=[abs(sd) * (abs(sd) > 1e-4)],
        dispersion=math.exp(-log_shape / 2),
        loglik=-cost * len(y),
        converged=bool(converged),
    )
