"""The embedded stack, with real processes that are really stopped and killed."""

import os
import signal
import stat
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.stack import (
    EXAMPLE,
    Server,
    alive,
    api_at,
    cogfit,
    descendants,
    eventually,
    read_until,
    start,
)
from tests.support.cohorts import study

pytestmark = pytest.mark.slow
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="concerns only root")
LONG_JOB = {"seed": 7, "method": {"starts": 300, "intervals": False}}


@pytest.fixture(scope="module")
def undisturbed(server):
    content = study(120, 83, seed=3)
    with server.api() as api:
        return content, api.rows(api.fit(api.dataset(content), **LONG_JOB), "estimates")


def under_way(api, content):
    job = api.submit(api.dataset(content), **LONG_JOB).json()
    eventually(lambda: api.job(job)["progress"]["done"])
    assert api.job(job)["state"] == "running"
    return job


@pytest.mark.also_spawned
def test_ctrl_c_leaves_nothing_behind_and_the_next_start_carries_on(home, undisturbed):
    content, expected = undisturbed
    # With so long a lease, the job can only end if the stopping workers hand their units back.
    with Server(home, lease_seconds=3600) as first, first.api() as api:
        done = api.fit(api.dataset())
        estimates, unfinished = api.rows(done, "estimates"), under_way(api, content)
        processes = descendants(first.process)
        assert {"postgres", "redis-server"} <= {process.name() for process in processes}
        ports = {link.laddr.port for process in processes for link in process.net_connections("inet")}
        assert ports == {httpx.URL(first.url).port}
        assert stat.S_IMODE((home / "api-key").stat().st_mode) == 0o600
        assert stat.S_IMODE(first.sockets.stat().st_mode) == 0o700
    assert alive(processes) == []
    assert not first.sockets.parent.exists()

    with Server(home, workers=1) as second, api_at(second.url, first.key) as api:
        assert api.rows(done, "estimates") == estimates
        assert api.rows(api.succeeded(unfinished), "estimates") == expected


def test_ctrl_c_during_a_fit_cancels_it_and_stops_the_stack(home, tmp_path):
    (tmp_path / "many.csv").write_bytes(study(1000, 83, seed=1))
    with start(home, "fit", tmp_path / "many.csv") as fit:
        job = read_until(fit, r"Job (\S+)")[1]
        read_until(fit, "Progress")
        processes = descendants(fit)
        os.killpg(fit.pid, signal.SIGINT)
        assert "Traceback" not in fit.communicate(timeout=60)[1]
    assert fit.returncode == 130
    assert len(processes) > 5
    assert alive(processes) == []
    with Server(home) as server, server.api() as api:
        assert api.get(f"/v1/jobs/{job}").json()["state"] == "cancelled"


def test_commands_started_together_share_one_stack(home):
    fits = [start(home, "fit", EXAMPLE, "--seed", 1) for _ in range(3)]
    results = [fit.communicate(timeout=300) for fit in fits]
    assert [fit.returncode for fit in fits] == [0, 0, 0], results
    assert len({out for out, _ in results}) == 1
    assert sum("Starting" in err for _, err in results) == 1
    assert not (home / "sockets").is_symlink()


def test_killing_a_command_that_does_not_serve_stops_its_stack(home, tmp_path):
    (tmp_path / "many.csv").write_bytes(study(1000, 83, seed=1))
    with start(home, "fit", tmp_path / "many.csv") as fit:
        read_until(fit, r"Job (\S+)")
        processes = descendants(fit)
        fit.kill()
    eventually(lambda: not alive(processes))
    assert not (home / "host").exists()


def test_the_supervisor_restarts_what_dies(home, undisturbed):
    content, expected = undisturbed
    with Server(home, lease_seconds=1) as server, server.api() as api:
        job = under_way(api, content)
        for victim in [
            descendants(server.process, name)[0] for name in ("parts worker", "redis-server", "bin/postgres")
        ]:
            victim.kill()
        eventually(lambda: api.get(job["links"]["self"]).json().get("state") == "succeeded", 100)
        assert api.rows(api.job(job), "estimates") == expected


def test_a_job_outlives_kill_9_of_everything_on_its_home(home, undisturbed):
    content, expected = undisturbed
    with Server(home, lease_seconds=2) as first, first.api() as api:
        job, processes = under_way(api, content), [psutil.Process(first.process.pid), *descendants(first.process)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in alive(processes):
                process.send_signal(number)
        eventually(lambda: not alive(processes))
    with Server(home) as second, second.api() as api:
        assert api.rows(api.succeeded(job), "estimates") == expected


def test_a_home_is_backed_up_while_it_runs_and_restored_into_another(home, undisturbed):
    (content, expected), file, other = undisturbed, home.parent / "the backup", home.parent / "other"
    with Server(home, lease_seconds=2) as first, first.api() as api:
        done = api.fit(dataset := api.dataset())
        paths = [*done["links"].values(), f"/v1/datasets/{dataset}/content"]
        before = [api.get(path).content for path in paths]
        waiting = api.submit(api.dataset(content), **LONG_JOB).json()
        assert cogfit(home, "backup", file).returncode == 0
        assert api.job(waiting)["state"] == "running"
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert "exists" in cogfit(home, "backup", file).stderr
        assert "has datasets or jobs" in cogfit(home, "restore", file).stderr
    with Server(other) as second:
        (cut := home.parent / "cut").write_bytes(file.read_bytes()[:-2000])
        assert [cogfit(other, "restore", source).returncode for source in (EXAMPLE, cut, file)] == [1, 1, 0]
        with api_at(second.url, first.key) as api, second.api() as new_key_api:
            assert [api.get(path).content for path in paths] == before
            assert new_key_api.rows(new_key_api.succeeded(waiting), "estimates") == expected
            new_key_api.fit(dataset)


def test_the_parts_run_apart_and_a_broker_that_is_down_loses_no_job(server, home):
    """The commands of a deployment. The API's broker does not exist, so only the sweeper can wake the worker."""
    with server.new_database() as url:
        assert "cogfit migrate" in cogfit(home, "keys", "create", database_url=url).stderr
        assert cogfit(home, "migrate", database_url=url).returncode == 0
        key = cogfit(home, "keys", "create", database_url=url).stdout.strip()
        parts = [start(home, "api", "--port", 0, database_url=url, broker_url=f"redis+socket://{home.parent}/none")]
        try:
            with api_at(read_until(parts[0], r"Serving on (\S+)")[1], key) as api:
                assert api.get("/healthz").status_code == 200
                assert api.get("/readyz").json()["detail"] == "No worker is running."
                broker = f"redis+socket://{server.sockets}/redis?virtual_host=1"
                parts.append(start(home, "worker", "--workers", 1, database_url=url, broker_url=broker))
                eventually(lambda: api.get("/readyz").json()["detail"] == "The broker cannot be reached.")
                assert len(api.rows(api.fit(api.dataset()), "fits")) == 4
        finally:
            for part in parts:
                part.terminate()
                part.communicate(timeout=30)
    assert not home.exists()


def test_without_postgres_the_api_answers_503(home):
    absent = {"database_url": "postgresql://@/none?host=/nonexistent", "broker_url": "redis+socket:///nonexistent"}
    with start(home, "api", "--port", 0, **absent) as part:
        try:
            url = read_until(part, r"Serving on (\S+)")[1]
            for path in ("/readyz", "/v1/jobs"):
                assert httpx.get(url + path, headers={"Authorization": "Bearer any"}, timeout=60).status_code == 503
        finally:
            part.terminate()
    for (setting, url), words in zip(absent.items(), ("The database cannot be used", "cannot be reached"), strict=True):
        assert words in cogfit(home, "fit", EXAMPLE, **{setting: url}).stderr


def test_data_of_another_postgres_is_refused(home):
    (home / "postgres").mkdir(parents=True)
    (home / "postgres/PG_VERSION").write_text("17\n")
    result = cogfit(home, "fit", EXAMPLE)
    assert result.returncode == 1
    assert "holds data of Postgres 17" in result.stderr


@as_root
def test_a_home_that_postgres_cannot_reach_is_refused_by_name(home):
    home.parent.chmod(0o700)
    result = cogfit(home, "fit", EXAMPLE)
    assert result.returncode == 2
    assert f"cannot enter {home.parent}" in result.stderr
    assert stat.S_IMODE(home.parent.stat().st_mode) == 0o700


def test_settings_meant_for_other_programs_do_not_reach_the_stack(home, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "redis+socket:///nonexistent")
    monkeypatch.setenv("PGOPTIONS", "-c default_transaction_read_only=on")
    with Server(home) as server, server.api() as api:
        assert api.get("/readyz").status_code == 200
        assert len(api.rows(api.fit(api.dataset()), "fits")) == 4


def test_a_new_process_compiles_nothing(server):
    script = "from cogfit_science.tasks.fit.task import warm_up; warm_up()"
    log = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}, capture_output=True, text=True
    ).stdout
    assert "data loaded" in log
    assert "data saved" not in log
