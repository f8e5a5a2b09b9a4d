"""Small jobs of every task, from many clients, on a service of which a random part is killed every few seconds."""

import io
import random
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import sqlalchemy as sa

from cogfit.connection import Connection, Json
from cogfit.errors import CogfitError
from cogfit_db import tables
from cogfit_db.engine import UNAVAILABLE, reading
from tests.support.cohorts import study
from tests.support.deployment import until
from tests.support.victims import Victim

LONGEST = 900
"""A job that has not ended after so many seconds is stuck."""


def _scans(people: int) -> bytes:
    rng = np.random.default_rng(1)
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for person in range(people):
            with archive.open(f"sub-{person}.csv", "w") as file:
                np.savetxt(file, rng.normal(size=(20, 4)), "%.2f", ",", header="a,b,c,d", comments="")
    return sink.getvalue()


def _references(client: Connection) -> list[Json]:
    """Runs undisturbed jobs of every task, and returns them as often as each is to come up. The cheap ones do most."""

    def upload(content: bytes) -> str:
        return str(client.send("upload", io.BytesIO(content), None)["id"])

    def run(task: str, **fields: object) -> Json:
        return client.wait(client.submit({"task": task, "seed": 1, **fields}, 60))

    model, brief = {"name": "actr_lba"}, {"starts": 2, "intervals": False}
    one, few, many = (
        run("fit", data=upload(study(people, 60, seed=people)), model=model, method=brief) for people in (1, 3, 40)
    )
    simpler = model | {"parameters": {"sigma_f": {"fixed": 1}}}
    rival = run("fit", data=one["spec"]["data"], model=simpler, method=brief)
    scans = run("connectome", data=upload(_scans(12)))
    edges = {"data": {"job": scans["id"], "table": "edges"}}
    scores = "\n".join(["participant,score", *(f"{person},{person * 7 % 5}" for person in range(12))])
    outcome = {"data": upload(scores.encode()), "column": "score"}
    lasso = run("lasso", features=edges, outcome=outcome, lambdas=[0.3, 0.1], outer_folds=0)
    groups = {"between": {"group": ["a", "b"]}, "test": "t_er:group[b]", "values": {"t_er:group[b]": 0.3}}
    seldom = [
        few,
        many,
        scans,
        lasso,
        run("recover", model=model, method=brief, participants=3, trials=40),
        run("importance", job=few["id"]),
        run("reliability", job=many["id"], splits=1, remedies=False),
        run("power", job=few["id"], participants=[4, 8], trials=40, studies=2, **groups),
        run("compare", jobs=[one["id"], rival["id"]], folds=2),
        run("effects", data=few["spec"]["data"], outcomes=["rt"], formula="~ 1"),
    ]
    simulation = run("simulate", model=model, participants=1, trials=20)
    return seldom + [one, simulation, run("predict", job=lasso["id"], features=edges)] * 8


def _main_table(client: Connection, job: Json) -> bytes:
    return client.request("GET", job["links"][job["tables"][0]], params={"format": "csv"}).content


def soak(victim: Victim, jobs: int, clients: int, seed: int, calm: float = 5) -> tuple[Counter[str], list[str]]:
    """Runs the jobs, with a kill after up to `calm` seconds each time. Returns what was killed and what went wrong."""
    everyone = [Connection(victim.urls[k % len(victim.urls)], victim.key, patience=LONGEST) for k in range(clients)]
    for client in everyone:
        client.get("/healthz")
    references = _references(everyone[0])
    expected = [_main_table(everyone[0], job) for job in references]

    def fault_in(client: Connection, number: int) -> str | None:
        kind, deadline = number % len(references), time.monotonic() + LONGEST
        try:
            job = client.submit(references[kind]["spec"] | {"labels": {"number": str(number)}}, 20)
            while job["state"] not in tables.ENDED and time.monotonic() < deadline:
                job = client.get(job["links"]["self"], headers={"Prefer": "wait=20"})
            if job["state"] != "succeeded":
                return f"Job {number} is {job['state']}: {job['error']}"
            is_same = _main_table(client, job) == expected[kind]
        except CogfitError as error:
            return f"Job {number} met an error: {error}"
        return None if is_same else f"Job {number} has other numbers than an undisturbed run."

    def work(client: Connection, numbers: range) -> list[str]:
        return [fault for number in numbers if (fault := fault_in(client, number))]

    rng, kills = random.Random(seed), Counter[str]()
    with ThreadPoolExecutor(clients) as pool:
        futures = [pool.submit(work, client, range(k, jobs, clients)) for k, client in enumerate(everyone)]
        while wait(futures, calm * rng.uniform(0.4, 1)).not_done:
            kills[victim.strike(rng)] += 1
    faults = [fault for future in futures for fault in future.result()]
    return kills, faults + _audit(victim.engine, jobs, [job["id"] for job in references])


def _audit(engine: sa.Engine, jobs: int, references: list[str]) -> list[str]:
    """Each job must be stored once, with its estimates once."""
    rows = sa.select(sa.func.count()).where(tables.estimates.c.job_id == tables.jobs.c.id).scalar_subquery()

    def fetch() -> list[tuple[str, Json, int]]:
        try:
            with reading(engine) as connection:
                return list(connection.execute(sa.select(tables.jobs.c.id, tables.jobs.c.labels, rows)))
        except UNAVAILABLE:
            return []

    stored = until(fetch)
    sizes = {id: count for id, _, count in stored}
    actual = Counter((int(labels["number"]), count) for _, labels, count in stored if labels)
    wanted = Counter((number, sizes[references[number % len(references)]]) for number in range(jobs))
    return [f"Missing: {job}" for job in wanted - actual] + [f"Duplicated: {job}" for job in actual - wanted]
