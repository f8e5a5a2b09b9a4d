"""Simulated zero-back cohorts, like the model and unlike it, and how well a fit recovers them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_jobs.in_process import run_job
from cogfit_science.tasks.fitting.predictions import pearson
from tests.support.independent import zero_back

MODEL = {"name": "actr_zero_back"}
EVERYONE = {"select": {"above_chance": False}}
QUANTITIES = ["log_latency", "d", "margin", "Wi"]
DIFFERENCES: dict[str, dict[str, Any]] = {
    "150 ms slower": {"t_shift": 0.15},
    "twice the noise": {"s": 0.4},
    "3% contaminant presses": {"contaminants": 0.03},
    "all three": {"t_shift": 0.15, "s": 0.4, "contaminants": 0.03},
}
REAL_PEOPLE = {"varied": (0, (0.15, 0.3)), "slow and noisy": (0.1, (0.2, 0.4))}
"""The mean of t_shift, whose SD is 0.05, and the range of s."""


class Score(NamedTuple):
    coverage: float
    r: float
    width: float
    """The median width of the intervals."""


def real_scores(
    kind: str, people: int, seed: int, size: int | None = None, exact: bool = False, **fit: Any
) -> dict[str, Score]:
    """Scores fits of people from the independent generator, in studies of this `size`, or else in one."""
    rng, (t_shift, noise), size = np.random.default_rng(seed), REAL_PEOPLE[kind], size or people
    truth = zero_back.population(rng, people)
    truth |= {"s": rng.uniform(*noise, people), "t_shift": rng.normal(t_shift, 0.05, people)}
    trials = zero_back.study(rng, people, exact=exact, **truth)
    c, Wg, Wi = (truth[name] for name in ("c", "Wg", "Wi"))
    truth |= {
        "log_latency": np.log(2.5) - 2 * Wg / 3 - Wi / 2,
        "margin": c + Wi / 4 - 2 * Wg / 3,
        "W_difference": Wg - Wi,
    }
    model = MODEL | {"base_level": "exact" if exact else "optimised"}
    rows, fields = len(trials) // people * size, {"model": model, "runs": 0, **EVERYONE} | fit
    jobs = [run_job("fit", seed, data=trials[first : first + rows], **fields) for first in range(0, len(trials), rows)]
    estimates, scores = pa.concat_tables(job.tables["estimates"] for job in jobs), {}
    for name, values in truth.items():
        fitted = estimates.filter(pc.field("parameter") == name)
        true = values[fitted["participant"].cast(pa.int64())]
        estimate, lower, upper = (fitted[column].to_numpy() for column in ("estimate", "lower", "upper"))
        is_covered, widths = ~(lower > true) & ~(upper < true), np.nan_to_num(upper - lower, nan=np.inf)
        scores[name] = Score(float(is_covered.mean()), pearson(true, estimate), float(np.median(widths)))
    return scores


def cohort(
    seed: int,
    people: int = 142,
    trials: int = 80,
    contaminants: float = 0,
    base_level: str = "optimised",
    **values: float,
) -> tuple[pa.Table, pa.Table]:
    """Simulates the trials and the values of people drawn as the paper found them.

    Contaminant presses are put in afterwards, so that they owe nothing to the model's own idea of a lapse.
    """
    who = {"preset": "rice_stocco_2021", "model": {"base_level": base_level}, "values": values}
    job = run_job("simulate", seed, participants=people, trials=trials, **who)
    table, rng = job.tables["trials"], np.random.default_rng(seed)
    is_contaminant = (rng.random(len(table)) < contaminants) & table["scored"].to_numpy()
    presses = {
        "rt": rng.uniform(0.1, 2, len(table)).round(3),
        "response": rng.choice(["target", "nontarget"], len(table)),
    }
    kept = ("participant", "block", "kind", "onset", "category", "item")
    mixed = {name: pc.if_else(is_contaminant, pa.array(pressed), table[name]) for name, pressed in presses.items()}
    return pa.table({name: table[name] for name in kept} | mixed), job.tables["values"]


def scores(seed: int, people: dict[str, Any], **fit: Any) -> dict[str, float]:
    """Gives each quantity's correlation with the truth, its bias and its coverage, and the errors in mean RT."""
    trials, truth = cohort(seed, **people)
    job, measures = run_job("fit", seed, data=trials, **EVERYONE, **fit), {}
    for name in QUANTITIES:
        rows, true = job.tables["estimates"].filter(pc.field("parameter") == name), truth[name].to_numpy()
        estimate, lower, upper = (rows[column].to_numpy() for column in ("estimate", "lower", "upper"))
        measures[name] = pearson(true, estimate)
        measures[f"{name} bias"] = float(np.nanmean(estimate - true))
        if np.isfinite(lower).any():
            measures[f"{name} coverage"] = float(np.mean(~(lower > true) & ~(upper < true)))
    rt = job.rows("correlations")[0]
    return measures | {"rt error": rt["mae"], "rt bias": rt["bias"]}


def averaged(cohorts: int, people: dict[str, Any], **fit: Any) -> dict[str, float]:
    each = [scores(seed, people, **fit) for seed in range(cohorts)]
    return {name: float(np.mean([measures[name] for measures in each])) for name in each[0]}
