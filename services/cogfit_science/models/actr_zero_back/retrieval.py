"""The distribution of a retrieval's latency, given the chunks' activations A_j.

A retrieval takes l = 1000 F e^-M ms, where M is the highest activation after logistic noise of the scale s. So it has
ended by l if any chunk is above the level L = ln(1000 F / l). Chunk j is, with the chance

    q_j = logistic(z_j),   z_j = (A_j - L) / s.

The chance of no retrieval by l, and the density at l of one that yields a key, are then

    S(l) = prod_j (1 - q_j)            f(key, l) = S(l) H / (s l),   H = the sum of q_j over the chunks that yield it.
"""

import math

import numpy as np

from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back.memory import ABSENT, Memory, candidates, shown, yields
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import reduction, select
from cogfit_science.numerics.special import LN2, exp, split


@reduction
def compete(memory: Memory, t: int, key: float, level: float, per_s: float, above: Floats) -> tuple[float, float]:
    """Returns ln S and H at a level, and leaves each q_j in `above`."""
    activations, (_, item) = memory.tape[t, at.ACTIVATION], shown(memory, t)
    mantissas, powers, hazard = 1.0, np.int64(0), 0.0
    for j in range(candidates(memory, t)):
        z = (activations[j] - level) * per_s
        z = z if z < 600 else 600.0
        odds = exp(z if z > -200 else -200.0)  # so that products of two chances are not subnormal
        mantissa, power = split(1 + odds)  # one logarithm then serves all the chunks
        mantissas *= mantissa
        powers += power
        above[j] = chance = odds / (1 + odds)
        hazard += select(yields(memory, j, item, key) & (activations[j] > ABSENT), chance, 0.0)
    return -math.log(mantissas) - powers * LN2, hazard
