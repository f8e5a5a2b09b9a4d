"""Whether `power` keeps its level and agrees with separate jobs, and how long a grid takes.

python -m benchmarks.power [null] [separate] [pilot] [speed]
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import benchmark, finished, report, service
from cogfit_jobs.in_process import Job, run_job

_TERM = "B:emphasis[speed]"
_MODEL = {"name": "lba", "parameters": {"B": {"formula": "~ emphasis"}}}
_FACTORS = {"emphasis": ["accuracy", "speed"]}
_GRID = {"participants": [15, 30, 45, 60], "trials": [100, 200, 400]}
_SEPARATE_STUDIES, _PILOTS = 300, 8


def within(effect: float) -> dict[str, Any]:
    return {"model": _MODEL, "factors": _FACTORS, "values": {_TERM: {"normal": [effect, 0.1]}}}


def between(effect: float) -> dict[str, Any]:
    test, groups = "t0:group[patient]", {"group": ["control", "patient"]}
    return {"model": {"name": "lba"}, "between": groups, "test": test, "values": {test: effect}}


def null(home: Path) -> None:
    for name, fields in {"within": within(0) | {"test": _TERM}, "between": between(0)}.items():
        (row,) = run_job("power", participants=12, trials=100, studies=1000, **fields).rows("power")
        report(f"No effect {name} people, 1,000 studies", 100 * row["power"], "%", least=3, most=7)


def _fitted(effect: float, seed: int, people: int, trials: int) -> Job:
    """Intervals and checks change no estimate."""
    simulated = run_job("simulate", seed, participants=people, trials=trials, **within(effect))
    quick: dict[str, Any] = {"method": {"intervals": False}, "checks": {"skip": True}}
    return run_job("fit", seed, data=(simulated, "trials"), model=_MODEL, **quick)


def separate(home: Path) -> None:
    (row,) = run_job("power", test=_TERM, participants=12, trials=100, studies=_SEPARATE_STUDIES, **within(-0.17)).rows(
        "power"
    )
    tests = (
        run_job("effects", data=(_fitted(-0.17, seed, 12, 100), "coefficients"), outcomes=[_TERM], formula="~ 1")
        for seed in range(_SEPARATE_STUDIES)
    )
    share = np.mean([test.rows("effects")[0]["p"] < 0.05 for test in tests])
    print(f"power gives {row['power']:.1%} ({row['lower']:.1%} to {row['upper']:.1%}), from {row['studies']} studies")
    report("Separate jobs detect it in", 100 * float(share), "%", least=100 * row["lower"], most=100 * row["upper"])


def pilot(home: Path) -> None:
    """The pilots' people have an effect of -0.15, with an SD of 0.1."""
    rows = []
    for seed in range(_PILOTS):
        fit = _fitted(-0.15, seed, 30, 100)
        estimates = [row["estimate"] for row in fit.rows("coefficients") if row["term"] == "emphasis[speed]"]
        people = run_job("power", seed, job=fit, test=_TERM, participants=4, trials=100, studies=1).rows("population")
        (term,) = (row for row in people if row["name"] == _TERM)
        rows.append([np.mean(estimates), np.std(estimates, ddof=1), term["mean"], term["sd"]])
    print("Estimates have the mean {:.3f} and SD {:.3f}; simulated people, {:.3f} and {:.3f}".format(*np.mean(rows, 0)))


def speed(home: Path) -> None:
    """These effects reach 80% in the middle of the grid, so that many designs need their full number of studies."""
    with service(home) as client:
        for name, fields in {"within": within(-0.06) | {"test": _TERM}, "between": between(0.27)}.items():
            start = time.perf_counter()
            finished(client, task="power", seed=1, **_GRID, **fields)
            report(f"A grid of 4 x 3 for lba, {name} people", time.perf_counter() - start, "s", most=180)


if __name__ == "__main__":
    with benchmark() as scratch:
        for part in (null, separate, pilot, speed):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(scratch)
