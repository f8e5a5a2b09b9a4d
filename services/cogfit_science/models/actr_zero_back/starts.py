"""Starting points that match a person's median RT.

The cue is retrieved after about F e^-(B + 2 Wg/3 + Wi/2), for a usual base level B. Setting that to the median RT, less
the usual time outside retrieval, gives 2 Wg/3 - ln F. The margin c + Wi/4 - 2 Wg/3 then gives c.
"""

import math
from collections.abc import Mapping

import numpy as np

from cogfit_science.numerics.arrays import Floats

# margin, Wi, d: a typical person; then people whom lures tempt, who forget fast, and who hardly forget.
_DESIGN = np.array([(-0.8, 0.7, 0.5), (-0.2, 1.3, 0.45), (-0.6, 0.3, 0.75), (-1.2, 1.0, 0.25)])
_USUAL_OVERHEAD = 0.35  # the seconds of an RT that are not retrieval
_USUAL_BASE_LEVEL = 1.25


def draw_starts(rts: Floats, fixed: Mapping[str, float], count: int, rng: np.random.Generator) -> Floats:
    """The first starts follow the design; any more are scattered about it."""
    scatter = rng.standard_normal((5, count))
    scatter[:, : len(_DESIGN)] = 0
    margin, Wi, d = _DESIGN[np.arange(count) % len(_DESIGN)].T + scatter[:3] * [[0.4], [0.3], [0.1]]
    Wi = np.full(count, fixed["Wi"]) if "Wi" in fixed else Wi
    # The fastest responses are the hardest for a late start to explain.
    latest = np.quantile(rts, 0.1) - _USUAL_OVERHEAD - 0.12
    t_shift = np.full(count, fixed["t_shift"]) if "t_shift" in fixed else latest - 0.05 * (np.arange(count) % 3)
    latency = np.maximum(np.median(rts) - _USUAL_OVERHEAD - t_shift, 0.05)
    goal_less_log_F = -np.log(latency) - _USUAL_BASE_LEVEL - Wi / 2 + 0.3 * scatter[3]

    log_F = np.full(count, math.log(fixed.get("F", 2.5)))
    if "F" not in fixed and "Wg" in fixed:
        log_F = 2 * fixed["Wg"] / 3 - goal_less_log_F
    elif "F" not in fixed and "c" in fixed:
        log_F = fixed["c"] + Wi / 4 - margin - goal_less_log_F
    goal = goal_less_log_F + log_F
    s = 0.3 * np.exp(0.4 * scatter[4])
    return np.array([margin - Wi / 4 + goal, 1.5 * goal, Wi, np.exp(log_F), d, s, t_shift, np.full(count, 0.03)]).T
