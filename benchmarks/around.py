"""The parts around the fits: starting, uploading and reading, tables, figures and reports; and their share of a job.

python -m benchmarks.around
"""

import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TextIO
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import ROOT, benchmark, command, finished, peak_memory, report, seconds, service
from cogfit import Client
from cogfit.connection import Connection
from cogfit.display import say
from cogfit_science.models.registry import MODELS
from cogfit_server.attach import attach
from tests.support.cohorts import study

SIZES = ((7, 130), (1900, 310))  # people and trials
_WORKERS = 2
_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "csv": pd.DataFrame.to_csv,
    "csv.gz": pd.DataFrame.to_csv,
    "parquet": pd.DataFrame.to_parquet,
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def starts(folder: Path) -> None:
    """Times starts with the servers already downloaded, since that time is the network's."""
    readme = partial(command, "fit", ROOT / "examples/retrieval.csv", "--by", "session")
    with patch.dict(os.environ, XDG_CACHE_HOME=str(folder / "cache")):
        report("The README's command, with a new home and nothing compiled", seconds(readme, 1), "s")
        by_uv = ["uv", "run", "cogfit", "fit", "examples/retrieval.csv", "--by", "session"]
        again = partial(subprocess.run, by_uv, cwd=ROOT, check=True, capture_output=True)
        report("  again, starting and stopping the stack", seconds(again, 5), "s", most=8)
        with service(folder / "home") as client:
            report("  beside a running stack", seconds(readme, 5), "s")
            for name in MODELS:
                first = partial(finished, client, task="recover", model={"name": name}, participants=3)
                report(f"  the first small job of {name}", seconds(first, 1), "s")


def _line(what: str, action: Callable[[], object]) -> None:
    report(f"  {what}", 1000 * seconds(action, 1), "ms")


def in_and_out(client: Connection, folder: Path, people: int, trials: int) -> None:
    print(f"{people:,} people of {trials} trials")
    (source := folder / "source.csv").write_bytes(study(people, trials, seed=people))
    frame, memory = pd.read_csv(source), list[float]()
    for suffix, write in _WRITERS.items():
        write(frame, path := folder / f"trials.{suffix}")
        with peak_memory(memory):  # Only a first upload counts, since the service does not read the same bytes again.
            taken = seconds(partial(client.upload, path), 1)
        report(f"  uploaded and read as {suffix}, in {memory[-1]:.0f} MB", 1000 * taken, "ms")
    spec = {"task": "fit", "data": client.upload(source)["id"], "model": {"name": "actr_lba"}, "seed": 1}
    start, job = time.perf_counter(), client.submit(spec)
    report("  a fit checked and accepted", 1000 * (time.perf_counter() - start), "ms")
    job = client.wait(job)
    for table, format in (("estimates", "json"), ("estimates", "csv"), ("trials", "csv"), ("trials", "parquet")):
        _line(f"{table} as {format}", partial(client.request, "GET", job["links"][table], params={"format": format}))
    for name in [*(f"figures/{name}" for name in job["figures"]), "report", "report"]:
        _line(name, partial(client.request, "GET", job["links"][name]))


def _share(client: Client, log: TextIO, path: Path, model: str, people: int, trials: int) -> None:
    """A trial run finds how many people make a job of ten seconds on this machine."""
    cohort = {"task": "simulate", "model": {"name": model}, "participants": people, "trials": trials, "seed": 1}
    client.run(cohort | {"task": "recover", "participants": 30}, progress=False)  # loads the kernels
    client.run(cohort, progress=False).table().to_csv(path, index=False)
    people = round(people * 10 / seconds(partial(client.fit, client.upload(path), model, progress=False), 1))
    runs = []
    for seed in range(2, 5):  # Each run has a file of its own, since the service does not read the same bytes again.
        client.run(cohort | {"participants": people, "seed": seed}, progress=False).table().to_csv(path, index=False)
        log.read()
        start = time.perf_counter()
        data = client.upload(path)
        uploaded = time.perf_counter()
        client.fit(data, model, progress=False).table()
        job, whole = time.perf_counter() - np.array([uploaded, start])
        computing = sum(json.loads(line)["seconds"] for line in log if "Unit computed" in line) / _WORKERS
        runs.append([job, 100 * (1 - computing / job), 100 * (1 - computing / whole)])
    job, share, with_upload = np.median(runs, axis=0)
    report(f"Outside the numerics: {model}, {people:,} x {trials}, in {job:.1f} s", share, "%", most=10)
    report("  counting the upload too", with_upload, "%")


def outside_the_numerics(folder: Path) -> None:
    """Reports the share of the time, from submitting a fit to holding its estimates, that is not computation."""
    with (
        patch.dict(os.environ, COGFIT_LOG_LEVEL="info"),
        attach(say, _WORKERS) as stack,
        Client() as client,
        stack.home.log.open() as log,
    ):
        for case in (("actr_lba", 1300, 230), ("actr_zero_back", 900, 110), ("actr_memory", 370, 370)):
            _share(client, log, folder / "trials.csv", *case)


def main() -> None:
    with benchmark() as folder:
        starts(folder)
        with service(folder / "home") as client:
            for size in SIZES:
                in_and_out(client, folder, *size)
        outside_the_numerics(folder)


if __name__ == "__main__":
    main()
