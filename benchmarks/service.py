"""The service under load: more workers, many small jobs, waiting clients, a full database and large data.

python -m benchmarks.service [PART ...]
"""

import socket
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.harness import benchmark, command, finished, peak_memory, report, seconds, service
from cogfit.connection import Connection, Json
from cogfit_db import tables
from cogfit_db.engine import connect, reading
from tests.support.cohorts import study


def _fit(client: Connection, folder: Path, people: int, trials: int) -> Json:
    """Uploads a simulated study, and returns the spec of its default fit."""
    (path := folder / "trials.csv").write_bytes(study(people, trials, seed=people))
    return {"task": "fit", "data": client.upload(path)["id"], "model": {"name": "actr_lba"}, "seed": 1}


def workers(folder: Path) -> None:
    """The two counts take turns, since the machine's speed drifts."""
    times: dict[int, list[float]] = {1: [], 2: []}
    for count in (1, 2) * 3:
        with service(folder / "home", count) as client:
            finished(client, **_fit(client, folder, 100, 100))
            times[count].append(seconds(partial(finished, client, **_fit(client, folder, 1200, 200)), 1))
    one, two = (float(np.median(repeats)) for repeats in times.values())
    report("1,200 people of 200 trials on one worker", one, "s")
    report("Two workers against one", one / two, "x", least=1.8)


def small_jobs(folder: Path, clients: int = 12, duration: float = 30) -> None:
    with service(folder / "home") as client, ThreadPoolExecutor(clients) as pool:
        finished(client, **(spec := _fit(client, folder, 1, 100)))
        report("One fit of 100 trials, alone", 1000 * seconds(partial(finished, client, **spec), 51), "ms", most=70)

        def keep_submitting(_: int) -> int:
            count = 0
            while time.perf_counter() < start + duration:
                count += bool(finished(client, **spec))
            return count

        start = time.perf_counter()
        total = sum(pool.map(keep_submitting, range(clients)))
        report(f"Such jobs, from {clients} clients", total / (time.perf_counter() - start), "/s", least=30)


@contextmanager
def _waiting(client: Connection, job: Json, clients: int) -> Iterator[None]:
    request = f"GET {job['links']['self']} HTTP/1.1\r\nHost: cogfit\r\nPrefer: wait=600\r\n"
    request += f"Authorization: {client.http.headers['authorization']}\r\n\r\n"
    with ExitStack() as stack:
        address = client.http.base_url.host, client.http.base_url.port
        sockets = [stack.enter_context(socket.create_connection(address)) for _ in range(clients)]
        for waiter in sockets:
            waiter.sendall(request.encode())
        time.sleep(2)
        yield
        client.cancel(job)
        assert all(waiter.recv(12) == b"HTTP/1.1 200" for waiter in sockets)


def behind_a_large_job(folder: Path) -> None:
    with service(folder / "home") as client:
        small, large = _fit(client, folder, 1, 100), client.submit(_fit(client, folder, 10_000, 200))
        with _waiting(client, large, 200):
            status = timeit.repeat(partial(client.get, large["links"]["self"]), number=1, repeat=1000)
            times = timeit.repeat(partial(finished, client, **small), number=1, repeat=10)
            assert client.get(large["links"]["self"])["state"] == "running"
    report(
        "Status at p99, with 200 clients waiting and both workers busy", 1000 * np.quantile(status, 0.99), "ms", most=50
    )
    report("A small job behind 10,000 participants, the slowest of ten", max(times), "s", most=3)


def _multiply(engine: sa.Engine, job: Json, count: int) -> None:
    """Copies a job's rows, as if it had been run that often."""
    with engine.begin() as connection:
        for table, key in ((tables.jobs, "id"), (tables.units, "job_id"), (tables.estimates, "job_id")):
            names = [column.name for column in table.c if not column.identity]
            values = ", ".join("copy.id" if name == key else f'original."{name}"' for name in names)
            connection.execute(
                sa.text(
                    f"""INSERT INTO {table.name} ("{'", "'.join(names)}") SELECT {values} FROM {table.name} AS original,
                    (SELECT 'job_' || md5(n::text) AS id FROM generate_series(1, :count) AS n) AS copy
                    WHERE original.{key} = :id"""
                ),
                {"count": count, "id": job["id"]},
            )
    with reading(engine) as connection:  # or Postgres would do these while it is being timed
        connection.execute(sa.text("VACUUM ANALYZE"))
        connection.execute(sa.text("CHECKPOINT"))


def _listings(client: Connection, folder: Path) -> tuple[Json, dict[str, Callable[[], object]]]:
    """Runs a hundred jobs, and returns one of them and the requests to time."""
    spec = _fit(client, folder, 1, 100)
    job, *_ = [finished(client, **spec) for _ in range(101)]
    filters = ("limit=100", "job=ID", "participant=nobody", "parameter=none", "model=lnr")
    paths = ["/v1/jobs", "/v1/jobs?state=failed", *(f"/v1/estimates?{query}" for query in filters)]
    actions: dict[str, Callable[[], object]] = {"a job": partial(finished, client, **spec)}
    return job, actions | {path: partial(client.get, path.replace("ID", job["id"])) for path in paths}


def lists(folder: Path) -> None:
    """Two services take turns, since the machine's speed drifts."""
    with service(folder / "few") as few, service(folder / "many") as many:
        (_, small), (job, large) = _listings(few, folder), _listings(many, folder)
        sockets = (folder / "many/sockets").readlink() / "servers"
        _multiply(connect(f"postgresql://cogfit@/postgres?host={sockets}"), job, 100_000)
        for name in small:
            before, after = np.median([(seconds(small[name], 1), seconds(large[name], 1)) for _ in range(51)], axis=0)
            report(f"{name}: {1000 * after:.1f} ms at 100,000 jobs, against 100", after / before, "x", most=1.5)


def large_data(folder: Path) -> None:
    """Times two sizes in turns, with the least fitting, so that reading, planning and storing show."""
    times: dict[int, list[float]] = {1: [], 10: []}
    memory: dict[int, list[float]] = {1: [], 10: []}
    for seed, millions in enumerate((1, 10) * 3):
        (path := folder / "trials.csv").write_bytes(study(200 * millions, 5000, seed=seed))
        with service(folder / "home") as client:
            spec = _fit(client, folder / "home", 100, 100) | {"method": {"starts": 1, "intervals": False}}
            finished(client, **spec)
            with peak_memory(memory[millions]):
                start = time.perf_counter()
                finished(client, **spec | {"data": client.upload(path)["id"]})
                times[millions].append(time.perf_counter() - start)
    for what, by_size, unit in (("Time from upload to result", times, "s"), ("Memory above idle", memory, "MB")):
        small, large = (float(np.median(repeats)) for repeats in by_size.values())
        report(f"{what}, for 10 million trials", large, unit)
        report("  against 1 million", large / small, "x", most=10)


def first_steps(folder: Path) -> None:
    report("cogfit --help", seconds(partial(command, "--help"), 7), "s", most=0.3)
    (path := folder / "trials.csv").write_bytes(study(5000, 200, seed=1))
    with service(folder / "home") as client:
        report("A million rows of CSV, uploaded and read", seconds(partial(client.upload, path), 3), "s", most=3)


PARTS: list[Callable[[Path], None]] = [first_steps, workers, behind_a_large_job, lists, small_jobs, large_data]

if __name__ == "__main__":
    with benchmark() as scratch:
        for part in PARTS:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(scratch)
