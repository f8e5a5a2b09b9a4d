"""actr_zero_back: a simulated run beside PyACTUp, and whole jobs. Needs an idle machine.

python -m benchmarks.zero_back
"""

import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv

from benchmarks.harness import benchmark, finished, report, result, seconds, service
from cogfit.connection import Connection
from cogfit_science.models.actr_zero_back.behaviour import simulate_runs
from cogfit_science.models.actr_zero_back.layout import pack
from cogfit_science.models.registry import MODELS
from tests.support import pyactup_zero_back
from tests.support.zero_back_cohorts import EVERYONE, MODEL, cohort


def one_run() -> None:
    """Each side draws its own noise. The two take turns, so that both meet the same state of the machine."""
    model, rng = MODELS["actr_zero_back"], np.random.default_rng(0)
    schedule, values = model.schedule(80, rng), {p.name: p.typical for p in model.parameters}
    ours = partial(simulate_runs, pack(schedule, model.alike(88), exact=False), np.array([list(values.values())]))
    sides = partial(pyactup_zero_back.run, schedule, values), partial(ours, 100, rng), partial(ours, 1, rng)
    theirs, hundred, single = np.min([[timeit.timeit(side, number=20) / 20 for side in sides] for _ in range(15)], 0)
    report("A run of 80 trials: PyACTUp, the memory loop alone", 1e6 * theirs, "us")
    report("  cogfit, the whole model, a hundred runs a call", 1e4 * hundred, "us")
    report("    ratio", 100 * theirs / hundred, "x", least=500)
    report("  cogfit, one run a call", 1e6 * single, "us")
    report("    ratio", theirs / single, "x")


def written(folder: Path, people: int, trials: int) -> Path:
    path = folder / f"{people}x{trials}.csv"
    pyarrow.csv.write_csv(cohort(people + trials, people, trials)[0], path)
    return path


def papers_study(client: Connection, path: Path) -> None:
    fit = {"task": "fit", "data": client.upload(path)["id"], **EVERYONE}
    for label, fields, most in (
        ("no intervals", {"model": MODEL, "method": {"intervals": False}}, 2),
        ("with intervals", {"model": MODEL}, 6),
        ("the paper's procedure", {"preset": "rice_stocco_2021"}, None),
        ("exact base level, with intervals", {"model": MODEL | {"base_level": "exact"}}, None),
    ):
        report(f"142 fits of 80 trials, {label}", seconds(partial(result, client, **fit, **fields), 5), "s", most=most)
    for label, fields in (
        ("six held out", {"model": MODEL}),
        ("five by the paper's procedure", {"preset": "rice_stocco_2021"}),
    ):
        job = finished(client, **fit, **fields)
        ranking = partial(result, client, task="importance", job=job["id"])
        report(f"  importance of parameters, {label}", seconds(ranking, 5), "s", most=10)
    for label in ("first", "next"):
        figure = partial(client.request, "GET", job["links"]["figures/predictions"])
        report(f"  a figure, {label} request", 1000 * seconds(figure, 1), "ms")


def main() -> None:
    with benchmark() as folder:
        one_run()
        with service(folder / "home") as client:
            papers_study(client, written(folder, 142, 80))


if __name__ == "__main__":
    main()
