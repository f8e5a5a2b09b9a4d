"""Starting points that match a group's RT quartiles and accuracy."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats

# The likelihood's peaks differ in start_range, in the errors' spread and in how many of the fastest trials count
# as stray. These rows were picked one by one from a grid, each to find the most peaks still missed.
_DESIGN = np.array(
    [
        # start_range; least rank and quantile of the RT that t0 starts below; its share; ratio of the sigmas
        (0.97, 2, 0.000, 0.60, 1.00),
        (0.30, 0, 0.000, 0.60, 1.00),
        (0.97, 7, 0.060, 0.90, 1.00),
        (0.97, 0, 0.000, 0.99, 1.00),
        (0.97, 4, 0.020, 0.90, 0.25),
        (0.97, 0, 0.000, 0.60, 1.00),
        (0.97, 5, 0.035, 0.60, 0.25),
        (0.30, 0, 0.000, 0.99, 1.00),
        (0.97, 2, 0.000, 0.99, 0.25),
        (0.97, 2, 0.000, 0.60, 0.25),
        (0.30, 0, 0.000, 0.60, 0.25),
        (0.97, 10, 0.100, 0.60, 0.25),
    ]
)
_NORMAL_IQR = 1.349


class Sketch(NamedTuple):
    """A race with lognormal rates and a mean distance of 1, by start. Pairs are of the right answer and a wrong one."""

    speeds: Floats
    sigmas: Floats
    start_range: Floats
    t0: Floats
    lapse: Floats


def draw_sketches(
    rts: Floats, lead: float, fixed_t0: float | None, strays: bool, count: int, rng: np.random.Generator
) -> Sketch:
    """`rts` are sorted, and `lead` is how often the right answer beats one wrong one.

    The first starts follow the design; any more are scattered about it.
    """
    n = len(rts)
    start_range, rank, quantile, share, noise_f = _DESIGN[np.arange(count) % len(_DESIGN)].T
    scatter = rng.standard_normal((5, count))
    scatter[:, : len(_DESIGN)] = 0
    start_range = np.clip(start_range + 0.3 * scatter[4], 0.02, 0.98)
    rank = np.maximum(rank, n * quantile) + 2 * np.abs(scatter[4])
    rank = np.minimum(rank, n // 5 if strays else 0).astype(int)
    t0 = share * rts[rank] if fixed_t0 is None else np.full(count, fixed_t0)

    quartiles = np.log(np.maximum(rts[[n // 4, n // 2, 3 * n // 4], None] - t0, 1e-3))
    sigma = np.maximum((quartiles[2] - quartiles[0]) / _NORMAL_IQR, 0.1)
    gap = NormalDist().inv_cdf((lead * n + 0.5) / (n + 1)) * math.sqrt(2) * sigma
    faster = -quartiles[1] - 0.5 * sigma * np.exp(-np.abs(gap) / sigma)  # a close race ends sooner
    speeds = faster + np.minimum(gap, 0) + 0.3 * scatter[0], faster - np.maximum(gap, 0) + 0.5 * scatter[1]
    sigmas = sigma * np.exp(0.5 * scatter[2]), sigma * noise_f * np.exp(0.5 * scatter[3])
    return Sketch(np.array(speeds), np.array(sigmas), start_range, t0, np.full(count, 0.02))
