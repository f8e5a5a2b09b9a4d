"""Checks of fit: how often they reject a model that is right, and whether they find one that is wrong."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.defaults.rows import Figure, Row
from cogfit_jobs.in_process import Job
from tests.support import fit_checks as studies
from tests.support.fit_checks import Study

_ROOT = Path(__file__).parents[2]
_MOST_FALSE = 8
_A_STUDY = 50  # people, so that pooled and hierarchical fits are of a usual size


def _calibration(p: Any) -> list[Figure]:
    """A test that never rejects would have no false positives either, so its p must also be as often low as high."""
    return [
        Figure("False positives", 100 * np.mean(p < 0.05), least=1, most=_MOST_FALSE),
        Figure("p under 0.5", 100 * np.mean(p < 0.5), least=35, most=65),
    ]


def _p_values(study: Study, count: int, seed: int) -> Any:
    return np.concatenate([studies.p_values(study, _A_STUDY, 1000 * seed + k) for k in range(count // _A_STUDY)])


def _true_model(study: Study, count: int, seed: int) -> list[Figure]:
    return _calibration(_p_values(study, count, seed))


def _plug_in(count: int, seed: int) -> list[Figure]:
    """Models are found when a process starts, so this takes a process of its own."""
    code = f"from tests.support.fit_checks import *; print(p_values(walds, {count}, {seed}).tolist())"
    with tempfile.TemporaryDirectory() as site:
        install = ["uv", "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", site]
        subprocess.run([*install, _ROOT / "examples/wald"], check=True)
        printed = subprocess.check_output(
            [sys.executable, "-c", code], cwd=_ROOT, env=os.environ | {"PYTHONPATH": site}
        )
    return _calibration(np.array(json.loads(printed)))


def _one_sv(count: int, seed: int) -> list[Figure]:
    p = _p_values(partial(studies.two_thresholds, sv_right=0.6), count, seed)
    return [Figure("Power", 100 * np.mean(p < 0.05), least=60)]


def _share(study: Study, people: int, outcome: Callable[[Job], object], count: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    return 100 * sum(bool(outcome(studies.fit(study(rng, people)))) for _ in range(count)) / count


def _false_alarms(study: Study, people: int, count: int, seed: int) -> list[Figure]:
    return [Figure("Studies with any warning of misfit", _share(study, people, studies.misfits, count, seed), most=8)]


def _caught(study: Study, people: int, count: int, seed: int) -> list[Figure]:
    share = _share(study, people, lambda job: "far from the data" in "".join(job.warnings), count, seed)
    return [Figure("Studies whose warning gives the observed and predicted values", share, least=90)]


def _named(count: int, seed: int) -> list[Figure]:
    def is_named(job: Job) -> bool:
        return [(row["column"], row["parameter"]) for row in job.rows("omitted")] == [("emphasis", "B")]

    share = _share(studies.pooled_emphases, 6, is_named, count, seed)
    return [Figure("That column alone is named, with a formula for B", share, least=85)]


_TRUE_MODELS: dict[str, Study] = {
    "lba": studies.lba,
    "lba with two thresholds": studies.two_thresholds,
    "lba with 32 strengths and 2 instructions": studies.strengths,
    "lnr within a window of RTs": studies.windowed,
    "lnr with a free lapse": studies.free_lapse,
    "lnr with a shared s": studies.shared_noise,
    "lnr with 14 free values": studies.many_cells,
    "lnr by ml, on 60 trials": studies.few_trials_by_ml,
    "lnr by bayes": studies.hierarchical,
    "actr_lba": studies.actr_lba,
    "actr_lba with a deadline": studies.with_deadline,
    "actr_memory": studies.learners,
    "actr_memory without RTs": studies.untimed_learners,
    "actr_zero_back": studies.zero_backs,
}

ROWS = [
    *(Row(f"Test of fit of a true {name}", partial(_true_model, study)) for name, study in _TRUE_MODELS.items()),
    Row("Test of fit of a true model in plain NumPy", _plug_in),
    Row("Test of fit of an lba with one sv, where sv differs by match", _one_sv),
    Row("Checks of a true model, with 2 people and 100 idle columns", partial(_false_alarms, studies.wide_file, 2)),
    Row("Checks of a true zero-back model, with 3 people", partial(_false_alarms, studies.zero_backs, 3)),
    Row("Checks of learners who recall worse at middling lags", partial(_caught, studies.hard_lags, 10), 20),
    Row("Checks of the zero-back model on go/no-go data", partial(_caught, studies.go_no_go, 6), 20),
    Row("Checks where speed and accuracy blocks are fitted as one condition", _named, 50),
]
