"""The linear ballistic accumulator (Brown & Heathcote, 2008), with the rates of Terry et al. (2015).

Each response has an accumulator, which starts at U(0, A) and climbs to b = A + B at a rate drawn for the trial. The RT
is the first arrival plus t0. `likelihoods.race` has the density and survivor for each family of rates.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import TradeOff
from cogfit_science.likelihoods.race import accumulators
from cogfit_science.likelihoods.race.starts import Sketch
from cogfit_science.models.choice import ChoiceSpec, race_model
from cogfit_science.models.lba import thresholds
from cogfit_science.models.lba.families import FAMILIES, Family, Name
from cogfit_science.models.shared_parameters import LAPSE, T0, by_match
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.reporting import references


def _trade_off(family: Family) -> TradeOff:
    multiplied, anchor = (*family.scaled, "A", "B"), "sv" if "sv" in family.scaled else "B"
    names = multiplied if family.scaled else ("v", *multiplied)
    return thresholds.scale_trade_off(names, multiplied, anchor, other="B" if anchor == "sv" else "v")


def _from_sketch(family: Family, sketch: Sketch, fixed: Mapping[str, float]) -> Floats:
    """The sketch has a mean distance of 1, so its rates and distances are multiplied by k to meet the anchor."""
    b, (v, sv) = 1 / (1 - sketch.start_range / 2), family.like(sketch.speeds, sketch.sigmas)
    unscaled = {"sv": sv[0], "B": b * (1 - sketch.start_range), "A": b * sketch.start_range, "v": v[1]}
    anchor = next((name for name in unscaled if fixed.get(name) and name in (*family.scaled, "A", "B")), None)
    k = np.abs(fixed[anchor] / unscaled[anchor]) if anchor else 1 / unscaled["sv" if "sv" in family.scaled else "B"]
    if not family.scaled and "v" in fixed and not anchor:
        k = np.exp(fixed["v"] - v[1])
    v = v + np.log(k) if not family.scaled else v * k if "v" in family.scaled else v
    sv = sv * k if "sv" in family.scaled else sv
    return np.array(np.broadcast_arrays(v, sv, unscaled["A"] * k, unscaled["B"] * k, sketch.t0, sketch.lapse)).T


def _scales(family: Family, typical_rt: float) -> Floats:
    distance = typical_rt * (4 if family.accumulator is accumulators.GAMMA else 1) if "sv" in family.scaled else 1
    return np.array([0.5 if family.v.link == Link.LOG else 1, 0.5, distance, distance, typical_rt / 4, 0.05])


class LbaSpec(ChoiceSpec):
    name: Literal["lba"]
    rates: Name = "truncated_normal"
    """The distribution of the rates, which decides what v and sv are."""

    def build(self) -> Model:
        family = FAMILIES[self.rates]
        noise = self.parameters.get("sv") if "sv" in family.scaled else None
        A = thresholds.start_range(0.7, noise)
        B = replace(thresholds.least_distance(1, noise), fixed="sv" not in family.scaled)
        return race_model(
            self,
            summary="The linear ballistic accumulator, for two or more responses.",
            references=(references.LBA,),
            parameters=(family.v, by_match(family.sv, self.parameters), A, B, T0, LAPSE),
            accumulator=family.accumulator,
            arguments=("v", "sv", "B", "A"),
            from_sketch=partial(_from_sketch, family),
            scales=partial(_scales, family),
            derived=(thresholds.THRESHOLD,),
            derived_kernel=thresholds.kernel_address,
            trade_offs=(_trade_off(family),),
            cost=family.cost,
        )
