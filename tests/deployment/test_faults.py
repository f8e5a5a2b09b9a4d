"""Real processes that are really killed. Every job must end once, with the numbers of an undisturbed run."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import httpx
import psutil
import pytest
import redis
import sqlalchemy as sa

from cogfit_db import tables
from cogfit_jobs.in_process import run_job
from tests.stack import alive, api_at, eventually
from tests.support.cohorts import study
from tests.support.deployment import deployment, until, working_children
from tests.support.loads import many_trials
from tests.support.soak import soak
from tests.support.victims import Deployed

pytestmark = pytest.mark.slow

JOB = {"seed": 7, "method": {"starts": 150, "intervals": False}}
PEOPLE = study(140, 83, seed=3)


@pytest.fixture(scope="module")
def undisturbed():
    return run_job("fit", data=PEOPLE, model={"name": "actr_lba"}, **JOB).rows("estimates")


def units_of(parts, job):
    with parts.engine.connect() as connection:
        return {row.id: row for row in connection.execute(tables.units.select().filter_by(job_id=job["id"]))}


def under_way(api):
    job = api.submit(api.dataset(PEOPLE), **JOB).json()
    eventually(lambda: api.job(job)["progress"]["done"] > 1)
    assert api.job(job)["state"] == "running"
    return job


def endless(api):
    """Submits a job of one unit, which spends a minute in one compiled call."""
    return api.submit(api.dataset(many_trials(1, 100_000)), method={"starts": 1000}).json()


def ended(api, job):
    def look():
        with suppress(httpx.HTTPError):
            latest = api.job(job, wait=5)
            return latest["finished_at"] and latest

    return eventually(look, 120)


def check(api, job, expected):
    job = ended(api, job)
    assert (job["state"], job["error"]) == ("succeeded", None)
    assert job["progress"]["done"] == job["progress"]["total"]
    assert api.rows(job, "estimates") == expected
    assert sum(map(len, api.pages("/v1/estimates", job=job["id"], limit=10_000))) == len(expected)


def holder(parts, job, attempt=1, worker="worker"):
    """The pool process that has claimed this attempt at a unit of the job.

    Going by the claim keeps a test from striking twice at one attempt, whose processes take a moment to die.
    """

    def find():
        units = units_of(parts, job).values()
        names = [unit.worker for unit in units if (unit.state, unit.attempts) == ("running", attempt)]
        return [child for child in parts.pool(worker) if any(name.endswith(f"/{child.pid}") for name in names)]

    return eventually(find)[0]


def computing(parts, job, attempt=1):
    """Finds the subprocess that computes the job. CPU time tells it from an idle one, however loaded the machine."""
    process, first_seen = holder(parts, job, attempt), {}

    def busy():
        with suppress(psutil.NoSuchProcess):
            spent = {subprocess: subprocess.cpu_times().user for subprocess in working_children(process)}
            return [
                subprocess
                for subprocess, seconds in spent.items()
                if seconds > first_seen.setdefault(subprocess, seconds) + 0.1
            ]

    return eventually(busy)[0]


def restart(parts, *names):
    for name in names:
        parts.kill(name)
    for name in names:
        parts.start(name)


FAULTS = {
    "a subprocess": lambda parts, job: computing(parts, job).kill(),
    "a pool process": lambda parts, job: holder(parts, job).kill(),
    "a whole worker": lambda parts, _: restart(parts, "worker"),
    "the API": lambda parts, _: restart(parts, "api"),
    "the broker": lambda parts, _: restart(parts, "redis"),
    "the broker's contents": lambda parts, _: redis.Redis(port=parts.ports["redis"]).flushall(),
    "Postgres": lambda parts, _: restart(parts, "postgres"),
    "everything": lambda parts, _: restart(parts, "postgres", "redis", "api", "worker"),
}
ALSO_SPAWNED = {"a subprocess": pytest.mark.also_spawned, "a pool process": pytest.mark.also_spawned}


@pytest.mark.parametrize("fault", [pytest.param(fault, marks=ALSO_SPAWNED.get(fault, ())) for fault in FAULTS])
def test_a_job_survives_the_loss_of(fault, parts, api, undisturbed):
    job = under_way(api)
    done = {id: (unit.worker, unit.attempts) for id, unit in units_of(parts, job).items() if unit.state == "done"}
    FAULTS[fault](parts, job)
    check(api, job, undisturbed)
    assert {id: (unit.worker, unit.attempts) for id, unit in units_of(parts, job).items() if id in done} == done
    assert api.fit(api.dataset())["state"] == "succeeded"


@pytest.mark.also_spawned
def test_killing_a_workers_main_process_leaves_none_of_its_others(parts):
    tree = parts.tree("worker")
    parts.running.pop("worker").kill()
    until(lambda: not alive(tree), 10)
    until(lambda: not parts.count_workers())  # The next test must not take its last heartbeats for a new worker's.


@pytest.mark.also_spawned
def test_a_paused_subprocess_ends_with_its_pool_process(parts, api):
    job = endless(api)
    subprocess = computing(parts, job)
    subprocess.suspend()
    holder(parts, job).kill()
    until(lambda: not alive([subprocess]), 10)
    api.post(job["links"]["self"] + "/cancel")


@pytest.mark.also_spawned
def test_only_a_readers_crash_is_blamed_on_the_file_and_nothing_outlives_the_api(parts, tmp_path, monkeypatch):
    """The reader of SPSS is a stand-in, which dies of the signal that the file's last byte names."""
    (tmp_path / "pyreadstat.py").write_text("import os\ndef read_sav(file, **_): os.kill(os.getpid(), file.read()[-1])")
    monkeypatch.setitem(parts.environment, "PYTHONPATH", str(tmp_path))
    parts.start("api-b")
    until(lambda: parts.answers("api-b"))
    with api_at(parts.url("api-b"), parts.key) as api:
        for number, status, words in [
            (signal.SIGSEGV, 422, "could not be read, and may be damaged"),
            (signal.SIGABRT, 422, "could not be read, and may be damaged"),
            (signal.SIGKILL, 503, "was killed"),
            (signal.SIGUSR1, 500, "could not be finished"),
        ]:
            response = api.upload(b"$FL2@(#) SPSS DATA FILE" + bytes([number]))
            assert (response.status_code, words in response.json()["detail"]) == (status, True)
        api.dataset()
    tree = parts.tree("api-b")
    assert len(tree) > 2
    parts.running.pop("api-b").kill()
    until(lambda: not alive(tree), 10)


def test_one_worker_and_four_give_the_same_numbers(parts, api, undisturbed):
    parts.stop("worker")
    for name, processes, total in (("worker-a", 1, 1), ("worker-b", 3, 4)):
        parts.start(name, f"--workers={processes}")
        until(lambda total=total: parts.count_workers() == total)
        job = api.submit(api.dataset(PEOPLE), **JOB).json()
        check(api, job, undisturbed)
        assert len(api.get(job["links"]["provenance"]).json()["workers"]) == total


@pytest.mark.alone
def test_a_worker_frozen_with_its_job_locked_is_cut_off_and_wakes_harmlessly(parts, api, undisturbed):
    parts.start("worker-b", "--workers=1")
    until(lambda: parts.count_workers() == 3)
    job = under_way(api)
    waiting = sa.text("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
    with (
        parts.engine.begin() as holding,
        parts.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as watching,
    ):
        # All three queue for the job's row, so a frozen one comes to hold it.
        holding.execute(tables.jobs.select().filter_by(id=job["id"]).with_for_update())
        until(lambda: watching.scalar(waiting) == 3)
        parts.signal("worker", signal.SIGSTOP)
    try:
        check(api, job, undisturbed)
    finally:
        parts.signal("worker", signal.SIGCONT)
    finished = api.job(job)
    assert max(unit.attempts for unit in units_of(parts, job).values()) == 2
    parts.stop("worker-b")
    api.fit(api.dataset())
    assert api.job(job) == finished
    check(api, job, undisturbed)


@pytest.mark.also_spawned
@pytest.mark.alone
def test_sigterm_hands_work_back_at_once_and_for_free(parts, api, undisturbed):
    job = under_way(api)
    assert parts.stop("worker") == 0
    assert {(unit.state, unit.attempts) for unit in units_of(parts, job).values()} == {("done", 1), ("queued", 0)}
    parts.start("worker")
    check(api, job, undisturbed)


def test_a_reply_that_is_held_when_its_api_stops_is_one_to_try_again(parts, api):
    parts.start("api-b")
    until(lambda: parts.answers("api-b"))
    job = endless(api)
    with api_at(parts.url("api-b"), parts.key) as second, ThreadPoolExecutor(1) as pool:
        second.get("/v1/jobs")
        reply = pool.submit(second.get, job["links"]["self"], headers={"Prefer": "wait=100"})
        assert wait([reply], 0.5).not_done
        parts.stop("api-b")
        assert reply.result().status_code == 503
    api.post(job["links"]["self"] + "/cancel")


def test_while_postgres_is_down_the_api_answers_503(parts, api):
    dataset = api.dataset()
    parts.kill("postgres")
    try:
        for response in (api.get("/v1/jobs"), api.submit(dataset), api.upload(PEOPLE), api.get("/readyz")):
            assert (response.status_code, response.headers["content-type"]) == (503, "application/problem+json")
        assert api.get("/healthz").status_code == 200
    finally:
        parts.start("postgres")
    eventually(lambda: api.get("/readyz").status_code == 200)
    api.fit(dataset)


def test_a_unit_that_keeps_crashing_fails_its_job_with_the_cause_and_spares_the_worker(parts, api):
    pool, job = parts.pool("worker"), endless(api)
    for attempt in range(1, 6):
        computing(parts, job, attempt).send_signal(signal.SIGSEGV)
    job = ended(api, job)
    assert job["state"] == "failed"
    assert "started 5 times. The last time, its process crashed (Segmentation fault)" in job["error"]["detail"]
    api.fit(api.dataset())
    assert parts.pool("worker") == pool


def test_a_unit_that_keeps_taking_its_whole_worker_along_fails_its_job(parts, api):
    parts.stop("worker")
    parts.start("worker-fragile", "--workers=1", max_attempts=2)
    job = endless(api)
    for attempt in (1, 2):
        holder(parts, job, attempt, "worker-fragile").kill()
    job = ended(api, job)
    assert job["state"] == "failed"
    assert "started 2 times, and the last time its worker died" in job["error"]["detail"]
    api.fit(api.dataset())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"max_unit_seconds": 3}, "time limit of 3 s"), ({"max_unit_bytes": 500 << 20}, "memory limit of 500 MiB")],
)
def test_a_unit_past_a_limit_fails_its_job_and_spares_the_worker(parts, api, settings, cause):
    parts.stop("worker")
    parts.start(name := f"worker-{cause[:4]}", "--workers=1", **settings)
    until(parts.count_workers)
    pool = parts.pool(name)
    large = {"task": "recover", "model": {"name": "lba"}, "participants": 1, "trials": 5_000_000}
    job = api.post("/v1/jobs", json=large).json()
    assert cause in ended(api, job)["error"]["detail"]
    assert [unit.attempts for unit in units_of(parts, job).values()] == [1]
    api.fit(api.dataset())
    assert parts.pool(name) == pool


@pytest.mark.also_spawned
@pytest.mark.alone
def test_cancel_stops_compiled_code_within_two_seconds(parts, api):
    job = endless(api)
    subprocess = computing(parts, job)
    assert api.post(job["links"]["self"] + "/cancel").json()["state"] == "cancelled"
    until(lambda: not subprocess.is_running(), 2)
    api.fit(api.dataset())


def test_a_small_job_gets_past_long_units_on_every_worker(parts, api):
    long = [endless(api) for _ in range(5)]
    eventually(lambda: sum(api.job(job)["state"] == "running" for job in long) >= 2)
    api.fit(api.dataset())
    assert sorted(api.job(job)["state"] for job in long) == ["queued"] * 3 + ["running"] * 2
    for job in long:
        api.post(job["links"]["self"] + "/cancel")


def test_a_worker_that_cannot_start_ends_with_the_cause(parts, tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('This installation is broken.')")
    result = parts.run("worker", "--workers=1", PYTHONPATH=str(tmp_path))
    assert result.returncode != 0
    assert "This installation is broken." in result.stderr


def test_a_short_soak():
    with deployment(lease_seconds=3) as parts:
        kills, faults = soak(Deployed(parts), jobs=120, clients=12, seed=2)
    assert kills.total() >= 2
    assert faults == []
