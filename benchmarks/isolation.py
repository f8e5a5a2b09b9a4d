"""What one project can do to another: by the memory that it needs, by the work that it queues and by what it stores.

python -m benchmarks.isolation [PART ...]
"""

import io
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import sqlalchemy as sa

from benchmarks.harness import benchmark, finished, report, seconds, service
from cogfit.connection import Connection, Json
from cogfit.errors import UsageError
from cogfit_db import keys
from cogfit_db.engine import connect, reading
from tests.support import loads
from tests.support.cohorts import study

_BRIEF = {"method": {"starts": 1, "intervals": False}}


class Shared(NamedTuple):
    hog: Connection
    other: Connection
    api: psutil.Process
    engine: sa.Engine


@contextmanager
def _shared(folder: Path) -> Iterator[Shared]:
    with service(folder / "home") as hog:
        engine = connect(f"postgresql://cogfit@/postgres?host={(folder / 'home/sockets').readlink()}/servers")
        with engine.begin() as connection:
            keys.register(connection, key := keys.new_key(), "other", "benchmark")
        api = next(each for each in psutil.Process().children(recursive=True) if "public-api" in str(each.cmdline()))
        yield Shared(hog, Connection(str(hog.http.base_url), key), api, engine)
        engine.dispose()


def _fit(client: Connection, content: bytes, model: str = "actr_lba") -> Json:
    dataset = client.send("trials.csv", io.BytesIO(content), None)
    return {"task": "fit", "data": dataset["id"], "model": {"name": model}, "seed": 1}


def _cancelled(client: Connection, spec: Json) -> Json:
    job = client.submit(spec)
    with suppress(UsageError):  # It has ended already.
        client.cancel(job)
    return job


def memory(folder: Path) -> None:
    """All the loads come at once."""

    def refused(content: bytes) -> None:
        try:
            _fit(hog, content)
        except UsageError:
            return
        raise AssertionError("The file was accepted.")

    with _shared(folder) as (hog, other, api, _), ThreadPoolExecutor(100) as pool, ExitStack() as stalls:
        large, medium, small = (_fit(hog, loads.many_trials(people, 5000)) | _BRIEF for people in (2000, 200, 2))
        effects = {"task": "effects", "data": medium["data"], "outcomes": ["rt", "correct"], "formula": "~ condition"}
        report("An effects job on a million rows, to its reply", seconds(partial(_cancelled, hog, effects), 1), "s")
        table = _cancelled(hog, medium)["links"]["trials"] + "?format=csv"
        files = [make() for make in loads.EXPANDING.values()]
        finished(other, **_fit(other, study(1, 100, seed=1)))
        with loads.watched(api, other.http) as strain:
            tasks: list[Future[Any]] = []
            tasks += [pool.submit(_cancelled, hog, spec) for spec in [*[large] * 8, effects, *[small] * 48]]
            tasks += [pool.submit(refused, content) for content in files]
            tasks += [pool.submit(stalls.enter_context, loads.stalled_download(hog.http, table)) for _ in range(20)]
            for task in tasks:
                task.result()
    report("The API's process above its idle size", strain.growth, "MiB", most=500)
    report("  with all its subprocesses", strain.growth_in_all, "MiB")
    report(
        f"Another project's list, the slowest of {len(strain.list_seconds)}", max(strain.list_seconds), "s", most=0.5
    )


def _lasting(client: Connection, wanted: float) -> tuple[Json, float]:
    """Makes a job of one unit, which takes about so many seconds on an idle service, and times it."""
    spec = _fit(client, study(1, 20_000, seed=1))
    starts, taken = 20, 0.0
    for _ in range(3):
        starts = min(round(starts * wanted / taken), 1000) if taken else starts
        spec["method"] = {"starts": starts, "intervals": False}
        taken = seconds(partial(finished, client, **spec), 1)
    return spec, taken


def fairness(folder: Path) -> None:
    with _shared(folder) as (hog, other, _, _):
        jobs = [(*_lasting(other, wanted), most) for wanted, most in ((1, 3), (6, 20))]
        endless = _fit(hog, study(1, 100_000, seed=1)) | {"method": {"starts": 1000}}
        many_units = _fit(hog, study(5000, 200, seed=1))
        for name, specs in {
            "four memory fits": [_fit(hog, loads.long_history(2000), "actr_memory")] * 4,
            "five long units": [endless] * 5,
            "long units and many brief": [endless, endless, *[many_units] * 4],
        }.items():
            queued = list(map(hog.submit, specs))
            time.sleep(2)
            for spec, alone, most in (*jobs, jobs[0]):
                taken = seconds(partial(finished, other, **spec), 1)
                report(f"A job of {alone:.1f} s, beside {name}", taken, "s", most=most)
            assert any(hog.get(job["links"]["self"])["finished_at"] is None for job in queued)
            for job in queued:
                with suppress(UsageError):
                    hog.cancel(job)


def largest_table(folder: Path) -> None:
    header, _, rows = loads.many_trials(200, 5000).partition(b"\n")
    with (path := folder / "trials.csv").open("wb") as file:
        file.writelines([header + b"\n", *[rows] * (2**30 // len(rows))])
    with _shared(folder) as (hog, other, api, _), loads.watched(api, other.http) as strain:
        taken = seconds(partial(hog.upload, path), 1)
    report(f"A CSV of {path.stat().st_size / 2**30:.2f} GiB, uploaded and read", taken, "s")
    report("  the memory of the API and its subprocesses above idle", strain.growth_in_all / 1024, "GiB", most=3)


def fifty_fits(folder: Path) -> None:
    """Each uploads the file again, and they differ in their models and seeds. All but their results is counted."""
    content = loads.many_trials(40, 5000)
    tables = "'datasets', 'dataset_chunks', 'shared_chunks', 'jobs', 'job_chunks', 'job_inputs', 'units'"
    size = sa.text(f"SELECT sum(pg_total_relation_size(name)) FROM unnest(ARRAY[{tables}]) AS name")
    with _shared(folder) as (hog, _, _, engine), reading(engine) as connection:
        before = connection.scalar(size)
        for number in range(50):
            spec = _fit(hog, content, ("actr_lba", "lnr", "lba")[number % 3]) | {"seed": number}
            _cancelled(hog, spec)
        connection.execute(sa.text("VACUUM"))  # Autovacuum would, within a minute.
        grown = float(connection.scalar(size) - before)
    report(
        f"Fifty uploads and fits of {len(content) / 1e6:.1f} MB, against its size", grown / len(content), "x", most=2
    )


PARTS: list[Callable[[Path], None]] = [memory, fairness, largest_table, fifty_fits]

if __name__ == "__main__":
    with benchmark() as scratch:
        for part in PARTS:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                (folder := scratch / part.__name__).mkdir(0o711)
                part(folder)
