"""Starting points that match a group's RT quartiles and accuracy."""

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from cogfit_science.arrays import Floats

# The likelihood's peaks differ in start_range, in sigma_f and in how many of the fastest trials count
# as stray. These rows were picked one by one from a grid, each to find the most peaks still missed.
_DESIGN = np.array(
    [
        # start_range; least rank and quantile of the RT that t_er starts below; its share; sigma_f / sigma_c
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


def draw_starts(
    rts: Floats, n_correct: int, fixed: Mapping[str, float], count: int, rng: np.random.Generator
) -> Floats:
    """`rts` are sorted. The first starts follow the design; any more are scattered about it."""
    n = len(rts)
    start_range, rank, quantile, share, noise_f = _DESIGN[np.arange(count) % len(_DESIGN)].T
    scatter = rng.standard_normal((5, count))
    scatter[:, : len(_DESIGN)] = 0
    start_range = np.clip(start_range + 0.3 * scatter[4], 0.02, 0.98)
    rank = np.maximum(rank, n * quantile) + 2 * np.abs(scatter[4])
    rank = np.minimum(rank, 0 if fixed.get("lapse") == 0 else n // 5).astype(int)
    t_er = np.full(count, fixed["t_er"]) if "t_er" in fixed else share * rts[rank]

    quartiles = np.log(np.maximum(rts[[n // 4, n // 2, 3 * n // 4], None] - t_er, 1e-3))
    sigma = np.maximum((quartiles[2] - quartiles[0]) / _NORMAL_IQR, 0.1)
    lead = NormalDist().inv_cdf((n_correct + 0.5) / (n + 1)) * math.sqrt(2) * sigma
    faster = -quartiles[1] - 0.5 * sigma * np.exp(-np.abs(lead) / sigma)  # a close race ends sooner
    speed_c = faster + np.minimum(lead, 0) + 0.3 * scatter[0]
    speed_f = faster - np.maximum(lead, 0) + 0.5 * scatter[1]

    log_F = np.full(count, math.log(fixed.get("F", 1)))
    if "F" not in fixed and "mu_c" in fixed:
        log_F = fixed["mu_c"] - speed_c
    elif "F" not in fixed and "mu_f" in fixed:
        log_F = fixed["mu_f"] - speed_f
    sigmas = sigma * np.exp(0.5 * scatter[2]), sigma * noise_f * np.exp(0.5 * scatter[3])
    columns = (
        speed_c + log_F,
        speed_f + log_F,
        *sigmas,
        np.exp(log_F),
        start_range,
        t_er,
        np.full(count, 0.02),
    )
    return np.array(columns).T
