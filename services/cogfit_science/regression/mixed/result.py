"""What the fit of a mixed model gives."""

from collections.abc import Sequence
from typing import NamedTuple

from cogfit_science.numerics.arrays import Floats


class Mixed(NamedTuple):
    estimates: Floats
    errors: Floats
    """These are the estimates' standard errors."""
    df: Floats
    """The degrees of freedom are infinite where the statistic is a z."""
    random_sds: Sequence[float]
    """The SD of each random term, in their order, of which the intercept is the first."""
    dispersion: float
    """This is the residual SD, or a gamma's coefficient of variation, or NaN for a binomial."""
    loglik: float
    converged: bool = True
