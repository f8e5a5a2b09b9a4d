"""Whatever one project runs, another's jobs go on. benchmarks/isolation.py has the times."""

from contextlib import suppress

import psutil
import pytest

from tests.stack import descendants, eventually
from tests.support import loads

ENDLESS = {"method": {"starts": 1000}}


@pytest.fixture
def hog(server):
    with server.new_project() as api:
        yield api
        for job in api.get("/v1/jobs").json()["items"]:
            api.post(job["links"]["self"] + "/cancel")


def states(api):
    return sorted(job["state"] for job in api.get("/v1/jobs").json()["items"])


def paused(server):
    with suppress(psutil.NoSuchProcess):
        return [process for process in descendants(server.process) if process.status() == psutil.STATUS_STOPPED]


@pytest.mark.also_spawned
@pytest.mark.slow
@pytest.mark.alone
def test_a_long_job_gets_past_another_projects_long_units_which_pause_and_then_go_on(server, hog, api):
    dataset = hog.dataset(loads.many_trials(1, 100_000))
    for _ in range(5):
        hog.submit(dataset, **ENDLESS).raise_for_status()
    eventually(lambda: states(hog).count("running") == 2)
    hog.fit(hog.dataset())  # This passes only once a unit has run for a while.

    job = api.submit(api.dataset(loads.many_trials(1, 100_000)), **ENDLESS).json()
    try:
        eventually(lambda: paused(server))
        assert api.job(job)["state"] == "running"
        eventually(lambda: not paused(server))
        assert states(hog) == ["queued"] * 3 + ["running"] * 2 + ["succeeded"]
    finally:
        api.post(job["links"]["self"] + "/cancel")


@pytest.mark.slow
def test_a_small_job_gets_past_another_projects_long_histories(hog, api):
    dataset = hog.dataset(loads.long_history(2000))
    for _ in range(6):
        hog.submit(dataset, model={"name": "actr_memory"}).raise_for_status()
    eventually(lambda: states(hog).count("running") >= 2)
    api.fit(api.dataset())
    assert "queued" in states(hog)


@pytest.mark.parametrize(("base_level", "growth"), [("exact", 10), ("spacing", 100), ("hybrid", 1), ("optimised", 1)])
def test_a_memory_fits_estimate_follows_its_showings(api, base_level, growth):
    alike = {"s_item": {"fixed": 0}}  # Items' difficulties add to every trial's cost, which would dilute the traces'.
    spec = {"task": "fit", "model": {"name": "actr_memory", "base_level": base_level, "parameters": alike}}
    few, many = (
        api.post("/v1/jobs?dry_run=true", json=spec | {"data": api.dataset(loads.long_history(*shape))}).json()[
            "seconds"
        ]
        for shape in ((10, 600), (2000, 3))
    )
    assert growth <= many / few < 2 * growth
