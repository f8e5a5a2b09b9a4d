"""What the benchmarks share: a service to time, and a report against targets."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import pyarrow as pa

from cogfit.connection import Connection, Json
from tests.support.downloads import download

ROOT = Path(__file__).parents[1]
COGFIT = Path(sys.executable).with_name("cogfit")

missed: list[str] = []


def report(what: str, value: float, unit: str, *, least: float | None = None, most: float | None = None) -> None:
    bound = most if least is None else least
    target = "" if bound is None else f"target {bound:,g} {unit}"
    if (least is not None and value < least) or (most is not None and value > most):
        missed.append(what)
        target += ": MISSED"
    print(f"{what:<68}{value:>11,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit:<4} {target}", flush=True)


def has_avx512() -> bool:
    return "avx512f" in Path("/proc/cpuinfo").read_text()


def seconds(action: Callable[[], object], repeats: int) -> float:
    return median(timeit.repeat(action, number=1, repeat=repeats))


@contextmanager
def peak_memory(peaks: list[float]) -> Iterator[None]:
    """Appends how far the whole stack rises above its size at the start, in MB."""

    def size() -> float:
        total = 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total / 1e6

    def watch() -> None:
        while not done.wait(0.1):
            sizes.append(size())

    sizes, done = [size()], threading.Event()
    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    peaks.append(max(*sizes, size()) - sizes[0])


@contextmanager
def benchmark() -> Iterator[Path]:
    """Gives a scratch folder, which holds the home. Ends the program, with an error if a target was missed."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o711)
        os.environ["COGFIT_HOME"] = f"{name}/home"
        yield Path(name)
    sys.exit(f"{len(missed)} targets missed." if missed else 0)


@contextmanager
def service(home: Path, workers: int = 2) -> Iterator[Connection]:
    serve, environment = [str(COGFIT), "serve", "--port=0", f"--workers={workers}"], {"COGFIT_HOME": str(home)}
    with subprocess.Popen(serve, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(match[0] for line in server.stderr or () if (match := re.search(r"http://[\d.]+:\d+", line)))
            yield Connection(url, (home / "api-key").read_text().strip())
        finally:
            server.send_signal(signal.SIGINT)


def finished(client: Connection, **spec: Any) -> Json:
    return client.wait(client.submit(spec, 600))


def result(client: Connection, **spec: Any) -> pa.Table:
    """Submits a job, waits for it, and downloads its main table."""
    job = finished(client, **spec)
    return download(client, job, job["tables"][0])


def command(*arguments: object) -> None:
    subprocess.run([COGFIT, *map(str, arguments)], check=True, capture_output=True)
