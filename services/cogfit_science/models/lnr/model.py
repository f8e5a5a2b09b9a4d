"""The lognormal race (Heathcote & Love, 2012): each response's finishing time is lognormal, and the first wins.

The RT is that time plus t0. `likelihoods.race.lognormal_time` has an accumulator's density and survivor.
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Parameter
from cogfit_science.likelihoods.race import accumulators
from cogfit_science.likelihoods.race.starts import Sketch
from cogfit_science.models.choice import ChoiceSpec, race_model
from cogfit_science.models.shared_parameters import LAPSE, T0, by_match
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.reporting import references

M = Parameter(
    "m",
    "Mean of the log finishing time",
    -0.4,
    (-20, 20),
    Prior(normal=(-0.5, 2.5)),
    open_ends=(True, True),
    population=Distribution(normal=(-0.4, 0.25)),
    formula="~ match",
    effects={"match[true]": Distribution(normal=(-0.7, 0.2))},
)
S = Parameter(
    "s",
    "Standard deviation of the log finishing time",
    0.5,
    (0.05, 10),
    Prior(lognormal=(0, 0.75)),
    link=Link.LOG,
    open_ends=(False, True),
    population=Distribution(lognormal=(-0.7, 0.2)),
)


def _from_sketch(sketch: Sketch, fixed: Mapping[str, float]) -> Floats:
    return np.array(np.broadcast_arrays(-sketch.speeds, sketch.sigmas, sketch.t0, sketch.lapse)).T


class LnrSpec(ChoiceSpec):
    name: Literal["lnr"]

    def build(self) -> Model:
        return race_model(
            self,
            summary="The lognormal race, for two or more responses.",
            references=(references.LNR,),
            parameters=(M, by_match(S, self.parameters), T0, LAPSE),
            accumulator=accumulators.LOGNORMAL_TIME,
            arguments=("m", "s"),
            from_sketch=_from_sketch,
            scales=lambda typical_rt: np.array([1, 0.5, typical_rt / 4, 0.05]),
        )
