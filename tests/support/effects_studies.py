"""Simulated studies for `effects` and `compare`. Each function runs one, and returns p values by what they test."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from scipy import stats

from cogfit_jobs.in_process import Job, run_job
from cogfit_science.specs.errors import InputError
from tests.support.independent import races, studies

Ps = dict[str, float]
Study = Callable[[np.random.Generator], Ps]

SPEED_ACC = Path(__file__).parents[3] / "shared/data/trials/speed_acc.csv"
OURS, T_TEST, CLASSICAL = "effects", "t test", "classical"
_QUICK: dict[str, Any] = {"method": {"name": "map", "intervals": False}}


def rates(study: Study, count: int, seed: int) -> dict[str, float]:
    """Returns the percentage of studies with p < .05. A test that could not be made finds nothing."""
    results = [study(np.random.default_rng([seed, k])) for k in range(count)]
    return {name: 100 * float(np.mean([(ps.get(name) or 1) < 0.05 for ps in results])) for name in results[0]}


def _ps(job: Job, term: str) -> Ps:
    return {row["outcome"]: row["p"] for row in job.rows("effects") if row["term"] == term}


def _p(table: pa.Table, outcome: str, formula: str, term: str, **fields: Any) -> float:
    return _ps(run_job("effects", data=table, outcomes=[outcome], formula=formula, **fields), term)[outcome]


def _means(table: pa.Table, outcome: str, *by: str) -> Any:
    grouped = table.group_by(["participant", *by]).aggregate([(outcome, "mean")])
    return grouped.sort_by([(name, "ascending") for name in ("participant", *by)])[f"{outcome}_mean"].to_numpy()


@cache
def _accuracy_blocks() -> pa.Table:
    table = pyarrow.csv.read_csv(SPEED_ACC)
    table = table.filter((pc.field("condition") == "accuracy") & ~pc.field("censor"))
    return table.select(["id", "block", "rt"]).rename_columns({"id": "participant"})


def sham_blocks(rng: np.random.Generator, effect: float = 0) -> Ps:
    """Half of each real person's blocks get a label at random, and their RTs rise by the share `effect`."""
    table = _accuracy_blocks()
    people, blocks, label = table["participant"].to_numpy(), table["block"].to_numpy(), np.zeros(len(table), int)
    for person in np.unique(people):
        theirs = rng.permutation(np.unique(blocks[people == person]))
        label[(people == person) & np.isin(blocks, theirs[: len(theirs) // 2])] = 1
    table = pa.table({"participant": people, "label": label, "rt": table["rt"].to_numpy() * (1 + effect * label)})
    paired = stats.ttest_rel(*_means(table, "rt", "label").reshape(-1, 2).T)
    return {OURS: _p(table, "rt", "~ label", "label[1]"), T_TEST: paired.pvalue}


def repeated_measures(rng: np.random.Generator, effect: float = 0) -> Ps:
    table = studies.repeated_measures(rng, effect)
    paired = stats.ttest_rel(*_means(table, "y", "condition").reshape(-1, 2).T)
    return {OURS: _p(table, "y", "~ condition + session", "condition[1]"), T_TEST: paired.pvalue}


def unequal_groups(rng: np.random.Generator, effect: float = 0, visits: int = 2) -> Ps:
    table = studies.two_groups(rng, effect, visits)
    welch = stats.ttest_ind(*np.split(_means(table, "y"), [38]), equal_var=False)
    return {OURS: _p(table, "y", "~ group", "group[patient]"), T_TEST: welch.pvalue}


def uneven_trials(rng: np.random.Generator) -> Ps:
    """Twelve people have 100 trials and twelve have 20, and people differ in their effects."""
    table = studies.trials(rng, [100] * 12 + [20] * 12, slope_sd=0.1)
    job = run_job("effects", data=table, outcomes=["rt", "correct"], formula="~ condition + group")
    return {f"{row['term']} on {row['outcome']}": row["p"] for row in job.rows("effects") if row["term"] != "intercept"}


def gamma_between_people(rng: np.random.Generator) -> Ps:
    table = studies.trials(rng, [50] * 30, sd=0.1).drop_columns("correct")
    fields: dict[str, Any] = {OURS: {}, CLASSICAL: {"random": "~ 1"}}
    return {name: _p(table, "rt", "~ group", "group[b]", **extra) for name, extra in fields.items()}


def _lba_study(
    rng: np.random.Generator, people: int, counts: tuple[int, int], change: Callable[[Ps], Ps] = dict
) -> pa.Table:
    """`change` gives a person's parameters in the second condition."""
    persons = [studies.lba_person(rng) for _ in range(people)]
    return races.study(
        [studies.in_conditions(races.lba(rng, counts[0], **p), races.lba(rng, counts[1], **change(p))) for p in persons]
    )


def opposite_rates(rng: np.random.Generator, people: int = 30) -> Ps:
    table = _lba_study(
        rng, people, (150, 150), lambda p: p | {"v_right": p["v_right"] + 0.8, "v_wrong": p["v_wrong"] - 0.8}
    )
    fit = run_job("fit", data=table, model={"name": "lba"}, by=["condition"], **_QUICK)
    return _ps(run_job("effects", data=(fit, "estimates"), formula="~ condition"), "condition[b]")


def unequal_counts(rng: np.random.Generator, name: str, people: int = 30, **fields: Any) -> Ps:
    """The same people have 200 trials in one condition and 50 in the other."""
    if name == "lba":
        table = _lba_study(rng, people, (200, 50))
    else:
        persons = [studies.actr_lba_person(rng) for _ in range(people)]
        table = races.study([studies.in_conditions(*(races.actr_lba(rng, n, **p) for n in (200, 50))) for p in persons])
    fit = run_job("fit", data=table, model={"name": name}, by=["condition"], **_QUICK)
    return _ps(run_job("effects", data=(fit, "estimates"), formula="~ condition", **fields), "condition[b]")


def small_effect_for_all(rng: np.random.Generator, effect: float = 0.05, people: int = 30) -> Ps:
    """Everyone's threshold is higher by the share `effect` in the second condition."""
    table = _lba_study(rng, people, (100, 100), lambda p: p | {"B": p["B"] * (1 + effect)})
    models = [{"name": "lba"}, {"name": "lba", "parameters": {"B": {"formula": "~ condition"}}}]
    fits = [run_job("fit", data=table, model=model, **_QUICK) for model in models]
    tests = run_job("compare", jobs=fits, folds=0).rows("across_people")
    return {"compare": next(row["p"] for row in tests if row["measure"] == "B:condition[b]")}


def shrunken(rng: np.random.Generator, people: int = 12, effect: float = 0) -> Ps:
    """A hierarchical fit lets m differ between two conditions, in which the right answer's differs by `effect`."""
    persons = [{"m_right": rng.normal(-1.1, 0.2), "t0": 0.25 * rng.lognormal(0, 0.15)} for _ in range(people)]
    halves = [(races.lnr(rng, 30, **p), races.lnr(rng, 30, **p | {"m_right": p["m_right"] + effect})) for p in persons]
    table = races.study([studies.in_conditions(*pair) for pair in halves])
    model = {"name": "lnr", "parameters": {"m": {"formula": "~ match + condition"}, "lapse": {"fixed": 0}}}
    method = {"name": "bayes", "chains": 2, "draws": 150, "retries": 0}
    fit = run_job("fit", data=table, model=model, method=method, seed=int(rng.integers(2**31)))
    tested: dict[str, Any] = {"data": (fit, "estimates"), "outcomes": ["m[match=true]"], "formula": "~ condition"}
    return {
        name: _ps(run_job("effects", **tested, adjust=adjust), "condition[b]")["m[match=true]"]
        for name, adjust in ((OURS, True), (CLASSICAL, False))
    }


LISTS = {
    tuple(range(18, 26)): "asked",
    (0, 3, 6, 12, 25, 51): "asked",
    (2, 3, 4): "asked",
    (20, 80): "factor",
    (0, 1, 2): "factor",
    (1, 2, 3, 4): "factor",
    tuple(range(18, 38)): "covariate",
}
"""What a formula should make of a column with these values."""


def readings(values: tuple[int, ...]) -> set[str]:
    """Says what `fit` and `effects` each make of a column with these values."""
    rng, made = np.random.default_rng(0), set()
    table = races.study([races.lnr(rng, 120) | {"x": np.resize(values, 120)} for _ in range(3)])
    for task, name, fields in (
        ("fit", "coefficients", {"model": {"name": "lnr", "parameters": {"t0": {"formula": "~ x"}}}, **_QUICK}),
        ("effects", "effects", {"outcomes": ["rt"], "formula": "~ x"}),
    ):
        try:
            made.add(
                "covariate" if "x" in run_job(task, data=table, **fields).tables[name]["term"].to_pylist() else "factor"
            )
        except InputError as error:
            made.add("asked" if "factor(x)" in str(error) else str(error))
    return made


def share_read_rightly() -> float:
    return float(np.mean([readings(values) == {reading} for values, reading in LISTS.items()]))
