"""Every task, model and method under the defaults, small and large, by every way in, and beside its peer.

python -m benchmarks.tour [WORD ...]    # only the cases whose names have one of these words

The sizes and the seed are not those of any test, example or other benchmark. R_BIN may name the folder of an R that has
what cogfit's package imports.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import peers
from benchmarks.harness import ROOT, benchmark, command, finished, peak_memory, result, seconds, service
from cogfit import Client, uploads
from cogfit.connection import Connection, Json
from examples import simulate_cohort

SEED = 20_270
# A model, its small study and its large one, as people and trials.
STUDIES: dict[str, tuple[Json, tuple[int, int], tuple[int, int]]] = {
    "actr_lba": ({"name": "actr_lba"}, (7, 130), (210, 310)),
    "lba": ({"name": "lba"}, (7, 130), (140, 310)),
    "lnr": ({"name": "lnr"}, (7, 130), (370, 310)),
    "rdm": ({"name": "rdm"}, (7, 130), (140, 310)),
    "ddm": ({"name": "ddm"}, (7, 130), (70, 310)),
    "ddm with delta": ({"name": "ddm", "learning": {"rule": "delta"}}, (7, 130), (29, 310)),
    "actr_zero_back": ({"name": "actr_zero_back"}, (7, 70), (130, 120)),
    "actr_memory": ({"name": "actr_memory"}, (7, 130), (43, 430)),
}
HIERARCHIES = ((5, 70), (47, 170))
BRAINS = ((31, 410), (173, 870))  # people and volumes
_LONG = 8  # A job of so many seconds is timed once, since the way in then adds what it does to the small one.


InR = Callable[[Path, int], float]
"""Takes the file of a spec and how often to run it, and returns the R package's median seconds."""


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

    def _trials(self, label: str, people: int, trials: int) -> Path:
        job = finished(self.connection, **_cohort("simulate", label, people, trials), seed=SEED)
        with (path := self.folder / f"{label}-{people}-{trials}.csv").open("wb") as file:
            self.connection.download(job["links"]["trials"], file, format="csv")
        return path

    def _brains(self, people: int, volumes: int) -> Path:
        simulate_cohort.write(folder := self.folder / f"brains-{people}", people, volumes, SEED)
        return folder

    def fit(self, label: str, people: int, trials: int, **fields: Any) -> Callable[[], Json]:
        model = STUDIES[label][0]
        return lambda: {"task": "fit", "data": self.trials(label, people, trials), "model": model, **fields}

    def after(self, fit: Callable[[], Json], task: str, **fields: Any) -> Callable[[], Json]:
        return lambda: {"task": task, "job": self.job(fit), **fields}


def _cohort(task: str, label: str, people: int, trials: int) -> Json:
    return {"task": task, "model": STUDIES[label][0], "participants": people, "trials": trials}


def _model_cases(inputs: Inputs, label: str, people: int, trials: int) -> Iterator[Case]:
    fewer = max(people // 7, 7)
    size, smaller = f"{people:,} x {trials}", f"{fewer:,} x {trials}"
    fit, fit_of_fewer = inputs.fit(label, people, trials), inputs.fit(label, fewer, trials)
    rivals = [fit_of_fewer, inputs.fit(label, fewer, trials, method={"name": "ml"})]
    yield Case(f"fit {label}", size, fit, peers.FITS.get(label))
    yield Case(f"simulate {label}", size, partial(_cohort, "simulate", label, people, trials), peers.RUNS.get(label))
    yield Case(f"recover {label}", smaller, partial(_cohort, "recover", label, fewer, trials))
    yield Case(f"importance {label}", smaller, inputs.after(fit_of_fewer, "importance"))
    yield Case(f"compare {label}", smaller, lambda: {"task": "compare", "jobs": list(map(inputs.job, rivals))})
    if label == "actr_zero_back":
        yield Case(f"fit {label} by rmse_powell", size, inputs.fit(label, people, trials, preset="rice_stocco_2021"))
    if label == "lba":
        effects = {"task": "effects", "formula": "~ answer + trial", "outcomes": ["correct", "rt"]}
        layout = {"factors": {"load": ["high", "low"]}, "test": "B:load[low]", "values": {"B:load[low]": -0.1}}
        yield Case(f"fit {label} by ml", size, inputs.fit(label, people, trials, method={"name": "ml"}))
        yield Case("effects", size, lambda: effects | {"data": inputs.trials(label, people, trials)}, peers.lme4)
        yield Case(f"reliability {label}", smaller, inputs.after(fit_of_fewer, "reliability"))
        yield Case(f"power {label}", smaller, lambda: _cohort("power", label, fewer, trials) | layout)


def _hierarchical_cases(inputs: Inputs, people: int, trials: int) -> Iterator[Case]:
    size, fit = f"{people} x {trials}", inputs.fit("lnr", people, trials, method={"name": "bayes"})
    yield Case("fit lnr by bayes", size, fit)
    yield Case("contrast", size, inputs.after(fit, "contrast", contrasts={"lead": "m[match=false] - m[match=true]"}))


def _brain_cases(inputs: Inputs, people: int, volumes: int) -> Iterator[Case]:
    def connectome() -> Json:
        return {"task": "connectome", "data": inputs.brains(people, volumes) / "scans.zip", "atlas": "power2011"}

    def features() -> Json:
        return {"data": {"job": inputs.job(connectome), "table": "edges"}}

    def regression(task: str, **fields: Any) -> Json:
        outcome = {"data": inputs.brains(people, volumes) / "people.csv", "column": "Wg"}
        return {"task": task, "features": features(), "outcome": outcome, **fields}

    lasso = partial(regression, "lasso", outer_folds=0)
    size = f"{people} x 34,716"
    yield Case("connectome", f"{people} x {volumes}", connectome, peers.nilearn)
    yield Case("lasso without nesting", size, lasso, partial(peers.glmnet_on_edges, inputs.connection))
    yield Case("lasso", size, partial(regression, "lasso"))
    yield Case("regress", size, partial(regression, "regress"))
    yield Case("predict", size, lambda: {"task": "predict", "job": inputs.job(lasso), "features": features()})


def cases(inputs: Inputs) -> Iterator[Case]:
    for label, (_, *sizes) in STUDIES.items():
        for size in sizes:
            yield from _model_cases(inputs, label, *size)
    for size in HIERARCHIES:
        yield from _hierarchical_cases(inputs, *size)
    for size in BRAINS:
        yield from _brain_cases(inputs, *size)


def _over_http(connection: Connection, spec: Json) -> None:
    with uploads.uploaded(connection, spec) as plain:
        result(connection, **plain)


def _r_client(connection: Connection, folder: Path) -> InR:
    programs, key = Path(os.environ.get("R_BIN", "/usr/bin")), (folder / "home/api-key").read_text().strip()
    install = programs / "R", "CMD", "INSTALL", f"--library={folder}", ROOT / "client/r"
    subprocess.run(install, check=True, capture_output=True)
    variables = os.environ | {"COGFIT_URL": str(connection.http.base_url), "COGFIT_API_KEY": key, "R_LIBS": str(folder)}
    script = programs / "Rscript", ROOT / "benchmarks/r_client.R"
    return lambda file, repeats: float(subprocess.check_output([*script, file, str(repeats)], env=variables))


def measure(case: Case, connection: Connection, client: Client, in_r: InR, folder: Path) -> str:
    """Each way runs from the files on disk to the main table in hand."""
    spec, memory, jobs = case.spec() | {"seed": SEED}, list[float](), []
    (file := folder / "spec.json").write_text(json.dumps(spec, default=str))

    def in_python() -> None:
        jobs.append(client.run(spec, progress=False))
        jobs[-1].table()

    with peak_memory(memory):  # Watching takes time, so a brief job has a run of its own for that.
        first = seconds(in_python, 1)
    times, repeats = [None, first, None, None], 3 if first < 0.3 else 1
    if first < _LONG:
        over_http, by_command = partial(_over_http, connection, spec), partial(command, "run", file)
        times = [seconds(over_http, repeats), seconds(in_python, repeats), in_r(file, repeats), seconds(by_command, 1)]
    saving, peer = seconds(partial(jobs[-1].save, folder / jobs[-1].id), 1), case.peer and case.peer(spec)
    beside = f"{peer.name}: {peer.seconds:,.1f} s, {peer.seconds / (times[0] or first):,.1f} times" if peer else ""
    shown = (f"{time:.2f}" if time else "" for time in (*times, saving))
    return " | ".join([f"`{case.name}`", case.size, *shown, f"{memory[0]:,.0f}", beside])


def _load_kernels(connection: Connection) -> None:
    """A first job would otherwise count the compiler's time."""
    for label in STUDIES:
        finished(connection, **_cohort("recover", label, 7, 70))
    finished(connection, **_cohort("recover", "lnr", 5, 70), method={"name": "bayes"})


def main(words: list[str]) -> None:
    with benchmark() as folder, service(folder / "home") as connection, Client() as client:
        in_r = _r_client(connection, folder)
        _load_kernels(connection)
        print("| Job | Size | HTTP | Python | R | Command | Saving all | MB | Peer |\n" + "|---" * 9 + "|")
        wanted = [
            case for case in cases(Inputs(connection, folder)) if any(word in case.name for word in words or [""])
        ]
        for case in sorted(wanted, key=lambda case: case.name):
            print("|", measure(case, connection, client, in_r, folder), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
