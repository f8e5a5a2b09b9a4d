"""Every task and model, small and large, through HTTP, the Python client and the command line, and beside its peer.

python -m benchmarks.tour [WORD ...]    # only the cases whose names have one of these words

The sizes and the seed are not those of any test, example or other benchmark.
"""

import json
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import peers
from benchmarks.harness import benchmark, command, finished, peak_memory, result, seconds, service
from cogfit import Client, uploads
from cogfit.connection import Connection, Json
from examples import simulate_cohort

SEED = 20_270
# People and trials: the small study, and the large.
STUDIES = {
    "actr_lba": ((7, 130), (610, 310)),
    "lba": ((7, 130), (410, 310)),
    "lnr": ((7, 130), (1100, 310)),
    "actr_zero_back": ((7, 70), (390, 120)),
    "actr_memory": ((7, 130), (170, 430)),
}
HIERARCHIES = ((5, 70), (47, 170))
BRAINS = ((31, 410), (173, 870))  # people and volumes


class Case(NamedTuple):
    name: str
    size: str
    spec: Callable[[], Json]
    """Makes the inputs too, so that a case which is not wanted costs nothing."""
    peer: Callable[[Json], peers.Timing] | None = None


class Inputs:
    def __init__(self, connection: Connection, folder: Path) -> None:
        self.connection, self.folder = connection, folder
        self.job, self.trials, self.brains = cache(self._job), cache(self._trials), cache(self._brains)

    def _job(self, spec: Callable[[], Json]) -> str:
        with uploads.uploaded(self.connection, spec()) as plain:
            return str(finished(self.connection, **plain, seed=SEED)["id"])

    def _trials(self, model: str, people: int, trials: int) -> Path:
        job = finished(self.connection, **_cohort("simulate", model, people, trials), seed=SEED)
        with (path := self.folder / f"{model}-{people}-{trials}.csv").open("wb") as file:
            self.connection.download(job["links"]["trials"], file, format="csv")
        return path

    def _brains(self, people: int, volumes: int) -> Path:
        simulate_cohort.write(folder := self.folder / f"brains-{people}", people, volumes, SEED)
        return folder

    def fit(self, model: str, people: int, trials: int, **fields: Any) -> Callable[[], Json]:
        return lambda: {"task": "fit", "data": self.trials(model, people, trials), "model": {"name": model}, **fields}


def _cohort(task: str, model: str, people: int, trials: int) -> Json:
    return {"task": task, "model": {"name": model}, "participants": people, "trials": trials}


def _model_cases(inputs: Inputs, model: str, people: int, trials: int) -> Iterator[Case]:
    size, fit, fewer = f"{people:,} x {trials}", inputs.fit(model, people, trials), max(people // 7, 3)
    rivals = [inputs.fit(model, fewer, trials, method={"name": name}) for name in ("map", "ml")]
    yield Case(f"fit {model}", size, fit, peers.FITS.get(model))
    yield Case(f"simulate {model}", size, partial(_cohort, "simulate", model, people, trials), peers.RUNS.get(model))
    yield Case(f"recover {model}", f"{fewer:,} x {trials}", partial(_cohort, "recover", model, fewer, trials))
    yield Case(f"importance {model}", size, lambda: {"task": "importance", "job": inputs.job(fit)})
    yield Case(
        f"compare {model}", f"{fewer:,} x {trials}", lambda: {"task": "compare", "jobs": list(map(inputs.job, rivals))}
    )
    if model == "actr_zero_back":
        yield Case(f"fit {model} by rmse_powell", size, inputs.fit(model, people, trials, preset="rice_stocco_2021"))
    if model == "lba":
        effects = {"task": "effects", "formula": "~ answer + trial", "outcomes": ["correct", "rt"]}
        yield Case("effects", size, lambda: effects | {"data": inputs.trials(model, people, trials)}, peers.lme4)


def _brain_cases(inputs: Inputs, people: int, volumes: int) -> Iterator[Case]:
    def connectome() -> Json:
        return {"task": "connectome", "data": inputs.brains(people, volumes) / "scans.zip", "atlas": "power2011"}

    def features() -> Json:
        return {"data": {"job": inputs.job(connectome), "table": "edges"}}

    def lasso() -> Json:
        outcome = {"data": inputs.brains(people, volumes) / "people.csv", "column": "Wg"}
        return {"task": "lasso", "features": features(), "outcome": outcome, "outer_folds": 0}

    size = f"{people} x 34,716"
    yield Case("connectome", f"{people} x {volumes}", connectome, peers.nilearn)
    yield Case("lasso", size, lasso, partial(peers.glmnet_on_edges, inputs.connection))
    yield Case("lasso, nested, 9 permutations", size, lambda: lasso() | {"outer_folds": 10, "permutations": 9})
    yield Case("predict", size, lambda: {"task": "predict", "job": inputs.job(lasso), "features": features()})


def cases(inputs: Inputs) -> Iterator[Case]:
    for model, sizes in STUDIES.items():
        for size in sizes:
            yield from _model_cases(inputs, model, *size)
    for people, trials in HIERARCHIES:
        fit = inputs.fit("lnr", people, trials, method={"name": "bayes"})
        yield Case("fit lnr by bayes", f"{people} x {trials}", fit)
    for size in BRAINS:
        yield from _brain_cases(inputs, *size)


def _over_http(connection: Connection, spec: Json) -> None:
    with uploads.uploaded(connection, spec) as plain:
        result(connection, **plain)


def measure(case: Case, connection: Connection, client: Client, folder: Path) -> list[str]:
    """Each way runs from the files on disk to the main table in hand."""
    spec, memory, jobs = case.spec() | {"seed": SEED}, list[float](), []
    (file := folder / "spec.json").write_text(json.dumps(spec, default=str))

    def in_python() -> None:
        jobs.append(client.run(spec, progress=False))
        jobs[-1].table()

    with peak_memory(memory):  # in a run of its own, since watching takes time
        repeats = 3 if seconds(in_python, 1) < 0.5 else 1
    ways = partial(_over_http, connection, spec), in_python, partial(command, "run", file)
    times = [seconds(way, repeats) for way in ways] + [seconds(partial(jobs[-1].save, folder / jobs[-1].id), 1)]
    peer = case.peer and case.peer(spec)
    beside = f"{peer.name}: {peer.seconds:,.1f} s, {peer.seconds / times[0]:,.1f}" if peer else ""
    return [f"`{case.name}`", case.size, *(f"{time:.2f}" for time in times), f"{memory[0]:,.0f}", beside]


def main(words: list[str]) -> None:
    with benchmark() as folder, service(folder / "home") as connection, Client() as client:
        print("| Job | Size | HTTP | Python | Command | Saving all | MB | Peer |\n" + "|---" * 8 + "|")
        wanted = [
            case for case in cases(Inputs(connection, folder)) if any(word in case.name for word in words or [""])
        ]
        for case in sorted(wanted, key=lambda case: case.name):
            print("|", " | ".join(measure(case, connection, client, folder)), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
