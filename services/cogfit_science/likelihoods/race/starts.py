"""Starting points for a race, which match a participant's RT quartiles and accuracy.

They are sketched as a race of lognormal rates, which each model turns into its own parameters. With Q1, Q2 and Q3 for
the quartiles of ln(RT - t0), and p for how often the right response beats one wrong one,

    sigma = (Q3 - Q1) / 1.349,   the mean log rates differ by sqrt(2) sigma Phi^-1(p),   and the higher is near -Q2.
"""

import math
from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods.choices import Performance
from cogfit_science.numerics.arrays import Floats

# The likelihood's peaks differ in start_range, in the errors' spread and in how many of the fastest trials count
# as contaminants. These rows were picked one by one from a grid, each to find the most peaks still missed.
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
STARTS = len(_DESIGN)
_NORMAL_IQR = 1.349


class Sketch(NamedTuple):
    """A race with lognormal rates and a mean distance of 1, with a value of each field for each start."""

    speeds: Floats
    """The mean log rates, of the right response and then of a wrong one. `sigmas` are their SDs."""
    sigmas: Floats
    start_range: Floats
    t0: Floats
    lapse: Floats


FromSketch = Callable[[Sketch, Mapping[str, float]], Floats]
"""Turns sketches into a model's starting points, given its fixed parameters."""


def draw_starts(
    onset: str, from_sketch: FromSketch, performance: Performance, count: int, rng: np.random.Generator
) -> Floats:
    """The first starts follow the design, and any more are scattered about it. `onset` is the model's name for t0."""
    rts, lead, fixed = performance
    n = len(rts)
    start_range, rank, quantile, share, sigma_ratio = _DESIGN[np.arange(count) % STARTS].T
    scatter = rng.standard_normal((5, count))
    scatter[:, :STARTS] = 0
    start_range = np.clip(start_range + 0.3 * scatter[4], 0.02, 0.98)
    rank = np.maximum(rank, n * quantile) + 2 * np.abs(scatter[4])
    rank = np.minimum(rank, 0 if fixed.get("lapse") == 0 else n // 5).astype(int)
    t0 = np.full(count, fixed[onset]) if onset in fixed else share * rts[rank]

    lower, median, upper = np.log(np.maximum(rts[[n // 4, n // 2, 3 * n // 4], None] - t0, 1e-3))
    sigma = np.maximum((upper - lower) / _NORMAL_IQR, 0.1)
    gap = NormalDist().inv_cdf((lead * n + 0.5) / (n + 1)) * math.sqrt(2) * sigma
    faster = -median - 0.5 * sigma * np.exp(-np.abs(gap) / sigma)  # a close race ends sooner
    speeds = faster + np.minimum(gap, 0) + 0.3 * scatter[0], faster - np.maximum(gap, 0) + 0.5 * scatter[1]
    sigmas = sigma * np.exp(0.5 * scatter[2]), sigma * sigma_ratio * np.exp(0.5 * scatter[3])
    return from_sketch(Sketch(np.array(speeds), np.array(sigmas), start_range, t0, np.full(count, 0.02)), fixed)
