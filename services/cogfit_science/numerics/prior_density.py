"""The log density of every prior, stated once for NumPy's arrays and for compiled code.

Each family is an exponential family in the same five statistics:

    ln p(x) = k + a x + b x^2 + c ln x + d (ln x)^2 + e ln(1 - x)

    family             a         b            c             d            e       k, before any truncation
    normal(m, s)       m / s^2   -1 / 2 s^2                                      -m^2 / 2 s^2 - ln(s sqrt(2 pi))
    lognormal(m, s)                           m / s^2 - 1   -1 / 2 s^2           the same
    gamma(n, r)        -r                     n - 1                              n ln r - ln Gamma(n)
    beta(p, q)                                p - 1                      q - 1   -ln B(p, q)
    uniform(l, u)                                                                -ln(u - l)

A prior cut off at the bounds (l, u) has ln(F(u) - F(l)) taken from k, where F is its distribution function.

This module does not load Numba, since the API plans with it. `prior_kernels` compiles it.
"""

from typing import Any, NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link


class Coefficients(NamedTuple):
    """The multiples a to e of the five statistics. Compiled code has them as a row of an array."""

    linear: float = 0
    square: float = 0
    log: float = 0
    log_square: float = 0
    log_complement: float = 0

    def with_jacobian(self, link: Link) -> Coefficients:
        """Returns those of the density of the linked value, p(x) dx/d(eta), still as a function of x."""
        assert link != Link.SQUARE
        return self._replace(
            log=self.log + (link != Link.IDENTITY), log_complement=self.log_complement + (link == Link.LOGIT)
        )


LINEAR, SQUARE, LOG, LOG_SQUARE, LOG_COMPLEMENT = range(len(Coefficients._fields))


def unnormalised[X: (float, Floats)](coefficients: Coefficients | Floats, x: X) -> tuple[X, X, X]:
    """Returns ln p(x) - k, and its first and second derivatives."""
    a, b, c = coefficients[LINEAR], coefficients[SQUARE], coefficients[LOG]
    d, e = coefficients[LOG_SQUARE], coefficients[LOG_COMPLEMENT]
    value, first = (a + b * x) * x, a + 2 * b * x
    second: Any = 2 * b
    if c != 0 or d != 0:
        log_x = np.log(x)
        d_log_x = c + 2 * d * log_x
        value += (c + d * log_x) * log_x
        first += d_log_x / x
        second += (2 * d - d_log_x) / (x * x)
    if e != 0:
        value += e * np.log(1 - x)
        first -= e / (1 - x)
        second -= e / ((1 - x) * (1 - x))
    return value, first, second
