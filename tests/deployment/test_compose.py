"""docker-compose.yml, and its commands as plain processes against Postgres and Redis over TCP."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from cogfit_jobs.settings import Settings
from tests.stack import ROOT, api_at, environment
from tests.support.deployment import COGFIT, SERVICES, deployment, until

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
def test_compose_accepts_the_file_only_with_a_password_and_publishes_only_the_api():
    command = [
        "docker-compose",
        "--file",
        ROOT / "docker-compose.yml",
        "--env-file",
        os.devnull,
        "config",
        "--format=json",
    ]
    bare = {"PATH": os.environ["PATH"]}
    assert "POSTGRES_PASSWORD" in subprocess.run(command, env=bare, capture_output=True, text=True).stderr
    services = json.loads(subprocess.check_output(command, env=bare | {"POSTGRES_PASSWORD": "x"}))["services"]
    assert {
        name: [port["host_ip"] for port in service["ports"]] for name, service in services.items() if "ports" in service
    } == {"api": ["127.0.0.1"]}
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate"}
    assert services["postgres"]["command"] == ["postgres", "--max_connections=500"]
    assert not any("container_name" in service for service in services.values())  # which would forbid --scale


def test_every_setting_reaches_the_containers():
    settings = {f"COGFIT_{name.upper()}" for name in Settings.model_fields} - {"COGFIT_DATABASE_FOLDER"}
    assert settings <= set(SERVICES["api"]["environment"])


def test_postgres_takes_more_than_its_default_of_100_connections(parts):
    address = parts.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    with ExitStack() as held:
        connections = [held.enter_context(psycopg.connect(address)) for _ in range(110)]
        assert connections[-1].execute("SHOW max_connections").fetchone() == ("500",)


def test_the_health_checks_tell_the_living_from_the_dead(parts):
    assert all(map(parts.is_healthy, ("postgres", "redis", "api", "worker")))
    parts.stop("worker")
    assert not parts.is_healthy("worker")


def test_the_database_needs_its_password(parts):
    assert "password authentication failed" in parts.run("keys", "list", PGPASSWORD="wrong").stderr


def test_two_apis_serve_as_one(parts, api):
    parts.start("api-b")
    until(lambda: parts.answers("api-b"))
    spec, headers = {"task": "fit", "data": api.dataset(), "model": {"name": "actr_lba"}}, {"Idempotency-Key": "both"}
    with api_at(parts.url("api-b"), parts.key) as other, ThreadPoolExecutor(8) as pool:
        jobs = list(
            pool.map(lambda client: client.post("/v1/jobs", json=spec, headers=headers).json(), [api, other] * 4)
        )
        assert len({job["id"] for job in jobs}) == 1
        job = other.succeeded(jobs[0])
        assert other.rows(job, "estimates") == [
            row for page in api.pages(job["links"]["estimates"], limit=7) for row in page
        ]
        cursor = api.get(job["links"]["estimates"], params={"limit": 1}).json()["next_cursor"]
        assert other.get(job["links"]["estimates"], params={"cursor": cursor}).status_code == 200


def test_logs_are_json_that_ties_a_request_to_its_job_and_units(parts, api):
    spec = {"task": "fit", "data": api.dataset(), "model": {"name": "actr_lba"}}
    job = api.post("/v1/jobs", json=spec, headers={"X-Request-ID": "run-7", "Prefer": "wait=60"}).json()
    forged = api.get('/v1/jobs/x%0A{"level":"error"}%1B[2J?participant=Zoe', headers={"X-Request-ID": 'a" b'})
    until(lambda: forged.headers["x-request-id"] in parts.log("api"))
    until(lambda: any(job["id"] in line and "Unit done" in line for line in parts.log("worker").splitlines()))
    logged = [line for name in ("api", "worker") for line in parts.log(name).splitlines()]
    assert [line for line in logged if not line.startswith(("{", "Serving on"))] == []
    lines = [json.loads(line) for line in logged if line.startswith("{")]
    assert [(line["message"], line.get("job_id")) for line in lines if line.get("request_id") == "run-7"] == [
        ("Job accepted", job["id"]),
        ("Request", None),
    ]
    assert "run" in {line.get("kind") for line in lines if line.get("job_id") == job["id"]}
    assert not any(text in parts.log("api") for text in ("\x1b", "Zoe", parts.key))


def test_the_pools_own_errors_are_json(home):
    program = """
import billiard.util, celery.signals, cogfit_worker.pool
billiard.util.get_logger()
celery.signals.setup_logging.send(None)
billiard.util.error("A process died.")
"""
    unused = environment(home, database_url="postgresql://", broker_url="redis://")
    done = subprocess.run([sys.executable, "-c", program], env=unused, capture_output=True, text=True, check=True)
    assert json.loads(done.stderr)["message"] == "A process died."


def test_a_backup_restores_into_a_new_database(parts, api, tmp_path):
    """By Compose's two services, through a pipe. The image has no Postgres programs on its path."""
    job, bare = api.fit(api.dataset()), {"PATH": str(tmp_path)}
    backup, restore = ([COGFIT, *SERVICES[name]["command"]] for name in ("backup", "restore"))
    content = subprocess.check_output(backup, env=parts.environment | bare)
    with deployment() as other:
        subprocess.run(restore, input=content, env=other.environment | bare, check=True)
        other.start("api")
        until(other.answers)
        with api_at(other.url(), parts.key) as restored:
            assert restored.job(job) == job
            assert restored.rows(job, "estimates") == api.rows(job, "estimates")
            assert restored.submit(restored.dataset()).status_code == 202
