"""Simulated people of a lognormal race, whose parameters have a known correlation between two sessions."""

from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_jobs.in_process import Job, run_job

MODEL = {"name": "lnr", "parameters": {"s": {"formula": "~ 1"}, "lapse": {"fixed": 0}}}
_SPREADS = {"m": (-0.1, 0.2), "m:match[true]": (-0.7, 0.15), "s": (0.5, 0.06), "t0": (0.25, 0.04)}


def simulated(correlation: float, seed: int, people: int, trials: int) -> Job:
    rng, shape = np.random.default_rng(seed), (len(_SPREADS), people)
    scores = np.sqrt(correlation) * rng.standard_normal((*shape, 1))
    scores = scores + np.sqrt(1 - correlation) * rng.standard_normal((*shape, 2))
    values = {name: mean + sd * z.ravel() for (name, (mean, sd)), z in zip(_SPREADS.items(), scores, strict=True)}
    keys = {"participant": np.arange(people).repeat(2).astype(str), "session": ["first", "second"] * people}
    return run_job("simulate", seed, model=MODEL, values=pa.table(keys | values), trials=trials)


def fitted(trials: pa.Table, **fields: Any) -> Job:
    quick: dict[str, Any] = {
        "model": MODEL,
        "by": ["session"],
        "method": {"intervals": False, "starts": 2},
        "checks": {"skip": True},
    }
    return run_job("fit", data=trials, runs=0, select={"renormalize": False, "above_chance": False}, **quick | fields)
