"""The links of `links`, compiled. Each takes a Link's number, which may have been stored as a float."""

import math

from cogfit_science.numerics.compiled import inline
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.special import exp

IDENTITY, LOG, LOGIT, SQUARE = map(int, Link)


@inline
def linked(link: float, value: float) -> float:
    if link == IDENTITY:
        return value
    return value * value if link == SQUARE else math.log(value if link == LOG else value / (1 - value))


@inline
def natural(link: float, eta: float) -> float:
    if link == IDENTITY:
        return eta
    if link == SQUARE:
        return math.sqrt(max(eta, 1e-200))  # the floor keeps the chain rule's 0 / 0 at its limit
    odds = exp(min(eta, 600.0))
    return odds if link == LOG else odds / (1 + odds)


@inline
def natural_derivative(link: float, value: float) -> float:
    """The derivative of the natural value in the linked one, at the natural `value`."""
    if link == IDENTITY:
        return 1.0
    return 0.5 / value if link == SQUARE else (value if link == LOG else value * (1 - value))
