"""Distributions, as users write them: priors for the methods, and populations to draw people from.

`prior_density` has their equations.
"""

import math
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.prior_density import Coefficients, unnormalised
from cogfit_science.specs.fields import Number, Range, Spec, omitted

_Location = Annotated[Number, Field(ge=-1000, le=1000)]
_Scale = Annotated[Number, Field(ge=1e-4, le=1e6)]
_Shape = Annotated[Number, Field(ge=1, le=1e6)]  # Below 1, the density is infinite at a bound.


class Prior(Spec):
    """One distribution, on the parameter's own scale, cut off at the parameter's bounds."""

    normal: tuple[_Location, _Scale] | None = omitted()
    """Mean and standard deviation."""
    lognormal: tuple[_Location, _Scale] | None = omitted()
    """Mean and standard deviation of the log."""
    gamma: tuple[_Shape, _Scale] | None = omitted()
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
    def coefficients(self) -> Coefficients:
        if self.normal:
            mean, sd = self.normal
            return Coefficients(linear=mean / sd**2, square=-0.5 / sd**2)
        if self.lognormal:
            mean, sd = self.lognormal
            return Coefficients(log=mean / sd**2 - 1, log_square=-0.5 / sd**2)
        if self.gamma:
            shape, rate = self.gamma
            return Coefficients(linear=-rate, log=shape - 1)
        if self.beta:
            return Coefficients(log=self.beta[0] - 1, log_complement=self.beta[1] - 1)
        return Coefficients()

    def within(self, bounds: tuple[float, float]) -> tuple[float, float]:
        """Returns the part of the support that lies within the bounds."""
        return max(bounds[0], self.support[0]), min(bounds[1], self.support[1])

    def log_constant(self, bounds: tuple[float, float]) -> float:
        """Returns the k with which the density integrates to 1 between the bounds."""
        return _log_constant(self, *self.within(bounds))

    def log_density(self, x: Floats, bounds: tuple[float, float]) -> Floats:
        """Returns the normalised log density of the prior cut off at the bounds."""
        lower, upper = self.within(bounds)
        inside = (x >= lower) & (x <= upper)
        return np.where(inside, _log_height(self, x) + self.log_constant(bounds), -np.inf)


def _log_height(prior: Prior, x: Floats) -> Floats:
    with np.errstate(all="ignore"):
        heights = unnormalised(prior.coefficients, x)[0]
    return np.where(np.isnan(heights), -np.inf, heights)


@lru_cache(256)
def _log_constant(prior: Prior, lower: float, upper: float) -> float:
    from scipy import special

    ends = np.array([lower, upper])
    if prior.lognormal:
        return _log_constant(Prior(normal=prior.lognormal), *Link.LOG.linked(ends).tolist())
    if prior.normal:
        mean, sd = prior.normal
        constant = -0.5 * (mean / sd) ** 2 - math.log(sd * math.sqrt(2 * math.pi))
        below, above = special.ndtr((ends - mean) / sd), special.ndtr((mean - ends) / sd)
    elif prior.gamma:
        shape, rate = prior.gamma
        constant = shape * math.log(rate) - math.lgamma(shape)
        below, above = special.gammainc(shape, rate * ends), special.gammaincc(shape, rate * ends)
    elif prior.beta:
        constant = -special.betaln(*prior.beta)
        below, above = special.betainc(*prior.beta, ends), special.betaincc(*prior.beta, ends)
    else:
        return -math.log(upper - lower)
    smaller, larger = below if below[0] < 0.5 else above[::-1]
    if larger - smaller > max(1e-280, 1e-6 * larger):
        return constant - math.log(larger - smaller)
    return -_log_integral(prior, ends)


def _log_integral(prior: Prior, ends: Floats) -> float:
    """Integrates the unnormalised density by Gauss-Legendre quadrature, where F(u) - F(l) underflows or cancels.

    The bounds are then far out in a tail, or very close. The density is log-concave, so from the higher end it falls
    at least as fast as its tangent there, and 40 of that tangent's decay lengths hold all the mass.
    """
    higher, (nodes, weights) = _log_height(prior, ends).argmax(), np.polynomial.legendre.leggauss(48)
    with np.errstate(all="ignore"):
        reach = np.fmin(ends[1] - ends[0], 40 / np.abs(unnormalised(prior.coefficients, ends)[1][higher]))
        x = ends[higher] + (-1 if higher else 1) * reach * (nodes + 1) / 2
        return float(np.logaddexp.reduce(_log_height(prior, x) + np.log(weights)) + np.log(reach / 2))


class Distribution(Prior):
    """How a parameter varies between people."""

    bounds: Range | None = omitted()
    """Where to cut it off; by default, at the parameter's bounds."""

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws values with no regard to the bounds."""
        if self.gamma:
            return rng.gamma(self.gamma[0], 1 / self.gamma[1], count)
        family = next(name for name in Prior.model_fields if getattr(self, name))
        drawn: Floats = getattr(rng, family)(*getattr(self, family), count)
        return drawn


def cut_normal(mean: float, sd: float, lowest: float, highest: float) -> Distribution:
    return Distribution(normal=(mean, sd), bounds=(lowest, highest))
