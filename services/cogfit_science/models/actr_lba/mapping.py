"""The mapping between ACT-R's parameters and the LBA's (van der Velde et al., 2021), with the RTs that both predict."""

from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from cogfit_science.models.actr_lba.race import Values
from cogfit_science.specs.fields import Count, Number, Spec, omitted

_Mean = Annotated[Number, Field(ge=-20, le=20)]
_Spread = Annotated[Number, Field(ge=0.05, le=10)]
_Time = Annotated[Number, Field(ge=0, le=60)]


class ActR(Spec):
    mu_c: _Mean
    mu_f: _Mean
    sigma_c: _Spread = 1.0
    sigma_f: _Spread = 1.0
    F: Annotated[Number, Field(gt=0, le=2000)] = 1.0
    start_range: Annotated[Number, Field(ge=0, le=1)] = 0.0
    t_er: _Time = 0.0


class Lba(Spec):
    """An LBA with lognormal rates, under rtdists' names. The correct response comes first."""

    A: Annotated[Number, Field(ge=0)]
    b: Annotated[Number, Field(ge=1e-6, le=2000)]
    t0: _Time = 0.0
    meanlog_v: tuple[_Mean, _Mean]
    sdlog_v: tuple[_Spread, _Spread] = (1.0, 1.0)

    @model_validator(mode="after")
    def _starts_below_threshold(self) -> Self:
        if self.b < self.A:
            raise ValueError("A cannot be above the threshold b.")
        return self


class MappingSpec(Spec):
    actr: ActR | None = omitted()
    lba: Lba | None = omitted()
    points: Annotated[Count, Field(ge=2, le=5000)] = 200
    max_rt: Annotated[Number, Field(gt=0, le=3600)] | None = omitted()
    """By default, the time by which 99% of the responses have come."""

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.actr is None) == (self.lba is None):
            raise ValueError("Give either actr or lba.")
        return self


class Mapped(BaseModel, use_attribute_docstrings=True):
    actr: dict[str, float]
    lba: dict[str, float | list[float]]
    accuracy: float
    rt: list[float]
    correct: list[float]
    """The density of a correct response at each RT. Its area is the accuracy."""
    error: list[float]


def mapped(spec: MappingSpec) -> Mapped:
    """F is the mean distance b - A/2, and start_range is A / b. The activations are the log rates."""
    if lba := spec.lba:
        actr = Values(*lba.meanlog_v, *lba.sdlog_v, F=lba.b - lba.A / 2, start_range=lba.A / lba.b, t_er=lba.t0)
    else:
        actr = Values(**dict(spec.actr or {}))
    times, cumulative = actr.cumulative()
    rts = np.linspace(0, spec.max_rt or np.interp(0.99, cumulative.sum(axis=0), times), spec.points)
    error, correct = actr.densities(rts).tolist()
    rates = {"meanlog_v": [actr.mu_c, actr.mu_f], "sdlog_v": [actr.sigma_c, actr.sigma_f]}
    return Mapped(
        actr={name: getattr(actr, name) for name in ActR.model_fields},
        lba={"A": actr.A, "b": actr.b, "t0": actr.t_er, **rates},
        accuracy=cumulative[1, -1],
        rt=rts.tolist(),
        correct=correct,
        error=error,
    )
