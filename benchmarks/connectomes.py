"""Connectomes beside nilearn's, the whole of the second paper, and memory for a large archive. Needs an idle machine.

python -m benchmarks.connectomes [nilearn] [paper] [archive]
"""

import csv
import io
import re
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.harness import benchmark, command, finished, report, seconds, service
from benchmarks.peers import load_scans, partial_correlations
from cogfit.connection import Connection
from cogfit_science.brain.correlation import Pool
from cogfit_science.numerics.arrays import Floats
from examples import simulate_cohort
from tests.support.downloads import download

_LARGE = 2 << 30


def ours(scans: list[Floats]) -> Floats:
    edges = []
    for series in scans:
        (pool := Pool(series.shape[1], for_ledoit_wolf=False)).add(series)
        edges.append(pool.partial(0)[0])
    return np.array(edges)


def beside_nilearn(client: Connection, path: Path) -> None:
    """Both compute unshrunk partial correlations, which is nilearn's quickest setting."""
    start, scans = time.perf_counter(), load_scans(path)
    reading = time.perf_counter() - start
    assert np.abs(np.triu(ours(scans[:2]) - partial_correlations(scans[:2]), 1)).max() < 1e-10, (
        "the two must compute the same thing"
    )
    report(
        "142 scans of 1,200 x 264, in memory: nilearn",
        their_seconds := seconds(partial(partial_correlations, scans), 3),
        "s",
    )
    report("  cogfit", our_seconds := seconds(partial(ours, scans), 3), "s")
    report("    ratio", their_seconds / our_seconds, "x", least=1)
    report("From a zip of text: NumPy's loadtxt and nilearn", reading + their_seconds, "s")
    job = partial(finished, client, task="connectome", data=client.upload(path)["id"])
    report("  cogfit through HTTP, on one worker", our_seconds := seconds(job, 3), "s")
    report("    ratio", (reading + their_seconds) / our_seconds, "x", least=2)


def whole_paper(folder: Path) -> None:
    spec = (folder / "pipeline.yaml").read_text()
    for label, extra, most in (("no permutations", "    permutations: 0\n", 60), ("199 permutations", "", 180)):
        (folder / "pipeline.yaml").write_text(spec + extra)
        run = partial(command, "run", folder / "pipeline.yaml", "--out", folder / "out")
        report(f"`cogfit run` of the whole paper, {label}", seconds(run, 1), "s", most=most)
    planted, weights, (summary,) = (
        list(csv.DictReader(io.StringIO((folder / name).read_text())))
        for name in ("planted.csv", "out/lasso/weights.csv", "out/lasso/summary.csv")
    )
    recovered = {row["edge"] for row in planted} & {row["feature"] for row in weights}
    report(f"  planted edges among the {len(weights)} selected, of 10", len(recovered), "", least=5)
    print(f"  {summary}")


def large_archive(client: Connection, folder: Path) -> None:
    """Scans as small text files make the most people, and so the most edges, of an archive's size."""
    with zipfile.ZipFile(folder / "scans.zip") as source, zipfile.ZipFile(folder / "large.zip", "w") as large:
        contents = [source.read(name) for name in source.namelist()]
        people = _LARGE // min(map(len, contents)) + 1
        for k in range(people):
            large.writestr(f"sub-{k}_timeseries.tsv", contents[k % len(contents)])
    start, dataset = time.perf_counter(), client.upload(folder / "large.zip")
    report(
        f"An archive of {dataset['size'] / 2**30:.1f} GiB, {people:,} people: upload", time.perf_counter() - start, "s"
    )
    start, job = time.perf_counter(), finished(client, task="connectome", data=dataset["id"])
    report("  connectomes", time.perf_counter() - start, "s")
    assert len(download(client, job, "quality")) == people
    with (folder / "edges.csv").open("wb") as file:
        report(
            "  the edges downloaded as CSV",
            seconds(partial(client.download, job["links"]["edges"], file, format="csv"), 1),
            "s",
        )
    report(
        "  and as Parquet",
        seconds(partial(client.request, "GET", job["links"]["edges"], params={"format": "parquet"}), 1),
        "s",
    )
    statuses = (Path(f"/proc/{child.pid}/status").read_text() for child in psutil.Process().children(recursive=True))
    peak = max(int(kilobytes) for status in statuses for kilobytes in re.findall(r"VmHWM:\s*(\d+)", status))
    report("  the highest peak of memory in any of the service's processes", peak * 1024 / 1e6, "MB", most=1000)


def main() -> None:
    with benchmark() as folder, threadpool_limits(1):
        simulate_cohort.write(folder)
        parts = sys.argv[1:] or ["nilearn", "paper", "archive"]
        if "nilearn" in parts:
            with service(folder / "home", workers=1) as client:
                beside_nilearn(client, folder / "scans.zip")
        if "paper" in parts:
            whole_paper(folder)
        if "archive" in parts:
            with service(folder / "home") as client:
                large_archive(client, folder)


if __name__ == "__main__":
    main()
