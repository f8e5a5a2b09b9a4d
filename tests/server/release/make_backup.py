"""Makes backup.dump and expected.json, beside this file, with the release at commit 582a877.

    python tests/server/release/make_backup.py CHECKOUT

CHECKOUT is that commit, after `uv sync`. This script starts again in its environment, so all that it imports of
cogfit and of `tests` is the release's. It acts as the worker itself, which lets it stop each job at a chosen point
and keeps the machine's name out of the backup. All the data are simulated.
"""

import io
import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

HERE, RELEASE = Path(__file__).resolve().parent, Path(sys.argv[1]).resolve()
if Path(sys.prefix) != RELEASE / ".venv":
    python = RELEASE / ".venv/bin/python"
    os.execve(python, [python, "-B", __file__, RELEASE], os.environ | {"PYTHONPATH": str(RELEASE), "TZ": "UTC"})

import numpy as np  # noqa: E402
from cogfit.launcher.install import servers  # noqa: E402
from observe import hashes  # noqa: E402

from cogfit_db import leases  # noqa: E402
from cogfit_jobs.provenance import versions  # noqa: E402
from cogfit_jobs.service import Service  # noqa: E402
from cogfit_jobs.settings import Settings  # noqa: E402
from cogfit_jobs.units import run_unit  # noqa: E402
from tests.stack import Server, api_at, cogfit, read_until, start, temporary_home  # noqa: E402

LONG_AGO = timedelta(days=-10_000)  # A lease of this length has run out by any machine's clock.
RENDERED = {
    "bayes": ["figures/estimates"],
    "importance": ["figures/importance", "report"],
    "compare": ["report"],
}


class Worker:
    def __init__(self, service):
        self.service = service

    def claim(self, name="release/1"):
        with self.service.engine.begin() as connection:
            return leases.claim(connection, name, versions(), LONG_AGO)

    def drain(self):
        while lease := self.claim():
            run_unit(self.service, lease)

    def advance(self, job, is_far_enough):
        """Runs one job's units until `is_far_enough` holds of the last that ran, and hands any others back."""
        while lease := self.claim("release/2"):
            if lease.job_id == job["id"]:
                run_unit(self.service, lease)
                if is_far_enough(lease):
                    break
        with self.service.engine.begin() as connection:
            leases.hand_back(connection, "release/2")


@contextmanager
def release():
    """Gives a client, a worker and a function that backs up, for a database that no other worker watches."""
    with temporary_home() as home, Server(home, workers=1) as server, server.new_database() as url:
        urls = {"database_url": url, "broker_url": f"redis+socket://{server.sockets}/redis?virtual_host=1"}
        os.environ["PATH"] = f"{servers() / 'bin'}:{os.environ['PATH']}"
        cogfit(home, "migrate", **urls).check_returncode()
        key = cogfit(home, "keys", "create", "--name", "release", **urls).stdout.strip()
        with start(home, "api", "--port", 0, log_level="error", **urls) as process:
            try:
                with api_at(read_until(process, r"Serving on (\S+)")[1], key) as api:
                    worker = Worker(Service(Settings(**urls)))
                    yield api, worker, lambda file: cogfit(home, "backup", file, **urls).check_returncode()
            finally:
                process.terminate()


def csv(header, rows):
    return "\n".join(",".join(map(str, row)) for row in [header, *rows]).encode()


def uploads(api):
    rng, scans = np.random.default_rng(1), io.BytesIO()
    with zipfile.ZipFile(scans, "w", zipfile.ZIP_DEFLATED) as archive:
        for person in range(1, 15):
            archive.writestr(zipfile.ZipInfo(f"sub-{person}.csv"), csv("abcd", rng.normal(size=(20, 4)).round(1)))
    regions = [(name, f"net{k // 2}", 40 * (-1) ** k, 20 * k - 30, 10 * k) for k, name in enumerate("abcd")]
    features = rng.normal(size=(30, 4)).round(2)
    outcome = (features @ [1, 2, -1, 1] + rng.normal(0, 0.1, 30)).round(2)
    trials = [
        (f"p{person}", 1 + trial % 2, int(rng.random() < 0.8), round(0.3 + rng.lognormal(person / 20 - 0.7, 0.5), 3))
        for person in range(6)
        for trial in range(60)
    ]
    files = {
        "scans.zip": scans.getvalue(),
        "atlas.csv": csv(["region", "network", *"xyz"], regions),
        "scores.csv": csv(["participant", "score"], enumerate(rng.normal(size=14).round(2), 1)),
        "wide.csv": csv(
            ["participant", "y", *"abcd"], [*zip(range(30), outcome, *features.T, strict=True), (30, "", 0, 0, 0, 0)]
        ),
        "trials.csv": csv(["participant", "session", "correct", "rt"], trials),
    }
    return {name.split(".")[0]: api.upload(data, name).raise_for_status().json()["id"] for name, data in files.items()}


def submit(api, task, **fields):
    response = api.post("/v1/jobs", json={"task": task, "seed": 1, **fields})
    assert response.is_success, response.text
    return response.json()


def table(job, name):
    return {"job": job["id"], "table": name}


def finished_jobs(api, worker, data):
    jobs = {}

    def run(name, task, **fields):
        job = submit(api, task, **fields)
        worker.drain()
        jobs[name] = api.job(job)
        assert jobs[name]["state"] == "succeeded", jobs[name]
        return jobs[name]

    two = {"data": data["trials"], "select": {"where": {"participant": ["p0", "p1"]}}}
    for model in ("actr_lba", "lba", "lnr"):
        run(model, "fit", model={"name": model}, **two)
    for model, trials in (("actr_memory", 60), ("actr_zero_back", 40)):
        people = run(f"{model} people", "simulate", model={"name": model}, participants=3, trials=trials)
        everyone = {"select": {"above_chance": False}} if model == "actr_zero_back" else {}
        run(model, "fit", model={"name": model}, data=table(people, "trials"), **everyone)
    few_draws = {"name": "bayes", "chains": 2, "draws": 50, "retries": 0}
    three = {"where": {"participant": ["p0", "p1", "p2"]}}
    run("bayes", "fit", data=data["trials"], select=three, model={"name": "actr_lba"}, method=few_draws)
    by_session = {"name": "lnr", "parameters": {"t0": {"formula": "~ session"}}}
    run("formula", "fit", model=by_session, **two)
    run("recover", "recover", model={"name": "lnr"}, participants=3, trials=[40, 80])
    run("importance", "importance", job=jobs["actr_zero_back"]["id"])
    run("compare", "compare", jobs=[jobs[name]["id"] for name in ("lba", "lnr")], folds=2)
    run("effects", "effects", data=data["trials"], outcomes=["rt"], formula="~ session")
    edges = {"data": table(run("connectome", "connectome", data=data["scans"], atlas=data["atlas"]), "edges")}
    scores = {"data": data["scores"], "column": "score"}
    lasso = run("lasso", "lasso", features=edges, outcome=scores, lambdas=[0.3, 0.1, 0.03], permutations=9)
    run("predict", "predict", job=lasso["id"], features=edges)
    return jobs


def unfinished_jobs(api, worker, data):
    # The window excludes some rows and the absent person brings a warning, so each plan has results.
    select = {"rt": [0.5, 5], "where": {"participant": [f"p{person}" for person in range(7)]}}
    jobs, trials = {}, {"data": data["trials"], "select": select}
    # With t0 fixed and small steps, a run converges whatever its random numbers.
    sampled = {
        "model": {"name": "lnr", "parameters": {"t0": {"fixed": 0.3}}},
        "method": {"name": "bayes", "target_accept": 0.97},
    }
    jobs["bayes between rounds"] = job = submit(api, "fit", **sampled, **trials)
    worker.advance(job, lambda lease: lease.kind == "combine")

    wide = {"features": {"data": data["wide"]}, "outcome": {"data": data["wide"], "column": "y"}}
    jobs["lasso with a round's results"] = job = submit(api, "lasso", lambdas=[1, 0.3, 0.1], **wide)
    worker.advance(job, lambda lease: lease.kind == "combine")

    jobs["fit left to combine"] = job = submit(api, "fit", model={"name": "lnr"}, **trials)
    worker.advance(job, lambda _: True)

    thorough = {"model": {"name": "actr_lba"}, "method": {"name": "map", "starts": 1000}}
    jobs["map with units done"] = job = submit(api, "fit", by=["session"], **thorough, **trials)
    worker.advance(job, lambda _: True)
    estimates = {"data": table(job, "estimates"), "outcomes": ["t_er"], "formula": "~ session"}
    jobs["waiting"] = submit(api, "effects", **estimates)

    jobs = {name: api.job(job) for name, job in jobs.items()}
    assert [job["state"] for job in jobs.values()] == [*["running"] * 4, "waiting"], jobs
    assert 0 < jobs["map with units done"]["progress"]["done"] < jobs["map with units done"]["progress"]["total"]
    assert all(job["warnings"] for job in jobs.values() if job["state"] == "running"), jobs
    assert "weights" in jobs["lasso with a round's results"]["tables"]
    return jobs


def render(api, worker, job, parts):
    with ThreadPoolExecutor(1) as pool:
        for part in parts:
            request = pool.submit(api.get, f"{job['links']['self']}/{part}")
            while not request.done():
                worker.drain()
            request.result().raise_for_status()


def ending(api, at_backup):
    """Describes how a job that the backup holds unfinished ended under the release."""
    job = api.job(at_backup)
    assert job["state"] == "succeeded", job
    compared = [name for name in job["tables"] if name in (job["tables"][0], "population", "weights")]
    return {
        "id": job["id"],
        "at_backup": {name: at_backup[name] for name in ("state", "progress", "tables", "warnings", "started_at")},
        **{name: job[name] for name in ("spec", "warnings", "figures", "files")},
        "lengths": {name: len(api.rows(job, name)) for name in job["tables"]},
        "tables": {name: api.rows(job, name) for name in compared},
    }


def main():
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=RELEASE, text=True)
    assert commit.startswith("582a877"), f"{RELEASE} is not the release."
    (HERE / "backup.dump").unlink(missing_ok=True)
    with release() as (api, worker, back_up):
        data, finished = uploads(api), {}
        for name, job in finished_jobs(api, worker, data).items():
            render(api, worker, job, rendered := RENDERED.get(name, []))
            finished[name] = {"id": job["id"], "rendered": rendered, "hashes": hashes(api, job, rendered)}
        unfinished = unfinished_jobs(api, worker, data)
        under_way = worker.claim()  # A backup of a live service holds units that are running.
        back_up(HERE / "backup.dump")
        run_unit(worker.service, under_way)
        worker.drain()
        endings = {name: ending(api, job) for name, job in unfinished.items()}
    (HERE / "expected.json").write_text(json.dumps({"finished": finished, "unfinished": endings}, indent=1) + "\n")


if __name__ == "__main__":
    main()
