"""Each family's likelihood as a weighted least-squares problem, near the present linear predictor.

A cell has m rows with the mean outcome y. Its linear predictor is known as Normal(eta, s²), and E averages over that.

                mean            weight w         working response t
    gaussian    eta             m                y
    gamma       exp(eta)        m                eta + y exp(s² / 2 - eta) - 1
    binomial    P = expit(eta)  m E[P (1 - P)]   eta + (y - E[P]) / E[P (1 - P)]

With s = 0 this is penalised quasi-likelihood, whose bias grows as a person's trials get fewer, and so would differ
between groups with unequal trials. The averages remove most of it, as in a Gaussian variational approximation.

Sources: Breslow & Clayton (1993), Journal of the American Statistical Association 88, 9-25; Ormerod & Wand (2012),
Journal of Computational and Graphical Statistics 21, 2-17.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.regression.mixed.cells import Cells

SEPARATED = 12.0
"""Log odds beyond this mean that some cell is all right or all wrong, so that its estimate is not finite."""

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_NORMAL = list(zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True))


class Working(NamedTuple):
    weights: Floats
    responses: Floats
    squares: float
    """The weighted sum of squares within the cells."""


class Family(NamedTuple):
    start: Callable[[Floats, Floats], Floats]
    """Gives a finite linear predictor from a total and its count."""
    working: Callable[[Cells, Floats, Floats], Working]
    """Takes each cell's eta and s²."""
    is_linear: bool = False
    has_dispersion: bool = True


def _gaussian_working(cells: Cells, eta: Floats, variances: Floats) -> Working:
    return Working(cells.counts, cells.means, cells.squares.sum())


def _gamma_working(cells: Cells, eta: Floats, variances: Floats) -> Working:
    inverse_means = np.exp(variances / 2 - eta)
    return Working(cells.counts, eta + cells.means * inverse_means - 1, float(cells.squares @ np.square(inverse_means)))


def _binomial_working(cells: Cells, eta: Floats, variances: Floats) -> Working:
    sds, (expected, spread) = np.sqrt(variances), np.zeros((2, len(eta)))
    for node, weight in _NORMAL:
        chances = 1 / (1 + np.exp(np.clip(-eta - node * sds, -30, 30)))
        expected += weight * chances
        spread += weight * chances * (1 - chances)
    return Working(cells.counts * spread, eta + (cells.means - expected) / spread, 0.0)


FAMILIES = {
    "gaussian": Family(lambda total, count: total / count, _gaussian_working, is_linear=True),
    "gamma": Family(lambda total, count: np.log(total / count), _gamma_working),
    "binomial": Family(
        lambda total, count: np.log((total + 0.5) / (count - total + 0.5)), _binomial_working, has_dispersion=False
    ),
}
