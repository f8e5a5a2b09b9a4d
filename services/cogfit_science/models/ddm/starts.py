"""Starting points for the diffusion model, which match a participant's accuracy and median decision time.

Without bias or variability, and with L for the log odds of a right response (Wagenmakers et al., 2007),

    v a = L,    and the mean decision time is a^2 tanh(L / 2) / (2 L).
"""

import math

import numpy as np

from cogfit_science.likelihoods.choices import Performance
from cogfit_science.numerics.arrays import Floats

# The likelihood's peaks differ in how the fastest trials are explained: by t0, by st0, or as contaminants.
_DESIGN = np.array(
    [
        # least rank and quantile of the RT that t0 starts below; its share; st0 as a share of it; sv times a; sw
        (2, 0.02, 0.75, 0.30, 1.0, 0.2),
        (0, 0.00, 0.85, 0.05, 0.5, 0.1),
        (5, 0.08, 0.90, 0.10, 2.0, 0.5),
    ]
)
STARTS = len(_DESIGN)
_MEAN_OVER_MEDIAN = 1.25


def draw_starts(performance: Performance, count: int, rng: np.random.Generator) -> Floats:
    """The first starts follow the design, and any more are scattered about it."""
    rts, lead, fixed = performance
    n, scatter = len(rts), rng.standard_normal((6, count))
    scatter[:, :STARTS] = 0
    rank, quantile, share, st0_share, spread, sw = _DESIGN[np.arange(count) % STARTS].T
    rank = np.maximum(rank, n * quantile) + 2 * np.abs(scatter[0])
    fast = rts[np.minimum(rank, 0 if fixed.get("lapse") == 0 else n // 5).astype(int)]
    st0 = fixed.get("st0", st0_share * fast * np.exp(0.5 * scatter[1]))
    t0 = fixed.get("t0", share * fast)

    mean_time = _MEAN_OVER_MEDIAN * np.maximum(rts[n // 2] - t0 - st0 / 2, rts[n // 2] / 10)
    log_odds = math.log((lead * n + 0.5) / ((1 - lead) * n + 0.5)) or 1e-3
    a = fixed.get("a", np.sqrt(mean_time * 2 * log_odds / math.tanh(log_odds / 2)) * np.exp(0.2 * scatter[2]))
    v, sv = (log_odds + 0.5 * scatter[3]) / a, spread * np.exp(0.5 * scatter[4]) / a
    w = 0.5 + 0.15 * np.tanh(scatter[5])
    return np.array(np.broadcast_arrays(v, a, w, t0, sv, sw, st0, np.zeros(count), 0.02)).T
