"""Small hierarchical studies of a lognormal race, whose evidence and Bayes factors are known by quadrature.

Only the mean log time m is free. It is a_i under a high load and a_i + d_i under a low one, where a_i and d_i are
independent and normal across people. Under `constant` and `between`, d_i is the same in everyone.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from cogfit_jobs.in_process import Job, run_job

Kind = Literal["varying", "constant", "between"]
TERM = "m:load[low]"
T0, S, LEVEL, EFFECT_SD, SD_SCALES = 0.1, 0.5, (-0.4, 0.5), 0.4, (0.3, 0.15)

_STEP = 0.01
_LEVELS, _EFFECTS = np.arange(-170, 91) * _STEP, np.arange(-150, 151) * _STEP
_SCORES = (np.arange(45) + 0.5) / 9  # These are SDs, in units of their prior's scale.


class Exact(NamedTuple):
    log_evidence: float
    log_evidence_without: float
    """That of the model in which the mean of d is 0."""
    log_evidence_narrow: float
    log_evidence_wide: float


def study(kind: Kind, effect: float, seed: int, people: int = 10, trials: int = 20) -> pd.DataFrame:
    rng, person = np.random.default_rng(seed), np.arange(people).repeat(trials)
    is_low = (person if kind == "between" else np.arange(len(person))) % 2
    effects = rng.normal(effect, 0.15 * (kind == "varying"), people)
    times = rng.lognormal(rng.normal(-0.4, 0.2, people)[person] + effects[person] * is_low, S, (2, len(person)))
    columns = {"participant": person, "load": np.where(is_low, "low", "high"), "correct": times.argmin(axis=0)}
    return pd.DataFrame(columns | {"rt": (T0 + times.min(axis=0)).round(4)})


def fit(
    trials: pd.DataFrame, kind: Kind | None, seed: int = 1, bounds: tuple[float, float] | None = None, **method: Any
) -> Job:
    """Without a kind, the model has no effect."""
    m = {"formula": "~ load" if kind else "~ 1", "prior": {"normal": LEVEL}, "bounds": bounds}
    parameters = {"m": m, "s": {"fixed": S, "formula": "~ 1"}, "t0": {"fixed": T0}, "lapse": {"fixed": 0}}
    sds = {"m:intercept" if kind else "m": SD_SCALES[0]} | ({TERM: SD_SCALES[1]} if kind == "varying" else {})
    method = {"name": "bayes", "correlations": False, "sds": sds, "constant": [TERM] * (kind == "constant")} | method
    if kind:
        method["effects"] = {TERM: {"normal": [0, EFFECT_SD]}}
    fields = {"select": {"renormalize": False, "above_chance": False}, "checks": {"skip": True}, "runs": 0}
    model = {"name": "lnr", "parameters": parameters}
    return run_job("fit", seed, data=trials.to_csv(index=False).encode(), model=model, method=method, **fields)


def exact(trials: pd.DataFrame, kind: Kind) -> Exact:
    level_means, effect_means = _LEVELS[60:-60:2], _EFFECTS[30:-30]
    of_levels = _normals(level_means, SD_SCALES[0] * _SCORES, _LEVELS)
    of_effects = _normals(effect_means, SD_SCALES[1] * _SCORES[1::3] if kind == "varying" else [1e-9], _EFFECTS)
    total, either = 0.0, _LEVELS[0] + _EFFECTS[0] + np.arange(len(_LEVELS) + len(_EFFECTS) - 1) * _STEP
    for _, person in trials.groupby("participant"):
        high, low = (person.rt[person.load == load].to_numpy() for load in ("high", "low"))
        table = _loglik(low, either)[np.add.outer(np.arange(len(_LEVELS)), np.arange(len(_EFFECTS)))]
        table += _loglik(high, _LEVELS)[:, None]
        averaged = np.tensordot(of_levels @ np.exp(table - table.max()), of_effects, (2, 2))
        total += np.log(averaged + 1e-300) + table.max()
    by_level, by_sd = stats.norm.logpdf(level_means, *LEVEL) + np.log(2 * _STEP), special.log_softmax(-(_SCORES**2) / 2)
    total = special.logsumexp(total + np.add.outer(by_level, by_sd)[..., None, None], axis=(0, 1))
    by_effect = special.logsumexp(total + special.log_softmax(by_sd[1::3][: total.shape[1]]), axis=1)
    full, narrow, wide = (
        special.logsumexp(by_effect + stats.norm.logpdf(effect_means, 0, width * EFFECT_SD)) + np.log(_STEP)
        for width in (1, 0.5, 2)
    )
    return Exact(full, by_effect[len(effect_means) // 2], narrow, wide)


def _normals(means: Any, sds: Any, points: Any) -> Any:
    """Returns each point's share of a normal distribution, by mean, SD and point."""
    sds = np.asarray(sds)[:, None]
    heights = np.exp(-(((points - means[:, None, None]) / sds) ** 2) / 2)
    return heights / np.where(sds < 2 * _STEP, heights.sum(axis=2, keepdims=True), sds * np.sqrt(2 * np.pi) / _STEP)


def _loglik(rts: Any, ms: Any) -> Any:
    time = stats.lognorm(S, T0, np.exp(ms))
    return (time.logpdf(rts[:, None]) + time.logsf(rts[:, None])).sum(axis=0)
