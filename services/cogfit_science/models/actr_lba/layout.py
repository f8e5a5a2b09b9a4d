"""The array in which a group's trials reach the race kernel.

It starts with the number of accumulators and each one's number of wins. Then, for each accumulator
in turn, come the RTs of its wins and their densities as stray trials, both padded to whole vectors.
"""

from collections.abc import Sequence

import numpy as np

from cogfit_science.arrays import Floats

LANES = 8

SHORTEST_DECISION = 2e-4
"""In seconds. With a large sigma, the density of one trial grows without limit as t_er nears its RT.
No clock resolves that, so a fit lets the race claim no decision shorter than this.
"""


def pack(wins: Sequence[Floats], typical_rt: float) -> Floats:
    """Lay out each accumulator's RTs. Stray trials answer at chance, at half-Cauchy times."""
    parts = [np.array([len(wins), *map(len, wins)], dtype=np.float64)]
    for rts in wins:
        padded = np.zeros(-(-len(rts) // LANES) * LANES)
        padded[: len(rts)] = rts
        stray = 2 / (np.pi * typical_rt * len(wins)) / (1 + (padded / typical_rt) ** 2)
        parts += [padded, stray]
    return np.concatenate(parts)
