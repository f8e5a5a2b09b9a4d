"""The distribution of a retrieval's latency, given the chunks' activations A_j.

A retrieval takes l = 1000 F e^-M ms, where M is the highest activation after logistic noise of the scale s. So it has
ended by l if any chunk is above the level L = ln(1000 F / l). Chunk j is, with the chance

    q_j = logistic(z_j),   z_j = (A_j - L) / s.

The chance of no retrieval by l, and the density at l of one that yields a key, are then

    S(l) = prod_j (1 - q_j)            f(key, l) = S(l) H / (s l),   H = the sum of q_j over the chunks that yield it.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back.memory import ABSENT, Memory, candidates, shown, yields
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, reduction, select
from cogfit_science.numerics.special import LN2, exp, split

_LEAST_Z, _MOST_Z = -200.0, 600.0
"""The floor keeps products of two chances from being subnormal, and the cap keeps the odds finite."""
_MOST_ODDS = math.exp(_MOST_Z)


class Survivor(NamedTuple):
    """S is 1 / (mantissa 2^power), which cannot underflow."""

    mantissa: float
    power: np.int64


@inline
def value_of(survivor: Survivor) -> float:
    bits = np.int64(max(1023 - int(survivor.power), 0) << 52)  # These are the bits of 2^-power, or of 0.
    return float(bits.view(np.float64) / survivor.mantissa)


@inline
def log_of(survivor: Survivor) -> float:
    return float(-math.log(survivor.mantissa) - survivor.power * LN2)


@reduction
def compete(memory: Memory, t: int, key: float, level: float, per_s: float, above: Floats) -> tuple[Survivor, float]:
    """Returns S and H at a level, and leaves each q_j in `above`."""
    activations, (_, item) = memory.tape[t, at.ACTIVATION], shown(memory, t)
    mantissas, powers, hazard = 1.0, np.int64(0), 0.0
    for j in range(candidates(memory, t)):
        z = (activations[j] - level) * per_s
        above[j] = exp(select(z > _LEAST_Z, z, _LEAST_Z))
    for j in range(candidates(memory, t)):
        # Past the cap, `exp` may have overflowed, so the test is on the activation and not on the odds.
        odds = select(activations[j] < level + _MOST_Z / per_s, above[j], _MOST_ODDS)
        mantissa, power = split(1 + odds)
        mantissas *= mantissa
        powers += power
        above[j] = chance = odds / (1 + odds)
        hazard += select(activations[j] > ABSENT, chance, 0.0) * yields(memory, j, item, key)
    return Survivor(mantissas, powers), hazard
