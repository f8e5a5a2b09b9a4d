"""The learning rules: their speed, their recovery, and what history adds on real data. Needs uv.

python -m benchmarks.learning [speed] [recovery] [history] [hierarchical]
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import benchmark, report
from benchmarks.likelihoods import TRIALS, timed
from benchmarks.memory import DATA, SENSE, recovered
from benchmarks.peers import in_python
from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.arrays import repeated
from tests.support.independent import learning, races

_DELTA, _BASE_LEVEL = {"rule": "delta"}, {"rule": "base_level"}
_SELECTION = DATA / "selection_learning.csv"
_RACES = (("rdm", "v"), ("lba", "v"), ("lnr", "m"))
_PEOPLE = 200


def speed(folder: Path) -> None:
    rng, values = np.random.default_rng(0), {"alpha": 0.2, "v:value": 3, "a": 1.5, "t0": 0.25}
    (columns,) = learning.selectors(rng, TRIALS, np.array([0.2]), 3)
    pyarrow.csv.write_csv(pa.table(columns), path := folder / "trials.csv")
    theirs, their_loglik = in_python("hddm_learning", "hddm-wfpt==0.1.7", path, *values.values())

    # HDDM does not score the first trial of each context.
    columns |= {"scored": repeated(columns["context"]), "correct": columns["response"] == 1}
    columns |= {"response": columns["response"].astype(str), "answer": np.full(TRIALS, "1")}
    table = pa.table(columns | {"covariate": rng.uniform(-0.5, 0.5, TRIALS)})
    plain = {"sv": {"fixed": 0}, "st0": {"fixed": 0}}
    point = values | {"w": 0.5, "sv": 0, "sw": 0, "st0": 0, "drift_bias": 0, "v:intercept": 0}
    race = {"v": 2, "sv": 1, "s": 1, "A": 0.5, "B": 1, "t0": 0.2, "alpha": 0.2, "m": -0.4}
    for name, first, parameters, at in (("ddm", "v", plain, point), *((n, p, {}, race) for n, p in _RACES)):
        rate, loglik = timed({"name": name, "learning": _DELTA, "parameters": parameters}, at, table)
        formula = "~ covariate" if name == "ddm" else "~ match * covariate"
        with_covariate, _ = timed({"name": name, "parameters": parameters | {first: {"formula": formula}}}, at, table)
        report(f"{name} with the delta rule, value and gradient", rate / 1e6, "M/s")
        report("  cost beside a covariate's", with_covariate / rate, "x", most=2)
        if name == "ddm":
            assert abs(loglik - their_loglik) < 0.01, f"the two must compute the same thing: {loglik}, {their_loglik}"
            report("  hddm-wfpt, value", theirs / 1e6, "M/s")
            report("    ratio", rate / theirs, "x", least=8)


def recovery(folder: Path) -> None:
    """The people come from simulators that share no code with cogfit, and are fitted under the defaults."""
    rng = np.random.default_rng(1)
    decays, alphas = rng.normal(0.5, 0.12, _PEOPLE).clip(0.05, 0.95), rng.uniform(0.05, 0.5, _PEOPLE)
    means, onsets = rng.normal(0.75, 0.4, _PEOPLE), rng.uniform(0.4, 0.9, _PEOPLE)
    retrievers = [
        learning.retriever(rng, 30, 11, d, mu_c, t_er=t_er, start_range=0.5)
        for d, mu_c, t_er in zip(decays, means, onsets, strict=True)
    ]
    others = {"a": rng.lognormal(0.4, 0.2, _PEOPLE), "t0": rng.uniform(0.2, 0.4, _PEOPLE), "sv": 0.5, "st0": 0.1}
    selectors = learning.selectors(rng, 300, alphas, rng.normal(3, 0.5, _PEOPLE), **others)
    for name, rule, people, parameter, truth in (
        ("actr_lba", _BASE_LEVEL, retrievers, "d", decays),
        ("ddm", _DELTA, selectors, "alpha", alphas),
    ):
        job = run_job("fit", data=races.study(people), model={"name": name, "learning": rule})
        r, coverage = recovered(job, parameter, truth)
        report(f"{parameter} in {name}: r", r, "", least=0.7)
        report("  coverage", 100 * coverage, "%", least=90)


def _real() -> dict[str, tuple[dict[str, Any], dict[str, Any]]]:
    """Returns the fields of each data set's fit, and its models with and without history."""
    constant = _BASE_LEVEL | {"base_level": "constant"}
    sense = {"data": (DATA / "sense2016_vocabulary_practice.csv").read_bytes(), "columns": SENSE}
    free = {"mu_c": {"formula": "~ activation"}}
    by_pair = {"v": {"formula": "~ cond"}}
    return {
        "sense2016": (
            sense | {"by": ["session"]},
            {
                "without history": {"name": "actr_lba", "learning": constant},
                "base level": {"name": "actr_lba", "learning": _BASE_LEVEL},
                "with a free coefficient": {"name": "actr_lba", "learning": _BASE_LEVEL, "parameters": free},
            },
        ),
        "selection_learning": (
            {"data": _SELECTION.read_bytes()},
            {
                "without history": {"name": "ddm", "parameters": by_pair},
                "delta rule": {"name": "ddm", "learning": _DELTA},
                "with two rates": {"name": "ddm", "learning": _DELTA | {"separate_rates": True}},
                "with a drift for each pair": {
                    "name": "ddm",
                    "learning": _DELTA,
                    "parameters": {"v": {"formula": "~ cond + value"}},
                },
            },
        ),
    }


def history(folder: Path) -> None:
    for name, (fields, models) in _real().items():
        fields |= {"method": {"intervals": False}, "checks": {"skip": True}}
        fits = [run_job("fit", model=model, **fields) for model in models.values()]
        flat, *others = run_job("compare", jobs=fits, folds=5).rows("comparison")
        for label, row in zip(list(models)[1:], others, strict=False):
            report(
                f"{name}, {label}: held-out gain over {row['n_trials']:,} trials",
                row["cv_loglik"] - flat["cv_loglik"],
                "",
            )


def hierarchical(folder: Path) -> None:
    for name, (fields, models) in _real().items():
        start, fields = time.process_time(), fields | {"by": []}
        fields |= {"select": {"where": {"session": [1]}}} if name == "sense2016" else {}
        job = run_job("fit", model=list(models.values())[1], method={"name": "bayes"}, **fields)
        report(f"{name}, hierarchical: CPU time", time.process_time() - start, "s")
        report("  the population's largest R-hat", max(row["rhat"] for row in job.rows("population")), "", most=1.05)


def main() -> None:
    parts = {part.__name__: part for part in (speed, recovery, history, hierarchical)}
    with benchmark() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](folder)


if __name__ == "__main__":
    main()
