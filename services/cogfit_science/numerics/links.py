"""The scale on which a formula's terms add up."""

from enum import IntEnum

import numpy as np

from cogfit_science.design.model import Parameter
from cogfit_science.numerics.arrays import Floats

_MARGIN = 1e-4


class Scale(IntEnum):
    IDENTITY = 0
    LOG = 1
    LOGIT = 2

    @classmethod
    def of(cls, parameter: Parameter) -> "Scale":
        lowest, highest = parameter.bounds
        return cls.IDENTITY if lowest < 0 else cls.LOGIT if highest <= 1 and lowest == 0 else cls.LOG

    def inside(self, bounds: tuple[float, float]) -> tuple[float, float]:
        """Bounds that have a finite place on this scale."""
        lower, upper = bounds
        if self != Scale.IDENTITY:
            lower = lower or min(_MARGIN, upper / 2)
        return lower, max(1 - _MARGIN, (1 + lower) / 2) if self == Scale.LOGIT and upper == 1 else upper

    def linked(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return values if self == Scale.IDENTITY else np.log(values if self == Scale.LOG else values / (1 - values))

    def natural(self, linked: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (
                linked if self == Scale.IDENTITY else np.exp(linked) if self == Scale.LOG else 1 / (1 + np.exp(-linked))
            )
