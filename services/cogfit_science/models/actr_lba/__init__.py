"""ACT-R retrieval as a linear ballistic accumulator (van der Velde, Sense, Borst & van Rijn, 2021).

The chunk `c`, which gives the correct answer, races the chunk `f`, which gives any error. Each
starts at U(0, A) and climbs to b at a rate whose log is its activation, N(mu, sigma).
"""

from collections.abc import Mapping
from functools import partial
from typing import Literal

import numpy as np

from cogfit_science.arrays import Flags, Floats, Trials, scored
from cogfit_science.models.actr_lba import distribution
from cogfit_science.models.actr_lba.layout import SHORTEST_DECISION, limits_of, pack, typical_rt
from cogfit_science.models.actr_lba.starts import draw_starts
from cogfit_science.models.parameters import ModelSpec
from cogfit_science.models.priors import Distribution, Prior
from cogfit_science.models.protocol import (
    Derived,
    Kernels,
    Likelihood,
    Link,
    Model,
    Parameter,
    Ridge,
    UnfittableError,
)
from cogfit_science.readers.choices import CHOICES

_ENOUGH_DRAWS = 100_000  # trials are all alike, so more would only refine the third digit


def _people(mean: float) -> Distribution:
    """As in the paper's Table 1, but cut 0.1 from zero, which keeps out people with no noise or non-retrieval time."""
    return Distribution(normal=(mean, 0.5), bounds=(0.1, 10) if mean > 0 else (-10, -0.1))


def _activation(name: str, answer: str, mean: float) -> Parameter:
    meaning, prior = f"Mean activation of {answer}", Prior(normal=(mean, 2.5))
    return Parameter(name, meaning, mean, (-20, 20), prior, open_ends=(True, True), population=_people(mean - 0.5))


def _noise(name: str, answer: str, population: Distribution | None = None) -> Parameter:
    meaning, prior = f"Standard deviation of the activation of {answer}", Prior(lognormal=(0.25, 0.75))
    return Parameter(name, meaning, 1, (0.05, 10), prior, link=Link.LOG, open_ends=(False, True), population=population)


PARAMETERS = (
    _activation("mu_c", "the correct answer", 0),
    _activation("mu_f", "a wrong answer", -1),
    _noise("sigma_c", "the correct answer"),
    _noise("sigma_f", "a wrong answer", _people(1.5)),
    Parameter(
        "F",
        "Latency factor, b - A/2",
        1,
        (1e-3, 1e3),
        Prior(gamma=(2, 1)),
        fixed=True,
        link=Link.LOG,
        open_ends=(True, True),
        population=_people(1),
    ),
    Parameter(
        "start_range", "A / b; 0 is a lognormal race", 0.5, (0, 1), Prior(beta=(2, 2)), link=Link.SQUARE, forks=True
    ),
    Parameter(
        "t_er",
        "Non-retrieval time, in seconds",
        0.5,
        (0, 60),
        Prior(normal=(0.5, 2)),
        forks=True,
        population=_people(0.75),
    ),
    Parameter("lapse", "Share of stray trials", 0.01, (0, 0.5), Prior(beta=(1.5, 30)), fixed=True),
)

DERIVED = (
    Derived("A", "Upper end of the starting points", ("F", "start_range")),
    Derived("b", "Threshold", ("F", "start_range")),
    Derived("mu_difference", "mu_c - mu_f", ("mu_c", "mu_f")),
    Derived("speed", "mu_c - ln F", ("mu_c", "F")),
)

RIDGE = Ridge(
    parameters=("F", "mu_c", "mu_f"),
    direction=(1, 1, 1),
    carries=("A", "b"),
    cause="The data cannot tell F, mu_c and mu_f apart: multiplying F by k and adding ln k to both "
    "activations leaves the likelihood as it was.",
    anchors=(
        'Fix F, as the default does: "F": {"fixed": 1}.',
        'Fix one activation and free F: "mu_c": {"fixed": -0.5}, "F": {"free": true}.',
        "Use the method 'map', whose priors then place all three.",
    ),
)


def kernels() -> Kernels:
    from cogfit_science.models.actr_lba import kernel

    return Kernels(kernel.loglik.address, kernel.derived.address)


def likelihood(trials: Trials, fixed: Mapping[str, float]) -> Likelihood:
    median, counted = typical_rt(trials), scored(trials)
    seen = np.sort(trials["rt"][~np.isnan(trials["rt"])])
    if not len(seen):
        raise UnfittableError("No trial has a response.")
    if seen[len(seen) // 4] == seen[3 * len(seen) // 4] and len(seen) > 1:
        raise UnfittableError(f"Half or more of the RTs are exactly {seen[len(seen) // 2]:g} s, which no race gives.")
    trials = {name: values[counted] for name, values in trials.items()} if "scored" in trials else trials
    rts, responded = np.sort(np.fmin(trials["rt"], trials.get("deadline", np.inf))), ~np.isnan(trials["rt"])
    # Sorted, so that the order of the rows cannot change a bit of the result.
    wins = [np.sort(trials["rt"][responded & (trials["correct"] == answer)]) for answer in (True, False)]
    uninformed: list[str] = []
    for chunk, won in zip("cf", wins, strict=True):
        free = [name for name in (f"mu_{chunk}", f"sigma_{chunk}") if name not in fixed]
        uninformed += free if len(won) < len(free) else []
    # Without stray trials, nothing can be faster than t_er.
    latest = max(rts[0] - SHORTEST_DECISION, rts[0] / 2) if fixed.get("lapse") == 0 else median
    return Likelihood(
        data=pack(wins, median, limits_of(trials, median)),
        scales=np.array([1, 1, 0.5, 0.5, 1, 0.5, median / 4, 0.05]),
        ceilings={"t_er": latest},
        uninformed=tuple(uninformed),
        starts=partial(draw_starts, rts, len(wins[0]), fixed),
    )


def _race(values: Mapping[str, float], count: int, rng: np.random.Generator) -> tuple[Floats, Flags]:
    b = values["F"] / (1 - values["start_range"] / 2)
    distances = b * (1 - values["start_range"] * rng.random((count, 2)))
    means, sds = [values["mu_c"], values["mu_f"]], [values["sigma_c"], values["sigma_f"]]
    times = distances / rng.lognormal(means, sds, (count, 2))
    return values["t_er"] + np.minimum(*times.T), times[:, 0] < times[:, 1]


def respond(schedule: Trials, values: Mapping[str, float], rng: np.random.Generator) -> Trials:
    count = len(schedule["trial"])
    rt, correct = _race(values, count, rng)
    stray = rng.random(count) < values["lapse"]
    rt = np.where(stray, np.median(rt) * np.abs(rng.standard_cauchy(count)), rt)
    correct, in_time = np.where(stray, rng.random(count) < 0.5, correct), rt < schedule.get("deadline", np.inf)
    return {**schedule, "rt": np.where(in_time, rt, np.nan), "correct": correct & in_time}


def predict(trials: Trials, values: Floats, runs: int, rng: np.random.Generator) -> Floats:
    """Stray times have no mean, so the mean RT is the race's alone."""
    count, seed, found = min(runs * len(trials["rt"]), _ENOUGH_DRAWS), rng.integers(2**63), []
    for row in values:
        named = dict(zip(MODEL.names, row, strict=False))
        rt, correct = _race(named, count, np.random.default_rng(seed))
        in_time = rt < np.resize(trials.get("deadline", np.inf), count)
        kept = (rt >= trials["rt_min"][0]) & ((rt <= trials["rt_max"][0]) | ~in_time) if "rt_min" in trials else rt > 0
        rts, accuracy = rt[kept & in_time], (correct & in_time & kept).sum() / max(kept.sum(), 1)
        found.append((rts.mean() if len(rts) else np.nan, (1 - named["lapse"]) * accuracy + named["lapse"] / 2))
    return np.array(found)


MODEL = Model(
    name="actr_lba",
    summary="ACT-R memory retrieval as a race of two linear ballistic accumulators with lognormal rates.",
    trials=CHOICES,
    parameters=PARAMETERS,
    derived=DERIVED,
    ridges=(RIDGE,),
    kernels=kernels,
    likelihood=likelihood,
    effort=lambda sizes: sizes.astype(np.float64) + 40,
    starts=12,
    schedule=lambda count, rng: {"trial": np.arange(1, count + 1)},
    respond=respond,
    predict=predict,
    distribution=distribution.cumulative,
)


class LbaSpec(ModelSpec):
    name: Literal["actr_lba"]

    def build(self) -> Model:
        return MODEL
