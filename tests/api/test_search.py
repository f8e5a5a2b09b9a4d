from datetime import UTC, datetime, timedelta

import pytest

QUICK = {"method": {"starts": 1, "intervals": False}}


@pytest.fixture(scope="module")
def project(server):
    with server.new_project() as api:
        first, second = api.dataset(), api.dataset()
        simulation = {"task": "simulate", "model": {"name": "lnr"}, "participants": 1, "labels": {"a:b": "10:30"}}
        jobs = [
            api.fit(first, labels={"study": "pilot", "site": "x"}, **QUICK),
            api.fit(second, model={"name": "lnr"}, labels={"study": "main", "site": "x"}, **QUICK),
            api.run(**simulation),
        ]
        yield api, jobs


def matching(project, **query):
    api, jobs = project
    ids = [job["id"] for job in jobs]
    return [ids.index(job["id"]) for page in api.pages("/v1/jobs", limit=1, **query) for job in page]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [2, 1, 0]),
        ({"task": "fit"}, [1, 0]),
        ({"model": "lnr"}, [2, 1]),
        ({"task": "fit", "model": "lnr", "state": "succeeded"}, [1]),
        ({"label": "study:pilot"}, [0]),
        ({"label": "study"}, [1, 0]),
        ({"label": ["site:x", "study:main"]}, [1]),
        ({"label": "a:b:10:30"}, [2]),
        ({"label": "study:"}, []),
        ({"since": "2000-01-01"}, [2, 1, 0]),
        ({"until": "2000-01-01"}, []),
    ],
)
def test_jobs_are_found_by(project, query, expected):
    assert matching(project, **query) == expected


def test_jobs_are_found_by_dataset_and_time_within_their_project(project, api):
    middle = project[1][1]
    assert matching(project, dataset=middle["spec"]["data"]) == [1]
    assert matching(project, since=middle["created_at"]) == [2, 1]
    in_utc = datetime.fromisoformat(middle["created_at"]).astimezone(UTC).replace(tzinfo=None)
    assert matching(project, since=in_utc - timedelta(1), until=in_utc) == [0]
    assert api.get("/v1/jobs", params={"dataset": middle["spec"]["data"]}).json()["items"] == []
    assert api.get("/v1/jobs", params={"since": "last week"}).json()["parameter"] == "since"
    assert api.patch(middle["links"]["self"], json={"labels": {}}).status_code == 404


def test_labels_change_even_while_a_job_waits_to_be_planned(api, server):
    steps = {"first": {"task": "simulate", "model": {"name": "lnr"}, "participants": 2, "trials": 100}}
    steps["second"] = {
        "task": "fit",
        "model": {"name": "lnr"},
        "data": {"step": "first", "table": "trials"},
        "labels": {"kept": "1", "changed": "1", "removed": "1"},
        **QUICK,
    }
    with server.holding_jobs():
        job = api.post("/v1/pipelines", json={"steps": steps}).json()["steps"]["second"]
        api.patch(
            job["links"]["self"], json={"labels": {"changed": "2", "removed": None, "new": "2"}}
        ).raise_for_status()
    job = api.succeeded(job)
    assert job["labels"] == job["spec"]["labels"] == {"kept": "1", "changed": "2", "new": "2"}
    assert [each["id"] for each in api.get("/v1/jobs?label=new:2").json()["items"]] == [job["id"]]
    assert api.get(job["links"]["provenance"]).json()["submitted_spec"] == steps["second"]
    too_many = api.patch(job["links"]["self"], json={"labels": dict.fromkeys(map(str, range(48)), "")})
    assert (too_many.status_code, too_many.json()["pointer"]) == (422, "/labels")
