"""The racing diffusion model (Tillman, Van Zandt & Logan, 2020).

Each response has an accumulator, which starts at U(0, A) and diffuses to b = A + B with the drift v and the noise s.
The RT is the first arrival plus t0. `likelihoods.race.wald` has an accumulator's density and survivor.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Parameter
from cogfit_science.likelihoods.race import accumulators
from cogfit_science.likelihoods.race.starts import Sketch
from cogfit_science.models.choice import ChoiceSpec, race_model
from cogfit_science.models.lba import thresholds
from cogfit_science.models.shared_parameters import LAPSE, T0, by_match
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.reporting import references

V = Parameter(
    "v",
    "Drift rate",
    1,
    (0, 100),
    Prior(gamma=(1.2, 0.3)),
    open_ends=(False, True),
    population=Distribution(lognormal=(0, 0.3)),
    formula="~ match",
    effects={"match[true]": Distribution(normal=(1, 0.2))},
)
S = Parameter(
    "s",
    "Standard deviation of the noise in one second",
    1,
    (0.01, 100),
    Prior(lognormal=(0.25, 0.5)),
    fixed=True,
    link=Link.LOG,
    open_ends=(True, True),
    population=Distribution(lognormal=(0, 0.2)),
)
_SCALED = ("v", "s", "A", "B")


def _from_sketch(sketch: Sketch, fixed: Mapping[str, float]) -> Floats:
    """With unit noise, the distance k and the drift v give times whose mean is k / v, and whose logs' SD is near
    1 / sqrt(k v). The log odds of a response are near k times its lead in drift.
    """
    fastest, sigma = sketch.speeds.max(axis=0), sketch.sigmas[0]
    distance = np.exp(-fastest / 2) / sigma
    drift, start_range = distance * np.exp(fastest), distance * sketch.start_range
    v = np.maximum(drift - 1.2 * (fastest - sketch.speeds) / (sigma * distance), 0.05 * drift)
    unscaled = {"s": np.ones_like(drift), "B": distance - start_range / 2, "A": start_range, "v": v[1]}
    scale = next((fixed[name] / value for name, value in unscaled.items() if fixed.get(name)), 1)
    scaled = (scale * values for values in (v, unscaled["s"], unscaled["A"], unscaled["B"]))
    return np.array(np.broadcast_arrays(*scaled, sketch.t0, sketch.lapse)).T


class RdmSpec(ChoiceSpec):
    name: Literal["rdm"]

    def build(self) -> Model:
        noise = self.parameters.get(S.name)
        v = replace(V, median_prior=thresholds.median_prior(V.typical, 0.7, noise))
        A, B = thresholds.start_range(0.5, noise), thresholds.least_distance(1, noise)
        return race_model(
            self,
            summary="The racing diffusion model, for two or more responses.",
            references=(references.RDM,),
            parameters=(v, by_match(S, self.parameters), A, B, T0, LAPSE),
            accumulator=accumulators.WALD,
            arguments=("v", "s", "B", "A"),
            from_sketch=_from_sketch,
            scales=lambda typical_rt: np.array([typical_rt**-0.5, 0.5, *[typical_rt**0.5] * 2, typical_rt / 4, 0.05]),
            derived=(thresholds.THRESHOLD,),
            derived_kernel=thresholds.kernel_address,
            trade_offs=(thresholds.scale_trade_off(_SCALED, _SCALED, "s", other="B"),),
            cost=1.3,
        )
