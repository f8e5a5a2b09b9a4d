"""False positives and power under confounds, and how much the headline depends on the seed.

python -m benchmarks.confounds [errors] [power] [seeds]
"""

import sys
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import ROOT, benchmark, report
from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.arrays import Floats
from tests.support.confounded import ESTIMATORS, Confound, regress, study

STUDIES = 200
CONFOUNDS: list[Confound] = ["age", "site", "twins"]
_SMALL: dict[str, Any] = {"outer_folds": 4, "inner_folds": 3, "folds": 3, "repeats": 2, "permutations": 19}
"""These settings make hundreds of studies a matter of minutes."""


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
    """Sites and twins are left out, since a test shows that they give the very numbers of the true confound."""
    tables = [study("age", STUDIES + seed, 0.5) for seed in range(STUDIES // 2)]
    named, known = (rejections(list(side)) for side in zip(*tables, strict=True))
    for name, ours, theirs in zip(ESTIMATORS, named, known, strict=False):
        report(f"age: power of {name}, which is {theirs:.0f}% given the true confound", ours, "%", least=theirs - 10)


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
        for part in (errors, power, seeds):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()


if __name__ == "__main__":
    main()
