"""The array in which a group's trials reach the race kernel.

After the header come the runs, the limits, the RTs, and the RTs' densities as stray trials. A run is the trials that
have the same accumulators and the same winner. A limit is those that have the same accumulators and deadline.
Each has three numbers of its own, and then the places in the kernel's parameters of each accumulator's `FIELDS`.
"""

from enum import IntEnum

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints, Trials

LANES, BLOCK = 8, 128
MOST_ACCUMULATORS = 12

SHORTEST_DECISION = 2e-4
"""In seconds. With very variable rates, the density of one trial grows without limit as t0 nears its RT.
No clock resolves that, so a fit lets the race claim no decision shorter than this.
"""

FAMILY, RATES, DISTANCES, ACCUMULATORS, VALUES, RUNS, LIMITS, SLOTS, TYPICAL, EARLIEST, LATEST, HEADER = range(12)
RATE, SPREAD, DISTANCE, RANGE, T0, LAPSE, FIELDS = range(7)
OWN = 3
"""A run has its trials, those with their padding, and where they start. A limit: its deadline, trials and omissions."""

# What a family of rates is told of one accumulator, the rows of times that it is given, and the rows that it fills.
SPEED, SHAPE, WIDTH, SIZE, WINS, TRUNCATED, SETTINGS = range(7)
TIME, LOG_TIME, PER_TIME, TIME_ROWS = range(0, 4 * BLOCK, BLOCK)
EXPONENT, VALUE, BY_Y, BY_SHAPE, BY_WIDTH, TERM_ROWS = range(0, 6 * BLOCK, BLOCK)


class Rates(IntEnum):
    """What RATE and SPREAD are."""

    LOGNORMAL = 0
    """The mean and SD of the log rate."""
    LOGNORMAL_TIMES = 1
    """The mean and SD of the log time."""
    NORMAL = 2
    TRUNCATED_NORMAL = 3
    GAMMA = 4
    """The shape and the scale."""
    FRECHET = 5
    """The scale, and 1 / shape."""


class Distances(IntEnum):
    """What DISTANCE and RANGE are."""

    MEAN = 0
    """b - A/2, and A / b."""
    LEAST = 1
    """b - A, and A."""
    UNIT = 2
    """Nothing: every accumulator travels a distance of 1."""


def typical_rt(trials: Trials) -> float:
    """The median, which no single trial can move. An omission counts as its deadline."""
    rts = np.where(np.isnan(trials["rt"]), trials["deadline"], trials["rt"]) if "deadline" in trials else trials["rt"]
    return float(np.partition(rts, len(rts) // 2)[len(rts) // 2])


def pack(form: tuple[int, ...], lineups: Ints, cells: Ints, winners: Ints, trials: Trials, typical: float) -> Floats:
    """`form` is the start of the header, and `lineups` has the places by cell, accumulator and field."""
    racers, responded = lineups.shape[1], ~np.isnan(trials["rt"])
    rts, keys = trials["rt"][responded], (cells * racers + winners)[responded]
    order = np.lexsort((rts, keys))  # so that the order of the rows cannot change a bit of the result
    counts = np.bincount(keys)
    present = counts.nonzero()[0]
    counts = counts[present]
    padded = np.where(counts > 1, (counts + LANES - 1) & -LANES, 1)
    starts = padded.cumsum() - padded
    times = np.zeros(padded.sum())
    times[np.arange(len(rts)) + (starts + counts - counts.cumsum()).repeat(counts)] = rts[order]
    strays = 2 / (np.pi * typical * racers) / (1 + (times / typical) ** 2)  # at chance, at half-Cauchy times

    winner_first = (present[:, None] + np.arange(racers)) % racers
    runs = _records((counts, padded, starts), lineups[present[:, None] // racers, winner_first])
    limits = _limits(lineups, cells, trials) if "rt_min" in trials or not responded.all() else runs[:0]
    window = (trials["rt_min"][0], trials["rt_max"][0]) if "rt_min" in trials else (0, np.inf)
    header = (*form, racers, lineups.max() + 1, len(runs), len(limits), len(times), typical, *window)
    return np.concatenate([header, runs.ravel(), limits.ravel(), times, strays])


def _records(own: tuple[Floats | Ints, ...], lineups: Ints) -> Floats:
    return np.concatenate([np.array(own, dtype=float).T, lineups.reshape(-1, lineups.shape[1] * FIELDS)], axis=1)


def _limits(lineups: Ints, cells: Ints, trials: Trials) -> Floats:
    deadlines, which = np.unique(trials.get("deadline", np.full(len(cells), np.inf)), return_inverse=True)
    keys, which = np.unique(cells * len(deadlines) + which, return_inverse=True)
    own = deadlines[keys % len(deadlines)], np.bincount(which), np.bincount(which, np.isnan(trials["rt"]))
    return _records(own, lineups[keys // len(deadlines)])
