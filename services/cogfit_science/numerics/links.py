"""Links: the scales on which a formula's terms add up, and on which a method moves a parameter.

A link g takes a natural value x to a linked one, eta = g(x):

    link       g(x)              inverse              dx/d(eta)
    identity   x                 eta                  1
    log        ln x              e^eta                x
    logit      ln(x / (1 - x))   1 / (1 + e^-eta)     x (1 - x)
    square     x^2               sqrt(eta)            1 / (2 x)

These are for arrays. Compiled code has them for single numbers in `link_kernels`.
"""

from enum import IntEnum

import numpy as np

from cogfit_science.numerics.arrays import Floats

_MARGIN = 1e-4


class Link(IntEnum):
    IDENTITY = 0
    LOG = 1
    LOGIT = 2
    SQUARE = 3
    """For a width that the likelihood is even in, and so has no derivative in at 0."""

    @classmethod
    def for_bounds(cls, bounds: tuple[float, float]) -> Link:
        """The link that keeps any sum of a formula's terms at the right sign, and a share below 1."""
        lowest, highest = bounds
        return cls.IDENTITY if lowest < 0 else cls.LOGIT if highest <= 1 and lowest == 0 else cls.LOG

    def inside(self, bounds: tuple[float, float]) -> tuple[float, float]:
        """Moves a bound of 0 or 1 inwards where this link would take it to infinity."""
        lower, upper = bounds
        if self in (Link.LOG, Link.LOGIT):
            lower = lower or min(_MARGIN, upper / 2)
        return lower, max(1 - _MARGIN, (1 + lower) / 2) if self == Link.LOGIT and upper == 1 else upper

    def linked(self, natural: Floats) -> Floats:
        if self in (Link.IDENTITY, Link.SQUARE):
            return natural if self == Link.IDENTITY else natural**2
        with np.errstate(divide="ignore"):
            return np.log(natural if self == Link.LOG else natural / (1 - natural))

    def natural(self, linked: Floats) -> Floats:
        if self in (Link.IDENTITY, Link.SQUARE):
            return linked if self == Link.IDENTITY else np.sqrt(linked)
        with np.errstate(over="ignore"):
            return np.exp(linked) if self == Link.LOG else 1 / (1 + np.exp(-linked))
