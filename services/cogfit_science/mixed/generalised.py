"""Binomial and gamma mixed models, by adaptive Gauss-Hermite quadrature over each participant's intercept."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import digamma, expit, gammaln, logsumexp

from cogfit_science.arrays import Floats, Ints
from cogfit_science.mixed import Mixed

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(25)
_LOG_WEIGHTS = np.log(_WEIGHTS) + _NODES**2 / 2 - math.log(2 * math.pi) / 2
_STEP = 1e-5
_SEPARATED = 12.0  # log odds


class _Likelihood:
    """Of the coefficients, the participants' SD, and a gamma's log shape. Rows that are alike are merged."""

    def __init__(self, x: Floats, y: Floats, people: Ints, is_gamma: bool) -> None:
        cells, members = np.unique(np.column_stack([people, x]), axis=0, return_inverse=True)
        self.x, self.people, self.is_gamma = cells[:, 1:], cells[:, 0].astype(np.int64), is_gamma
        self.n, self.sums = np.bincount(members)[:, None], np.bincount(members, y)[:, None]
        self.by_person = csr_array((np.ones(len(cells)), (self.people, np.arange(len(cells)))))
        self.rows, self.log_sum = len(y), np.log(y).sum() if is_gamma else 0.0

    def _terms(self, eta: Floats, shape: float) -> tuple[Any, Any, Any]:
        """Each cell's log-likelihood but for a constant, its slope, and minus its curvature."""
        if self.is_gamma:
            ratios = self.sums * np.exp(-np.maximum(eta, -300))
            return -shape * (self.n * eta + ratios), shape * (ratios - self.n), shape * ratios
        p = expit(eta)
        return self.sums * eta - self.n * np.logaddexp(0, eta), self.sums - self.n * p, self.n * p * (1 - p)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """Minus the log-likelihood, and its gradient, for each row."""
        count = self.x.shape[1]
        fixed, sd = self.x @ parameters[:count, None], parameters[count]
        shape = math.exp(min(parameters[-1], 50)) if self.is_gamma else 1.0
        mode = np.zeros((self.by_person.shape[0], 1))
        for _ in range(200):
            _, slope, curvature = self._terms(fixed + sd * mode[self.people], shape)
            precision = 1 + sd**2 * (self.by_person @ curvature)
            step = (sd * (self.by_person @ slope) - mode) / precision
            mode += step / np.maximum(np.abs(sd * step), 1)
            if np.abs(step).max() < 1e-9:
                break
        z = mode + _NODES / np.sqrt(precision)
        value, slope, _ = self._terms(fixed + sd * z[self.people], shape)
        logs = (own := self.by_person @ value) - z**2 / 2 + _LOG_WEIGHTS - np.log(precision) / 2
        totals = logsumexp(logs, axis=1, keepdims=True)
        weights = np.exp(logs - totals)
        pulls = weights[self.people] * slope
        loglik, gradient = totals.sum(), [*(pulls.sum(axis=1) @ self.x), (pulls * z[self.people]).sum()]
        if self.is_gamma:
            loglik += self.rows * (shape * math.log(shape) - gammaln(shape)) + (shape - 1) * self.log_sum
            gradient.append(
                (weights * own).sum() + shape * (self.rows * (math.log(shape) + 1 - digamma(shape)) + self.log_sum)
            )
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
