"""Distributions, as users write them: priors for the methods, and populations to draw people from."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.fields import Number, Range, Spec, omitted

_Location = Annotated[Number, Field(ge=-1000, le=1000)]
_Spread = Annotated[Number, Field(ge=1e-4, le=1e6)]
_Shape = Annotated[Number, Field(ge=1, le=1e6)]  # below 1 the density is infinite at a bound


class Prior(Spec):
    """One distribution, on the parameter's own scale, cut off at the parameter's bounds."""

    normal: tuple[_Location, _Spread] | None = omitted()
    """Mean and standard deviation."""
    lognormal: tuple[_Location, _Spread] | None = omitted()
    """Mean and standard deviation of the log."""
    gamma: tuple[_Shape, _Spread] | None = omitted()
    """Shape and rate."""
    beta: tuple[_Shape, _Shape] | None = omitted()
    """The two shapes."""
    uniform: Range | None = omitted()
    """Lower and upper end."""

    @model_validator(mode="after")
    def _one_family(self) -> Self:
        if sum(getattr(self, family) is not None for family in Prior.model_fields) != 1:
            families = ", ".join(Prior.model_fields)
            raise ValueError(f'Give exactly one of {families}, such as {{"normal": [1, 0.5]}}.')
        return self

    @property
    def support(self) -> tuple[float, float]:
        if self.normal:
            return -math.inf, math.inf
        return self.uniform or (0, 1 if self.beta else math.inf)

    @property
    def coefficients(self) -> tuple[float, float, float, float, float]:
        """The log density, but for a constant, as multiples of x, x^2, ln x, (ln x)^2 and ln(1 - x)."""
        if self.normal:
            mean, sd = self.normal
            return mean / sd**2, -0.5 / sd**2, 0, 0, 0
        if self.lognormal:
            mean, sd = self.lognormal
            return 0, 0, mean / sd**2 - 1, -0.5 / sd**2, 0
        if self.gamma:
            shape, rate = self.gamma
            return -rate, 0, shape - 1, 0, 0
        if self.beta:
            return 0, 0, self.beta[0] - 1, 0, self.beta[1] - 1
        return 0, 0, 0, 0, 0


class Distribution(Prior):
    """How a parameter varies between people."""

    bounds: Range | None = omitted()
    """Where to cut it off; by default, at the parameter's bounds."""

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """With no regard to the bounds."""
        if self.gamma:
            return rng.gamma(self.gamma[0], 1 / self.gamma[1], count)
        family = next(name for name in Prior.model_fields if getattr(self, name))
        drawn: Floats = getattr(rng, family)(*getattr(self, family), count)
        return drawn


def cut_normal(mean: float, sd: float, lowest: float, highest: float) -> Distribution:
    return Distribution(normal=(mean, sd), bounds=(lowest, highest))
