"""Equal content is stored once within a project, and nothing goes until someone asks."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cogfit_db import tables
from cogfit_db.engine import reading
from tests.stack import EXAMPLE, cogfit, eventually
from tests.support.loads import many_trials

QUICK = {"method": {"starts": 1, "intervals": False}, "seed": 1}
EMPTY = {"datasets": 0, "jobs": 0, "bytes": 0, "quota": None}


def usage(api):
    return api.get("/v1/usage").raise_for_status().json()


def prune(api, days, **fields):
    return api.post("/v1/prune", json={"older_than_days": days, **fields}).raise_for_status().json()


def age(server, days, *ids):
    with server.engine.begin() as connection:
        for column in (tables.jobs.c.finished_at, tables.datasets.c.created_at):
            aged = column.table.update().where(column.table.c.id.in_(ids))
            connection.execute(aged.values({column: column - timedelta(days)}))


@pytest.mark.slow
def test_many_fits_of_one_file_add_under_twice_its_size(server, api):
    content = many_trials(4, 20_000)
    unlike = [
        {},
        {"model": {"name": "lnr"}},
        {"model": {"name": "lnr", "parameters": {"t0": {"formula": "~ condition"}}}},
    ]

    def submit(number):
        job = api.submit(api.dataset(content), **unlike[number % 3]).raise_for_status().json()
        api.post(job["links"]["self"] + "/cancel")
        return job

    with server.holding_jobs(), ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(submit, range(12)))
    assert usage(api)["bytes"] < 2 * len(content)
    for job in jobs[:-1]:
        api.delete(job["links"]["self"]).raise_for_status()
        api.delete(f"/v1/datasets/{job['spec']['data']}").raise_for_status()
    assert api.get(f"/v1/datasets/{jobs[-1]['spec']['data']}/content").content == content
    assert api.get(jobs[-1]["links"]["trials"], params={"format": "csv"}).text.count("\n") == 80_001
    assert prune(api, 0) == {"jobs": 1, "datasets": 1}
    assert usage(api) == EMPTY


def test_equal_content_may_come_and_go_at_once(api):
    content = many_trials(1, 3000)

    def churn(_):
        path = f"/v1/datasets/{api.dataset(content)}"
        assert api.get(f"{path}/content").content == content
        api.delete(path).raise_for_status()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(churn, range(60)))
    assert usage(api) == EMPTY


def test_a_deletion_that_meets_a_deadlock_is_made_again(server, api):
    dataset, chunks = api.dataset(many_trials(1, 20_000)), tables.shared_chunks
    waiting = sa.text("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
    with ThreadPoolExecutor(1) as pool, reading(server.engine) as watching:
        with server.engine.begin() as connection:
            connection.exec_driver_sql("SET LOCAL deadlock_timeout = '1min'")  # So the deletion is the one undone.
            shared = sa.select(chunks.c.id).join(tables.dataset_chunks).filter_by(owner=dataset).order_by(chunks.c.id)
            first, *_, last = connection.scalars(shared)
            locking = sa.select(chunks.c.id).with_for_update(read=True, key_share=True)
            connection.execute(locking.filter_by(id=last))
            reply = pool.submit(api.delete, f"/v1/datasets/{dataset}")
            eventually(lambda: watching.scalar(waiting))
            connection.execute(locking.filter_by(id=first))
        assert reply.result().status_code == 204
    assert usage(api) == EMPTY


def test_a_copy_needs_the_file_in_the_same_project_and_is_read_as_asked(server, api):
    content = b"a;b\nc;d\n1;2\n"
    copy = {"sha256": hashlib.sha256(content).hexdigest(), "name": "again.csv"}
    first = api.upload(content, header_row=1).json()
    with server.new_project() as other:
        assert other.post("/v1/datasets/copies", json=copy).status_code == 404
    same, reread = (api.post("/v1/datasets/copies", json=copy | {"read": {"header_row": k}}).json() for k in (1, 2))
    api.delete(f"/v1/datasets/{first['id']}").raise_for_status()
    assert (same["name"], same["columns"], reread["columns"]) == ("again.csv", ["a", "b"], ["c", "d"])
    assert {api.get(f"/v1/datasets/{each['id']}/content").content for each in (same, reread)} == {content}


def test_pruning_keeps_whatever_a_kept_job_depends_on(server, api):
    needed, spent, unused, fresh = (api.dataset() for _ in range(4))
    ancestor, lone = (api.fit(dataset, **QUICK) for dataset in (needed, spent))
    parent = api.fit({"job": ancestor["id"], "table": "trials"}, **QUICK)
    child = api.fit({"job": parent["id"], "table": "trials"}, **QUICK)
    with server.new_project() as other:
        age(server, 100, needed, spent, unused, other.dataset(), ancestor["id"], parent["id"], lone["id"])
        assert prune(api, 101) == {"jobs": 0, "datasets": 0}
        assert prune(api, 90, dry_run=True) == prune(api, 90) == {"jobs": 1, "datasets": 2}
        assert usage(other)["datasets"] == 1
    assert [job["id"] for job in api.get("/v1/jobs").json()["items"]] == [child["id"], parent["id"], ancestor["id"]]
    assert [dataset["id"] for dataset in api.get("/v1/datasets").json()["items"]] == [fresh, needed]
    age(server, 100, child["id"])
    assert prune(api, 90) == {"jobs": 3, "datasets": 1}
    assert api.get("/v1/estimates").json()["items"] == []


def test_pruning_spares_a_job_that_has_not_ended(api):
    job = api.submit(api.dataset(many_trials(1, 50_000)), method={"starts": 1000}).json()
    assert prune(api, 0) == {"jobs": 0, "datasets": 0}
    api.post(job["links"]["self"] + "/cancel").raise_for_status()


@pytest.mark.parametrize("body", [{}, {"older_than_days": -1}, {"older_than_days": "90d"}, {"older_than_days": True}])
def test_pruning_takes_only_a_plain_age(api, body):
    assert api.post("/v1/prune", json=body).json()["pointer"] == "/older_than_days"


def test_a_full_project_is_refused_until_it_makes_room(server, api):
    dataset = api.dataset()
    with server.engine.connect() as connection:
        owner = sa.select(tables.projects.c.name).join(tables.datasets).where(tables.datasets.c.id == dataset)
        project = connection.scalar(owner)
    quota = usage(api)["bytes"] + 1000
    assert cogfit(server.home, "quotas", "set", project, f"{quota}B").returncode == 0
    before, refusal = usage(api), api.upload(many_trials(1, 3000))
    assert (refusal.status_code, "quota" in refusal.json()["detail"], usage(api)) == (507, True, before)
    assert before["quota"] == quota
    job = api.fit(dataset, **QUICK)  # It was accepted within the quota, so it may end beyond it.
    assert (api.submit(dataset).status_code, api.upload(EXAMPLE).status_code) == (507, 507)
    assert api.rows(job, "estimates")
    api.delete(job["links"]["self"]).raise_for_status()
    api.fit(dataset, **QUICK)
    assert f"{project}\t1\t1\t" in cogfit(server.home, "quotas", "list").stdout
