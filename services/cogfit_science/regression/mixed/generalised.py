"""Binomial and gamma mixed models, by maximum likelihood."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, gammaln

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.mixed.quadrature import integrate
from cogfit_science.regression.mixed.result import Mixed

_STEP = 1e-5
_SEPARATED = 12.0  # log odds


class _Likelihood:
    """Of the coefficients, the participants' SD, and a gamma's log shape. Rows that are alike are merged."""

    def __init__(self, x: Floats, y: Floats, people: Ints, is_gamma: bool) -> None:
        order = np.lexsort((*x.T, people))
        x, people = x[order], people[order]
        firsts = np.flatnonzero(np.diff(x, axis=0, prepend=np.nan).any(axis=1) | (np.diff(people, prepend=-1) != 0))
        self.x, self.ends = x[firsts], np.append(0, np.bincount(people[firsts]).cumsum())
        self.counts, self.totals = np.diff(firsts, append=len(y)).astype(float), np.add.reduceat(y[order], firsts)
        self.is_gamma, self.rows, self.log_sum = is_gamma, len(y), np.log(y).sum() if is_gamma else 0.0

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """Minus the log-likelihood, and its gradient, for each row."""
        count, pulls = self.x.shape[1], np.zeros(len(self.x))
        fixed, sd = self.x @ parameters[:count], float(parameters[count])
        shape = math.exp(np.clip(parameters[-1], -50, 50)) if self.is_gamma else 0.0
        loglik, by_sd, by_shape = integrate(fixed, self.counts, self.totals, self.ends, sd, shape, pulls)
        gradient = [*(pulls @ self.x), by_sd]
        if self.is_gamma:
            loglik += self.rows * (shape * math.log(shape) - gammaln(shape)) + (shape - 1) * self.log_sum
            gradient.append(by_shape + shape * (self.rows * (math.log(shape) + 1 - digamma(shape)) + self.log_sum))
        return -loglik / self.rows, -np.array(gradient) / self.rows


def fit(x: Floats, y: Floats, people: Ints, is_gamma: bool) -> Mixed:
    """With a logit link for the binomial, and a log link for the gamma."""
    # Orthonormal columns put the coefficients on one scale, whatever the covariates' units.
    back = np.linalg.inv(np.linalg.qr(x, mode="r")) * math.sqrt(len(y))
    likelihood, count = _Likelihood(x, y, people, is_gamma), x.shape[1]
    likelihood.x = likelihood.x @ back
    linked = np.log(y) if is_gamma else np.full(len(y), math.log(y.mean() / (1 - y.mean())))
    start = [*(linked @ x @ back / len(y)), *([0.5 * linked.std(), -2 * math.log(linked.std())] if is_gamma else [0.5])]
    point = minimize(likelihood, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-15, "gtol": 1e-9}).x

    steps = _STEP * np.eye(len(point))
    hessian = np.array([likelihood(point + s)[1] - likelihood(point - s)[1] for s in steps]) * len(y) / (2 * _STEP)
    covariance, (cost, gradient) = np.linalg.pinv((hessian + hessian.T) / 2), likelihood(point)
    variances = np.einsum("ij,jk,ik->i", back, covariance[:count, :count], back)
    separated = not is_gamma and np.abs(likelihood.x @ point[:count]).max() > _SEPARATED
    converged = not separated and variances.min() > 0 and gradient @ covariance @ gradient * len(y) ** 2 < 1e-3
    return Mixed(
        estimates=back @ point[:count],
        errors=np.sqrt(variances) if converged else np.full(count, np.nan),
        df=np.full(count, np.inf),
        participant_sd=abs(point[count]) * (abs(point[count]) > 1e-4),
        dispersion=math.exp(-point[-1] / 2) if is_gamma else math.nan,
        loglik=-cost * len(y),
        converged=bool(converged),
    )
