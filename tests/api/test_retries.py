"""Idempotency keys, and reruns."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from cogfit_db import blobs, tables
from cogfit_jobs.formats import from_parquet, write_parquet
from tests.stack import EXAMPLE

KEY, WAIT = {"Idempotency-Key": "once"}, {"Prefer": "wait=60"}
SIMULATE = {"task": "simulate", "model": {"name": "lnr"}, "participants": 2}


def count(api, path):
    return len(api.get(path).json()["items"])


@pytest.mark.parametrize(
    ("path", "body", "other", "made"),
    [
        ("/v1/jobs", {"json": SIMULATE}, {"json": SIMULATE | {"trials": 9}}, ("/v1/jobs", 1)),
        (
            "/v1/pipelines",
            {"json": {"steps": dict.fromkeys("ab", SIMULATE)}},
            {"json": {"steps": {"a": SIMULATE}}},
            ("/v1/jobs", 2),
        ),
        (
            "/v1/datasets",
            {"files": {"file": ("a.csv", EXAMPLE.read_bytes())}},
            {"files": {"file": ("a.csv", b"rt,correct\n1,1")}},
            ("/v1/datasets", 1),
        ),
    ],
)
def test_concurrent_retries_make_one_thing(api, server, path, body, other, made):
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda _: api.post(path, headers=KEY, **body).raise_for_status().json(), range(12)))
    assert len({tuple(job["id"] for job in reply.get("steps", {"": reply}).values()) for reply in replies}) == 1
    assert count(api, made[0]) == made[1]
    refusal = api.post(path, headers=KEY, **other)
    assert (refusal.status_code, refusal.json()["parameter"]) == (422, "Idempotency-Key")
    with server.new_project() as stranger:
        assert stranger.post(path, headers=KEY, **other).is_success


def test_a_refusal_spends_no_key_and_spacing_makes_no_new_request(api):
    assert api.post("/v1/jobs", json=SIMULATE | {"values": {"none": 1}}, headers=KEY).status_code == 422
    job = api.post("/v1/jobs", json=SIMULATE, headers=KEY).json()
    again = json.dumps(dict(reversed(SIMULATE.items())), indent=2)
    assert (
        api.post("/v1/jobs", content=again, headers=KEY | WAIT | {"Content-Type": "application/json"}).json()["id"]
        == job["id"]
    )
    for action in ("cancel", "rerun"):
        assert api.post(f"{job['links']['self']}/{action}", headers=KEY).status_code == 422


def rerun(api, job):
    response = api.post(job["links"]["self"] + "/rerun", headers=WAIT)
    assert (response.status_code, response.json()["state"]) == (202, "succeeded")
    return response.json()


def test_a_rerun_is_identical_even_for_a_task_without_units(api):
    fit = api.fit(api.dataset(), by=["session"], runs=10)
    effects = {"task": "effects", "data": {"job": fit["id"], "table": "estimates"}, "formula": "~ session"}
    for job in (fit, api.post("/v1/jobs", json=effects, headers=WAIT).json()):
        second = rerun(api, job)
        assert (job["rerun"], second["spec"]) == (None, job["spec"])
        assert second["rerun"] == {
            "of": job["id"],
            "identical": True,
            "largest_difference": 0,
            "where": None,
            "mismatches": [],
        }


def test_a_rerun_finds_the_largest_difference_and_what_is_no_number(api, server):
    job = api.fit(api.dataset())
    table = from_parquet(api.get(job["links"]["estimates"], params={"format": "parquet"}).content)
    changes = {
        "upper": pc.add(table["upper"], 0.25),
        "lower": pc.add(table["lower"], 0.1),
        "status": pa.repeat("prior", len(table)),
    }
    changed = pa.table({name: changes.get(name, table[name]) for name in table.column_names})
    with server.engine.begin() as connection:  # as if another version had made it
        connection.execute(tables.job_chunks.delete().filter_by(owner=job["id"], name="estimates"))
        row = connection.execute(tables.jobs.select().filter_by(id=job["id"])).one()
        with blobs.storing(connection, tables.job_chunks, row) as store, store.open("estimates") as sink:
            write_parquet([changed], sink)
    comparison = rerun(api, job)["rerun"]
    assert (comparison["identical"], comparison["largest_difference"]) == (False, pytest.approx(0.25))
    assert (comparison["where"], comparison["mismatches"]) == ("estimates.upper", ["estimates.status"])


def test_a_cancelled_job_can_be_rerun_but_a_running_one_cannot(api, server):
    with server.holding_jobs():
        job = api.submit(api.dataset()).json()
        assert api.post(job["links"]["self"] + "/rerun").status_code == 409
        api.post(job["links"]["self"] + "/cancel").raise_for_status()
    assert rerun(api, job)["rerun"]["identical"] is None
