"""False positives and power under confounds, the coverage of r's interval, and how much r depends on the seed.

python -m benchmarks.confounds [errors] [power] [coverage] [seeds]
"""

import sys
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import ROOT, benchmark, report
from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.arrays import Floats
from tests.support.confounded import ESTIMATORS, Confound, regress, study
from tests.support.known_accuracy import OUTCOMES, estimates_and_truth

STUDIES = 200
CONFOUNDS: list[Confound] = ["age", "site", "twins"]
_SMALL: dict[str, Any] = {"outer_folds": 4, "inner_folds": 3, "folds": 3, "repeats": 2, "permutations": 19}
"""These settings make hundreds of studies a matter of minutes."""
SIGNALS: dict[Confound, float] = {"age": 0.5, "site": 0.5, "twins": 1.3}
"""These give a power that is well short of 100%, where a loss would show."""
DESIGNS = [(40, 40, 0.5), (120, 40, 0), (120, 40, 0.3), (120, 40, 0.8), (120, 1000, 0.35), (300, 40, 0.25)]
"""Each has its people, its features and the outcome's correlation with the trait that they measure."""


def rejections(tables: list[pa.Table]) -> Floats:
    """Return how often each estimator has p ≤ 0.05, and then how often any has once that is adjusted."""
    rejected = []
    for seed, table in enumerate(tables):
        job = regress(table, seed, estimator=ESTIMATORS, lambdas={"count": 10}, **_SMALL)
        alone, adjusted = (job.tables["summary"][name].to_numpy() <= 0.05 for name in ("p_permutation", "p_adjusted"))
        rejected.append([*alone, adjusted.any()])
    percentages: Floats = 100 * np.mean(rejected, axis=0)
    return percentages


def errors() -> None:
    for confound in CONFOUNDS:
        false = rejections([study(confound, seed, 0)[0] for seed in range(STUDIES)])
        for name, rate in zip([*ESTIMATORS, "any, adjusted"], false, strict=True):
            report(f"{confound}, {STUDIES} null studies: {name}", rate, "%", most=8)


def power() -> None:
    """The rival has the true effects of age or site taken out of its data, or is told who the twins are."""
    seeds = range(STUDIES, STUDIES + STUDIES // 2)
    for confound, signal in SIGNALS.items():
        named = rejections([study(confound, seed, signal)[0] for seed in seeds])
        known = rejections([study("twins" if confound == "twins" else "none", seed, signal)[1] for seed in seeds])
        for name, ours, theirs in zip(ESTIMATORS, named, known, strict=False):
            label = f"{confound}: power of {name}, which is {theirs:.0f}% given the true confound"
            report(label, ours, "%", least=theirs - 10)


def coverage() -> None:
    """The truth is the r that each study's final model has in new people."""
    fields: dict[str, Any] = {"repeats": 2, "folds": 10, "lambdas": {"count": 10}}
    for (people, features, rho), name in product(DESIGNS, ["ridge", "cpm", "lasso"]):
        inner = {"inner_folds": 3} if name == "lasso" else {}
        jobs = range(STUDIES // OUTCOMES)
        rows = [estimates_and_truth(people, features, rho, seed, estimator=name, **fields, **inner) for seed in jobs]
        r, lower, upper, truth = np.vstack(rows).T
        label = f"{people} x {features:,}, {name}: true r {truth.mean():.2f}, mean estimate {r.mean():.2f}; covered"
        report(label, 100 * ((lower <= truth) & (truth <= upper)).mean(), "%", least=90)


def seeds() -> None:
    folder = ROOT.parent / "shared/data/brain/abide"
    edges = run_job("connectome", data=(folder / "nyu_rois_ho.zip").read_bytes()), "edges"
    outcome = {"data": (folder / "nyu_phenotypes.csv").read_bytes(), "column": "FIQ"}
    fields: dict[str, Any] = {"estimator": ESTIMATORS, "permutations": 0, "folds": 2}
    jobs = [run_job("regress", seed, features={"data": edges}, outcome=outcome, **fields) for seed in range(1, 11)]
    r, splits = (np.array([job.tables["summary"][name] for job in jobs]) for name in ("r_out_of_sample", "r_sd"))
    for name, by_seed, spread in zip(ESTIMATORS, r.T, splits.mean(axis=0), strict=True):
        label = f"ABIDE's FIQ by {name}, r = {by_seed.mean():.2f}, SD over splits {spread:.3f}: over ten seeds"
        report(label, by_seed.std(ddof=1), "", most=0.025)


def main() -> None:
    with benchmark():
        for part in (errors, power, coverage, seeds):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()


if __name__ == "__main__":
    main()
