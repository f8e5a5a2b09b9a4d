"""Studies with the flaws that labs' data have, and how often a default fit's intervals cover the truth in them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_jobs.in_process import Job, run_job
from cogfit_science.numerics.arrays import Floats
from tests.support.independent import races
from tests.support.independent.races import Columns

Json = dict[str, Any]
Flaw = Callable[[Columns, np.random.Generator], Columns]
AS_STATED: Json = {"select": {"infer_limits": False}}


class People(NamedTuple):
    model: str
    generate: Callable[..., Columns]
    truth: dict[str, float]
    """By quantity, with any level of `match` after a space."""


def _lba(right: float, A: float, B: float, t0: float) -> People:
    truth = {"v false": 1, "v true": right, "A": A, "B": B, "t0": t0}
    return People("lba", lambda rng, trials: races.lba(rng, trials, v_right=right, A=A, B=B, t0=t0), truth)


LBA, FAST_LBA = _lba(2.5, 0.7, 1, 0.25), _lba(3.5, 0.5, 0.8, 0.2)
LNR = People("lnr", races.lnr, {"m false": -0.4, "m true": -1.1, "s false": 0.5, "s true": 0.5, "t0": 0.25})
ACTR_LBA = People("actr_lba", races.actr_lba, {"mu_c": -0.5, "mu_f": -1.5, "sigma_c": 1, "sigma_f": 1.5, "t_er": 0.75})


def whole(person: Columns, rng: np.random.Generator) -> Columns:
    return person


def _kept(person: Columns, rows: Any) -> Columns:
    return {name: column[rows] for name, column in person.items()}


def trimmed_at_sds(person: Columns, rng: np.random.Generator) -> Columns:
    return _kept(person, np.abs(person["rt"] - person["rt"].mean()) < 2.5 * person["rt"].std())


def trimmed(earliest: float, latest: float) -> Flaw:
    return lambda person, rng: _kept(person, (person["rt"] >= earliest) & (person["rt"] <= latest))


def timed_out(deadline: float) -> Flaw:
    return lambda person, rng: _blanked(person, person["rt"] >= deadline)


def blank_at_random(person: Columns, rng: np.random.Generator) -> Columns:
    return _blanked(person, rng.random(len(person["rt"])) < 0.05)


def _blanked(person: Columns, rows: Any) -> Columns:
    return person | {"rt": np.where(rows, np.nan, person["rt"]), "correct": person["correct"] & ~rows}


def with_practice(person: Columns, rng: np.random.Generator) -> Columns:
    """The first 20 trials take half as long again, and are marked."""
    is_practice = np.arange(len(person["rt"])) < 20
    return person | {"rt": np.where(is_practice, 1.5 * person["rt"], person["rt"]), "practice": is_practice}


def contaminated(person: Columns, rng: np.random.Generator, share: float = 0.05) -> Columns:
    """That share of the trials are guesses at 0.1 to 2 s."""
    count = len(person["rt"])
    is_guess = rng.random(count) < share
    guesses = {"rt": rng.uniform(0.1, 2, count), "correct": rng.random(count) < 0.5}
    return {name: np.where(is_guess, guesses[name], person[name]) for name in guesses} | {"is_guess": is_guess}


def study(people: People, flaw: Flaw, count: int, trials: int, seed: int) -> pa.Table:
    rng = np.random.default_rng(seed)
    return races.study([flaw(people.generate(rng, trials), rng) for _ in range(count)])


def fit(people: People, table: pa.Table, **fields: Any) -> Job:
    table = table.drop_columns("is_guess") if "is_guess" in table.column_names else table
    fields.setdefault("model", {"name": people.model})
    return run_job("fit", data=table, **fields)


class Intervals(NamedTuple):
    """Each field has a number for each quantity."""

    coverage: Floats
    wald_coverage: Floats
    """That of the estimate, give or take 1.96 standard errors."""
    width: Floats
    """The median over people."""


def intervals(job: Job, truth: Mapping[str, float | Floats]) -> Intervals:
    """An open end covers everything beyond it, and a missing estimate covers nothing."""
    columns = []
    for quantity, true in truth.items():
        name, _, match = quantity.partition(" ")
        rows = job.tables["estimates"].filter(pc.field("parameter") == name)
        rows = rows.filter(pc.field("match") == match) if match else rows
        estimate, se, lower, upper = (rows[column].to_numpy() for column in ("estimate", "se", "lower", "upper"))
        covers = ~np.isnan(estimate) & ~(lower > true) & ~(upper < true)
        columns.append((covers.mean(), np.mean(np.abs(estimate - true) <= 1.96 * se), np.nanmedian(upper - lower)))
    return Intervals(*np.array(columns).T)


def threshold_coverage(count: int, seed: int, **parameters: Json) -> float:
    """People's sv differs by match, as real people's does, and an instruction lowers their threshold from 1 to 0.6."""
    rng, is_hurried = np.random.default_rng(seed), np.arange(400) % 2 == 1
    emphasis = {"emphasis": np.where(is_hurried, "speed", "accuracy")}
    people = [races.lba(rng, 400, sv_right=0.6, B=np.where(is_hurried, 0.6, 1)) | emphasis for _ in range(count)]
    job = fit(
        LBA, races.study(people), model={"name": "lba", "parameters": {"B": {"formula": "~ emphasis"}} | parameters}
    )
    effects = [row for row in job.rows("coefficients") if row["term"] == "emphasis[speed]"]
    return float(np.mean([(row["lower"] or -np.inf) < np.log(0.6) < (row["upper"] or np.inf) for row in effects]))
