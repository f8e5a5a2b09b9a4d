"""The array in which a group's trials reach the race kernel.

It starts with the number of accumulators and each one's number of wins. Then, for each accumulator
in turn, come the RTs of its wins and their densities as stray trials, both padded to whole vectors.
Last are the limits: how many deadlines there are, the strays' scale, the two ends of the window, and
each deadline with its numbers of trials and of omissions.
"""

from collections.abc import Sequence

import numpy as np

from cogfit_science.arrays import Floats, Trials

LANES = 8
_NO_LIMITS = np.zeros(1)

SHORTEST_DECISION = 2e-4
"""In seconds. With a large sigma, the density of one trial grows without limit as t_er nears its RT.
No clock resolves that, so a fit lets the race claim no decision shorter than this.
"""


def typical_rt(trials: Trials) -> float:
    """The median, which no single trial can move. An omission counts as its deadline."""
    rts = np.where(np.isnan(trials["rt"]), trials["deadline"], trials["rt"]) if "deadline" in trials else trials["rt"]
    return float(np.partition(rts, len(rts) // 2)[len(rts) // 2])


def limits_of(trials: Trials, typical_rt: float) -> Floats:
    if not ("rt_min" in trials or np.isnan(trials["rt"]).any()):
        return _NO_LIMITS
    window = (trials["rt_min"][0], trials["rt_max"][0]) if "rt_min" in trials else (0, np.inf)
    deadlines, which = np.unique(trials.get("deadline", np.full(len(trials["rt"]), np.inf)), return_inverse=True)
    counts = np.column_stack([deadlines, np.bincount(which), np.bincount(which, np.isnan(trials["rt"]))])
    return np.concatenate([[len(deadlines), typical_rt, *window], counts.ravel()])


def pack(wins: Sequence[Floats], typical_rt: float, limits: Floats = _NO_LIMITS) -> Floats:
    """Lay out each accumulator's RTs. Stray trials answer at chance, at half-Cauchy times."""
    parts = [np.array([len(wins), *map(len, wins)], dtype=np.float64)]
    for rts in wins:
        padded = np.zeros(-(-len(rts) // LANES) * LANES)
        padded[: len(rts)] = rts
        stray = 2 / (np.pi * typical_rt * len(wins)) / (1 + (padded / typical_rt) ** 2)
        parts += [padded, stray]
    return np.concatenate([*parts, limits])
