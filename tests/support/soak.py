"""Jobs from many clients, on a deployment of which a random part is killed every few seconds."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import sqlalchemy as sa

from cogfit.connection import Connection
from cogfit_db import tables
from tests.support.cohorts import study
from tests.support.deployment import Deployment, until
from tests.support.downloads import download

LONGEST = 1500
"""Any job that has not ended after so many seconds is stuck."""

_WORKERS = ("worker-a", "worker-b")
_VICTIMS = ("postgres", "redis", "api-a", "api-b", *_WORKERS, "a pool process", "a subprocess")
_SIZES = (1, 1, 1, 3, 3, 40)


def _strike(parts: Deployment, rng: random.Random) -> str:
    victim = rng.choice(_VICTIMS)
    if victim in parts.running:
        parts.kill(victim)
        time.sleep(rng.random())
        parts.start(victim)
        return victim
    with suppress(psutil.NoSuchProcess, IndexError):  # it is still starting
        child = parts.pool(rng.choice(_WORKERS))[0]
        (child if victim == "a pool process" else child.children()[0]).kill()
        return victim
    return "nothing"


def soak(parts: Deployment, jobs: int, clients: int, seed: int) -> tuple[Counter[str], list[str]]:
    """Runs the jobs under random kills, and returns what was killed and what went wrong."""
    for name in ("api-a", "api-b"):
        parts.start(name)
    for name in _WORKERS:
        parts.start(name, "--workers=1")
    key = parts.run("keys", "create").stdout.strip()
    until(lambda: parts.answers("api-a") and parts.answers("api-b") and parts.count_workers() == 2)
    first, files = Connection(parts.url("api-a"), key), list[Path]()
    specs: list[dict[str, Any]] = []
    for number, people in enumerate(_SIZES):
        files.append(parts.folder / f"{number}.csv")
        files[-1].write_bytes(study(people, 100, seed=number))
        specs.append({"task": "fit", "data": first.upload(files[-1])["id"], "model": {"name": "actr_lba"}, "seed": 1})
    expected = [download(first, first.wait(first.submit(spec, 60)), "estimates") for spec in specs]
    deadline = time.monotonic() + LONGEST

    def work(client: Connection, numbers: range) -> list[str]:
        faults = []
        for number in numbers:
            kind = number % len(specs)
            job = client.submit(specs[kind] | {"labels": {"number": str(number)}}, 5)
            while job["state"] not in tables.ENDED and time.monotonic() < deadline:
                job = client.get(job["links"]["self"], headers={"Prefer": "wait=5"})
            if job["state"] != "succeeded":
                faults.append(f"Job {number} is {job['state']}: {job['error']}")
            elif download(client, job, "estimates") != expected[kind]:
                faults.append(f"Job {number} has other numbers than an undisturbed run.")
        return faults

    everyone = [Connection(parts.url(("api-a", "api-b")[k % 2]), key) for k in range(clients)]
    for client in everyone:
        client.get("/readyz")
    rng, kills = random.Random(seed), Counter[str]()
    with ThreadPoolExecutor(clients) as pool:
        futures = [pool.submit(work, client, range(k, jobs, clients)) for k, client in enumerate(everyone)]
        while wait(futures, rng.uniform(2, 5)).not_done:
            kills[_strike(parts, rng)] += 1
    until(lambda: parts.is_healthy("postgres"))
    faults = [fault for future in futures for fault in future.result()]
    return kills, faults + _audit(parts, jobs, [len(table) for table in expected])


def _audit(parts: Deployment, jobs: int, sizes: list[int]) -> list[str]:
    """Each job must be stored once, with its estimates once."""
    rows = sa.select(sa.func.count()).where(tables.estimates.c.job_id == tables.jobs.c.id).scalar_subquery()
    with parts.engine.connect() as connection:
        stored = [
            (int(spec["labels"]["number"]), count)
            for spec, count in connection.execute(sa.select(tables.jobs.c.spec, rows))
            if spec["labels"]
        ]
    actual, wanted = Counter(stored), Counter((number, sizes[number % len(sizes)]) for number in range(jobs))
    return [f"Missing: {job}" for job in wanted - actual] + [f"Duplicated: {job}" for job in actual - wanted]
