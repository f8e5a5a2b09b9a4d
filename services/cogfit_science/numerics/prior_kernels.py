"""The log density of `prior_density`, compiled."""

import math

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline
from cogfit_science.numerics.prior_density import LOG, LOG_SQUARE, unnormalised

_ZERO = 1e-100  # The square link gives this for 0.

_unnormalised = inline(unnormalised)


@inline
def log_prior(coefficients: Floats, x: float) -> tuple[float, float, float]:
    """Returns a prior's log density without its constant, and the first and second derivatives."""
    if x <= _ZERO and (coefficients[LOG] != 0 or coefficients[LOG_SQUARE] != 0):
        return -math.inf, 0.0, 0.0
    return _unnormalised(coefficients, x)
