"""A backup made by the release at commit 582a877 restores, and nothing in it is lost or changed.

release/make_backup.py made the backup and the expected results. If a test here fails, mend the code: making them again
with the release would give the same numbers.
"""

import json
import math
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from cogfit_jobs.provenance import versions
from tests.server.release.observe import hashes
from tests.stack import Server, api_at, cogfit, lone_api, temporary_home

RELEASE = Path(__file__).with_name("release")
EXPECTED = json.loads((RELEASE / "expected.json").read_text())
FINISHED, UNFINISHED = EXPECTED["finished"], EXPECTED["unfinished"]
BAYES = "bayes between rounds"
WAITING = "waiting"
"""This `effects` job is first planned after the restore, so it gets today's default test of the same estimates."""


@pytest.fixture(scope="module")
def restored():
    with temporary_home() as home, Server(home) as server, server.api() as api:
        done = cogfit(home, "restore", RELEASE / "backup.dump")
        assert done.returncode == 0, done.stderr
        yield api


@pytest.fixture(scope="module")
def stored(server):
    """The same backup behind an API with no workers, which shows what is stored and computes nothing."""
    with server.new_database() as url:
        urls = {"database_url": url, "broker_url": f"{server.broker_url}?virtual_host=2"}
        done = cogfit(server.home, "restore", RELEASE / "backup.dump", **urls)
        assert done.returncode == 0, done.stderr
        key = cogfit(server.home, "keys", "create", **urls).stdout.strip()
        with lone_api(server.home, **urls) as address, api_at(address, key) as api:
            yield api


def succeeded(api, expected):
    return api.succeeded(api.get(f"/v1/jobs/{expected['id']}").json())


def test_the_backup_has_every_task_and_model_of_the_release(stored):
    specs = [succeeded(stored, expected)["spec"] for expected in FINISHED.values()]
    fits = [spec for spec in specs if spec["task"] == "fit"]
    tasks = {"fit", "simulate", "recover", "importance", "compare", "effects", "connectome", "lasso", "predict"}
    assert {spec["task"] for spec in specs} == tasks
    assert {fit["model"]["name"] for fit in fits} == {"actr_lba", "actr_memory", "actr_zero_back", "lba", "lnr"}
    assert {fit["method"]["name"] for fit in fits} == {"map", "bayes"}


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_job_is_unchanged(stored, name):
    expected = FINISHED[name]
    assert hashes(stored, succeeded(stored, expected), expected["rendered"]) == expected["hashes"]


@pytest.mark.parametrize("name", FINISHED)
@pytest.mark.slow
def test_all_of_a_finished_jobs_figures_draw_and_leave_it_unchanged(restored, name):
    expected = FINISHED[name]
    job = succeeded(restored, expected)
    for figure in job["figures"]:
        response = restored.get(job["links"][f"figures/{figure}"])
        assert response.status_code == 200, response.text
        assert ET.fromstring(response.content).tag.endswith("svg")
    report = restored.get(job["links"]["report"])
    assert report.status_code == 200, report.text
    assert report.text.count("<img") == len(job["figures"])
    assert hashes(restored, job, expected["rendered"]) == expected["hashes"]


def test_the_releases_jobs_can_be_searched_and_are_counted(stored):
    jobs = stored.get("/v1/jobs").json()["items"]
    assert all(job["labels"] == job["spec"]["labels"] for job in jobs)
    fits = stored.get("/v1/jobs", params={"task": "fit"}).json()["items"]
    assert [job["id"] for job in fits] == [job["id"] for job in jobs if job["task"] == "fit"]
    assert stored.get("/v1/usage").json()["jobs"] == len(jobs)


def count_warnings(job):
    """Their wording may improve, and whether a few draws diverge is a matter of chance."""
    return sum("diverged" not in warning for warning in job["warnings"])


def includes(whole, part):
    """Whether a spec says all that another does. A later version may fill in fields that the release lacked."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(key in whole and includes(whole[key], part[key]) for key in part)
    if whole == "asymptotic":  # The migration gives the release's intervals this name.
        return part is True
    return whole == (pytest.approx(part) if isinstance(part, float) else part)


@pytest.mark.parametrize("name", UNFINISHED)
@pytest.mark.slow
def test_an_unfinished_job_ends_with_nothing_lost_or_doubled(restored, name):
    expected = UNFINISHED[name]
    job = succeeded(restored, expected)
    assert includes(job["spec"], expected["spec"])
    assert job["progress"]["done"] == job["progress"]["total"]
    assert expected["at_backup"]["started_at"] in (None, job["started_at"])
    assert count_warnings(job) == (0 if name == WAITING else count_warnings(expected))
    assert job["tables"][0] == next(iter(expected["lengths"]))
    for kind, names in (
        ("tables", expected["lengths"]),
        ("figures", expected["figures"]),
        ("files", expected["files"]),
    ):
        assert sorted(name for name in job[kind] if name in names) == sorted(names)
    assert {table: len(restored.rows(job, table)) for table in expected["lengths"]} == expected["lengths"]
    queryable = [row for page in restored.pages("/v1/estimates", job=job["id"]) for row in page]
    assert len(queryable) == expected["lengths"].get("estimates", 0)

    provenance = restored.get(job["links"]["provenance"]).json()
    assert provenance["versions"] == versions()
    assert {worker["versions"] == versions() for worker in provenance["workers"]} == {True}


def paired_rows(api, expected):
    job = succeeded(api, expected)
    return [pair for table, rows in expected["tables"].items() for pair in zip(api.rows(job, table), rows, strict=True)]


@pytest.mark.parametrize("name", [name for name in UNFINISHED if name not in (BAYES, WAITING)])
@pytest.mark.slow
def test_an_unfinished_job_gets_the_releases_numbers(restored, name):
    for row, released in paired_rows(restored, UNFINISHED[name]):
        for column, value in released.items():
            near = pytest.approx(value, rel=1e-3, abs=1e-4) if isinstance(value, float) else value
            assert row[column] == near, (column, released)


@pytest.mark.slow
def test_a_waiting_test_of_effects_gets_the_releases_estimates(restored):
    for row, released in paired_rows(restored, UNFINISHED[WAITING]):
        assert (row["term"], row["estimate"]) == (released["term"], pytest.approx(released["estimate"], abs=1e-4))
        assert row["df"] == pytest.approx(5)


@pytest.mark.slow
def test_an_unfinished_sampler_gets_the_releases_posterior(restored):
    for row, released in paired_rows(restored, UNFINISHED[BAYES]):
        assert row["parameter"] == released["parameter"]
        if not released["ess"]:  # It is fixed.
            assert row["estimate"] == released["estimate"]
            continue
        # The Monte Carlo error of a normal posterior's median is sqrt(pi / 2) times that of its mean.
        error = released["se"] * math.sqrt(math.pi / 2 * (1 / row["ess"] + 1 / released["ess"]))
        assert row["estimate"] == pytest.approx(released["estimate"], abs=5 * error)
        assert row["se"] == pytest.approx(released["se"], rel=0.3)
