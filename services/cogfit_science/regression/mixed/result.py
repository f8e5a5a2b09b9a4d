"""What the fit of a mixed model gives."""

from typing import NamedTuple

from cogfit_science.numerics.arrays import Floats


class Mixed(NamedTuple):
    estimates: Floats
    errors: Floats
    """These are the estimates' standard errors."""
    df: Floats
    """The degrees of freedom are infinite where the statistic is a z."""
    participant_sd: float
    dispersion: float
    """This is the residual SD, or a gamma's coefficient of variation, or NaN for a binomial."""
    loglik: float
    converged: bool = True
