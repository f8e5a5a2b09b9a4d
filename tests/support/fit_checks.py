"""Studies on which the checks of fit are tried, from generators that share no code with cogfit.

Each function that takes a generator and a number of people returns the fields of a `fit` job.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_jobs.in_process import Job, run_job
from tests.support.independent import memory, races, zero_back
from tests.support.independent.races import Columns

Fields = dict[str, Any]
Study = Callable[[np.random.Generator, int], Fields]

_ONE_SV = {"sv": {"fixed": 1}}


def fit(fields: Fields) -> Job:
    defaults: Fields = {"method": {"intervals": False}, "runs": 0}
    return run_job("fit", **defaults | fields)


def p_values(study: Study, people: int, seed: int) -> Any:
    return fit(study(np.random.default_rng(seed), people)).tables["goodness"]["p"].to_numpy()


def _fields(person: Callable[[], Columns], people: int, name: str, **parameters: Any) -> Fields:
    return {"data": races.study([person() for _ in range(people)]), "model": {"name": name, "parameters": parameters}}


def lba(rng: np.random.Generator, people: int) -> Fields:
    return _fields(lambda: races.lba(rng, 200, sv_right=0.7), people, "lba", sv={"formula": "~ match"})


def two_thresholds(rng: np.random.Generator, people: int, sv_right: float = 1) -> Fields:
    """The model has one `sv`, which is wrong unless `sv_right` is 1."""
    emphasis = np.resize(["accuracy", "speed"], 400)
    B = np.where(emphasis == "speed", 0.6, 1)
    return _fields(
        lambda: races.lba(rng, 400, B=B, sv_right=sv_right) | {"emphasis": emphasis},
        people,
        "lba",
        B={"formula": "~ emphasis"},
        **_ONE_SV,
    )


def strengths(rng: np.random.Generator, people: int) -> Fields:
    """Each of 32 strengths of the stimulus comes five times under each of two instructions."""
    strength, instruction = np.resize(np.arange(32), 320), np.repeat(["accuracy", "speed"], 160)
    values = {"v_right": 1.5 + strength / 16, "v_wrong": 1.5 - strength / 32, "B": np.repeat([1.4, 0.6], 160)}
    return _fields(
        lambda: races.lba(rng, 320, **values) | {"strength": strength, "instruction": instruction},
        people,
        "lba",
        v={"formula": "~ match * strength"},
        B={"formula": "~ instruction"},
        **_ONE_SV,
    )


def free_lapse(rng: np.random.Generator, people: int) -> Fields:
    """Half of the people guess on 4% of their trials, and the others never do."""

    def person() -> Columns:
        trials, is_guess = races.lnr(rng, 200), rng.random(200) < rng.choice([0, 0.04])
        guesses = {"rt": rng.uniform(0.01, 2.5, 200), "correct": rng.random(200) < 0.5}
        return {name: np.where(is_guess, guesses[name], column) for name, column in trials.items()}

    return _fields(person, people, "lnr", lapse={"free": True})


def shared_noise(rng: np.random.Generator, people: int) -> Fields:
    def person() -> Columns:
        return races.lnr(rng, 100, m_right=rng.normal(-1.1, 0.15), t0=rng.uniform(0.2, 0.3))

    return _fields(person, people, "lnr", s={"shared": True})


def many_cells(rng: np.random.Generator, people: int) -> Fields:
    """The model has 14 free values."""
    load, formulas = np.resize(list("abcd"), 200), {"m": {"formula": "~ match * load"}, "t0": {"formula": "~ load"}}
    return _fields(lambda: races.lnr(rng, 200) | {"load": load}, people, "lnr", **formulas)


def windowed(rng: np.random.Generator, people: int) -> Fields:
    return _fields(lambda: races.lnr(rng, 200), people, "lnr") | {"select": {"rt": [0.4, 0.9]}}


def few_trials_by_ml(rng: np.random.Generator, people: int) -> Fields:
    return _fields(lambda: races.lnr(rng, 60), people, "lnr") | {"method": {"name": "ml", "intervals": False}}


def hierarchical(rng: np.random.Generator, people: int) -> Fields:
    def person() -> Columns:
        m_right, m_wrong, t0 = rng.normal([-1.1, -0.4, 0.25], [0.15, 0.15, 0.03])
        s = rng.lognormal(np.log(0.5), 0.1)
        return races.lnr(rng, 100, m_right=m_right, m_wrong=m_wrong, s_right=s, s_wrong=s, t0=t0)

    return _fields(person, people, "lnr") | {"method": {"name": "bayes", "chains": 2, "draws": 200, "retries": 0}}


def actr_lba(rng: np.random.Generator, people: int) -> Fields:
    return _fields(lambda: races.actr_lba(rng, 200), people, "actr_lba")


def with_deadline(rng: np.random.Generator, people: int) -> Fields:
    def person() -> Columns:
        trials = races.actr_lba(rng, 200)
        in_time = trials["rt"] < 3.999
        return {"rt": np.where(in_time, trials["rt"], np.nan), "correct": trials["correct"] & in_time}

    return _fields(person, people, "actr_lba") | {"deadline": 4}


def learners(rng: np.random.Generator, people: int) -> Fields:
    return _fields(lambda: memory.learner(rng), people, "actr_memory")


def untimed_learners(rng: np.random.Generator, people: int) -> Fields:
    fields = learners(rng, people)
    return fields | {"data": fields["data"].drop_columns("rt")}


def zero_backs(rng: np.random.Generator, people: int) -> Fields:
    data = zero_back.study(rng, people, **zero_back.population(rng, people))
    return {"data": data, "model": {"name": "actr_zero_back"}, "select": {"above_chance": False}}


def walds(rng: np.random.Generator, people: int) -> Fields:
    """It needs the model in examples/wald to be installed."""
    fields = _fields(lambda: {"rt": 0.25 + rng.wald(1 / 3, 1, 200), "correct": rng.random(200) < 0.9}, people, "wald")
    return fields | {"method": {"intervals": False, "starts": 1}}


def hard_lags(rng: np.random.Generator, people: int) -> Fields:
    """Recall is worse than decay would make it at lags from 30 to 120 s, as if neighbouring items interfered."""

    def person() -> Columns:
        schedule, last_shown, lags = memory.practice(rng, 30, 11), dict[int, float](), []
        for item, onset in zip(schedule["item"], schedule["onset"], strict=True):
            lags.append(onset - last_shown.get(item, -np.inf))
            last_shown[item] = onset
        is_hard = (np.array(lags) >= 30) & (np.array(lags) <= 120)
        return memory.learner(rng, schedule=schedule, tau=np.where(is_hard, -0.8, -1.4))

    return _fields(person, people, "actr_memory")


def go_no_go(rng: np.random.Generator, people: int) -> Fields:
    """People press a key for targets alone, in about half a second."""
    fields = zero_backs(rng, people)
    data = fields["data"]
    is_cue, items = pc.equal(data["kind"], "cue").to_numpy(), data["item"].to_numpy()
    is_target = ~is_cue & (items == items[np.maximum.accumulate(np.arange(len(items)) * is_cue)])
    rts = pa.array(rng.lognormal(np.log(0.5), 0.15, len(items)).round(3), mask=~is_target)
    responses = pa.array(["target"] * len(items), mask=~is_target)
    data = data.drop_columns(["rt", "response"]).append_column("rt", rts).append_column("response", responses)
    return fields | {"data": data}


def idle_columns(rng: np.random.Generator, trials: int, count: int) -> Columns:
    """Makes columns that have nothing to do with the responses: numbers, factors, and rare flags."""
    kinds: list[Callable[[], Any]] = [
        lambda: rng.lognormal(0, 1, trials).round(3),
        lambda: rng.choice(list("abcdef"), trials),
        lambda: rng.integers(2, size=trials),
        lambda: rng.random(trials) < 0.05,
    ]
    return {f"x{k}": kinds[k % len(kinds)]() for k in range(count)}


def wide_file(rng: np.random.Generator, people: int, columns: int = 100) -> Fields:
    """The model is right, errors are rare, and some columns restate the outcomes under names that do not say so."""

    def person() -> Columns:
        trials = races.lnr(rng, 150, m_wrong=0.1)
        restated = {
            "ms": (1000 * trials["rt"]).round(),
            "ended": trials["rt"] + rng.uniform(0.5, 0.52, 150),
            "tone": np.where(trials["correct"], "high", "low"),
            "message": np.where(trials["rt"] > 0.8, "hurry", "fine"),
        }
        return trials | restated | idle_columns(rng, 150, columns)

    return _fields(person, people, "lnr")


def pooled_emphases(rng: np.random.Generator, people: int) -> Fields:
    """Blocks under speed and under accuracy are fitted as one condition."""
    block = np.arange(240) // 20 + 1
    columns = {"block": block, "emphasis": np.where(block % 2, "speed", "accuracy")}
    B = np.where(block % 2, 0.6, 1.2)
    return _fields(lambda: races.lba(rng, 240, B=B) | columns | idle_columns(rng, 240, 8), people, "lba")


def misfits(job: Job) -> list[str]:
    """Returns the warnings of the checks."""
    starts = ("The model describes the trials poorly", "The fit is far from the data", "The model leaves out")
    return [warning for warning in job.warnings if warning.startswith(starts)]
