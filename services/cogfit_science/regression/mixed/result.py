"""Mixed models with a random intercept for each participant."""

from typing import NamedTuple

from cogfit_science.numerics.arrays import Floats


class Mixed(NamedTuple):
    estimates: Floats
    errors: Floats
    df: Floats
    """Infinite where the statistic is a z."""
    participant_sd: float
    dispersion: float
    """The residual SD, or a gamma's coefficient of variation; NaN for a binomial."""
    loglik: float
    converged: bool = True
