"""A study with crossed people and items whose posterior is known, since it is a linear mixed model of ln(RT - t0).

It is a lognormal race in which the wrong response is too slow ever to win. Given the SDs of the people and of the
items everything is normal, so only those two need a grid.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from cogfit_jobs.in_process import Job, run_job

T0, S, LEVEL, EFFECT_SD, SD_SCALE = 0.1, 0.4, (-0.4, 0.5), 0.4, 0.3
TERM, ITEMS = "m:frequency[low]", "m:(1 | word)"

_STEP = 0.02
_SDS = (np.arange(45) + 0.5) * _STEP


class Exact(NamedTuple):
    log_evidence: float
    log_bayes_factor: float
    means: Any
    """Of the intercept, the effect of frequency, each item's effect, and the items' SD."""
    sds: Any


def study(effect: float, item_sd: float, seed: int, people: int = 10, items: int = 20) -> pd.DataFrame:
    """Half of the words are rare, and everyone misses about a fifth of the words."""
    rng, (person, word) = np.random.default_rng(seed), np.indices((people, items)).reshape(2, -1)
    means = rng.normal(-0.4, 0.2, people)[person] + rng.normal(0, item_sd, items)[word] + effect * (word % 2)
    columns = {"participant": person, "word": word, "frequency": np.where(word % 2, "low", "high"), "correct": 1}
    trials = pd.DataFrame(columns | {"rt": (T0 + rng.lognormal(means, S)).round(4)})
    return trials[rng.random(len(trials)) < 0.8]


def fit(trials: pd.DataFrame, seed: int = 1, method: dict[str, Any] | None = None, **fields: Any) -> Job:
    m = {"formula": "~ match + frequency + (1 | word)", "reference": {"match": True}, "prior": {"normal": LEVEL}}
    parameters = {"m": m, "s": {"fixed": S, "formula": "~ 1"}, "t0": {"fixed": T0}, "lapse": {"fixed": 0}}
    stated = {"name": "bayes", "sds": {"m:intercept": SD_SCALE, ITEMS: SD_SCALE}, "constant": [TERM, "m:match[false]"]}
    stated["effects"] = {TERM: {"normal": [0, EFFECT_SD]}, "m:match[false]": {"normal": [5, 0.1]}}
    fields = {"select": {"renormalize": False, "above_chance": False}, "checks": {"skip": True}, "runs": 0} | fields
    data, model = trials.to_csv(index=False).encode(), {"name": "lnr", "parameters": parameters}
    return run_job("fit", seed, data=data, model=model, method=stated | (method or {}), **fields)


def exact(trials: pd.DataFrame) -> Exact:
    logs = np.log(trials.rt.to_numpy() - T0)
    words, people = (pd.get_dummies(trials[name]).to_numpy(float) for name in ("word", "participant"))
    x, y = np.column_stack([np.ones(len(logs)), trials.frequency == "low", words, people]), logs - LEVEL[0]
    of_items, of_people = (grid.ravel() for grid in np.meshgrid(_SDS, _SDS))
    sds = np.column_stack(
        [np.tile([LEVEL[1], EFFECT_SD], (len(of_items), 1)), *[of_items] * len(words.T), *[of_people] * len(people.T)]
    )
    covariances = np.linalg.inv(x.T @ x / S**2 + np.eye(len(x.T)) / sds[:, None] ** 2)
    means = covariances @ (x.T @ y / S**2)
    heights = (means @ (x.T @ y / S**2) + np.linalg.slogdet(covariances)[1]) / 2 - np.log(sds).sum(axis=1)
    heights += stats.norm.logpdf(y, 0, S).sum() - logs.sum()
    heights += stats.halfnorm.logpdf([of_items, of_people], scale=SD_SCALE).sum(axis=0) + 2 * np.log(_STEP)
    weights, variances = special.softmax(heights), np.diagonal(covariances, axis1=1, axis2=2)
    at_null = weights @ stats.norm.pdf(0, means[:, 1], np.sqrt(variances[:, 1]))
    kept = 2 + len(words.T)
    means, variances = np.column_stack([means[:, :kept], of_items]), np.pad(variances[:, :kept], ((0, 0), (0, 1)))
    means[:, 0] += LEVEL[0]
    spread = np.sqrt(weights @ (variances + (means - weights @ means) ** 2))
    return Exact(special.logsumexp(heights), np.log(stats.norm.pdf(0, 0, EFFECT_SD) / at_null), weights @ means, spread)
