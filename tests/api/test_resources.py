"""Datasets and jobs: keeping, listing, waiting, cancelling and deleting."""

import hashlib
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

from cogfit_api.openapi import render
from tests.stack import ROOT
from tests.support.cohorts import study

SLOW = {"method": {"starts": 1000}}


def test_an_upload_is_kept_as_it_came_and_says_how_it_was_read(api):
    content = "Titel\r\nid;rt;correct\r\nZoë;0,5;1\r\n".encode("cp1252")
    response = api.upload(content, name="<b>é.csv")
    dataset = response.json()
    assert response.status_code == 201
    assert dataset["sha256"] == hashlib.sha256(content).hexdigest()
    assert (dataset["shape"], dataset["columns"]) == ({"rows": 1, "columns": 3}, ["id", "rt", "correct"])
    assert dataset["read"] == {
        "format": "text",
        "encoding": "cp1252",
        "delimiter": ";",
        "decimal": ",",
        "header_row": 2,
    }
    assert api.get(response.headers["location"]).json() == dataset
    download = api.get(response.headers["location"] + "/content")
    assert download.content == content
    assert download.headers["content-disposition"] == "attachment; filename*=UTF-8''%3Cb%3E%C3%A9.csv"


def test_lists_page_newest_first_and_hold_still_while_more_arrives(api):
    ids = [api.dataset(b"rt,correct\n1,1") for _ in range(5)]
    seen = []
    for page in api.pages("/v1/datasets", limit=2):
        seen.append([dataset["id"] for dataset in page])
        api.dataset(b"rt,correct\n1,1")
    assert seen == [ids[:2:-1], ids[2:0:-1], ids[:1]]


def test_a_dataset_outlives_the_jobs_that_used_it(api):
    dataset = api.dataset()
    job = api.fit(dataset)
    assert api.post(job["links"]["self"] + "/cancel").status_code == 409
    assert api.get(job["links"]["self"] + "/tables/estimate").status_code == 404
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 409
    assert api.delete(job["links"]["self"]).status_code == 204
    assert api.get("/v1/estimates").json()["items"] == []
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert api.submit(dataset).json()["pointer"] == "/data"


def test_a_long_job_can_be_waited_on_overtaken_and_cancelled(api):
    response = api.submit(api.dataset(study(400, 83, seed=1)), wait=0.3, **SLOW)
    job = response.json()
    assert (response.status_code, response.headers["location"]) == (202, job["links"]["self"])
    assert response.headers["preference-applied"] == "wait=0.3"
    assert job["state"] in ("queued", "running")
    assert api.get(job["links"]["self"] + "/tables/estimates").status_code == 409
    assert api.delete(job["links"]["self"]).status_code == 409

    small = api.fit(api.dataset())
    assert [listed["id"] for listed in api.get("/v1/jobs?state=running").json()["items"]] == [job["id"]]
    assert api.post(job["links"]["self"] + "/cancel").json()["state"] == "cancelled"
    assert api.job(job, wait=100)["state"] == "cancelled"
    assert [listed["id"] for listed in api.get("/v1/jobs").json()["items"]] == [small["id"], job["id"]]


def test_a_project_sees_nothing_of_another(api, server):
    dataset = api.dataset()
    job = api.fit(dataset)
    with server.new_project() as other:
        for path in (*job["links"].values(), f"/v1/datasets/{dataset}", f"/v1/datasets/{dataset}/content"):
            assert other.get(path).status_code == 404
        for path in ("/v1/jobs", "/v1/datasets", "/v1/estimates", f"/v1/estimates?job={job['id']}"):
            assert other.get(path).json()["items"] == []
        assert other.post(job["links"]["self"] + "/cancel").status_code == 404
        assert other.delete(job["links"]["self"]).status_code == 404
        assert other.delete(f"/v1/datasets/{dataset}").status_code == 404
        assert other.submit(dataset).status_code == 422


def test_the_catalogue_gives_the_defaults_that_a_job_gets(api):
    catalogue = api.get("/v1/models").json()
    model, _, _, zero_back, *_ = catalogue["models"]
    assert zero_back["methods"] == ["map", "ml", "bayes", "rmse_powell"]
    assert [preset["name"] for preset in catalogue["presets"]] == [
        "van_der_velde_2021",
        "rice_stocco_2021",
        "slimstampen",
    ]
    resolved = api.fit(api.dataset())["spec"]["model"]["parameters"]
    assert (model["name"], model["methods"]) == ("actr_lba", ["map", "ml", "bayes"])
    assert " ".join(model["tasks"]) == "fit simulate recover importance compare contrast reliability power"
    assert "rt" in [role["name"] for role in model["roles"]]
    for parameter in model["parameters"]:
        free = {"free": True, "bounds": parameter["bounds"], "prior": parameter["prior"]}
        assert resolved[parameter["name"]] == ({"fixed": parameter["fixed"]} if parameter["fixed"] else free)


def test_the_committed_schema_is_current_and_whole():
    committed = (ROOT / "openapi/openapi.json").read_text()
    assert committed.strip() == render(), "Run: python -m cogfit_api.openapi > openapi/openapi.json"
    named = set(re.findall(r"#/components/schemas/([^\"]+)", committed))
    assert named <= set(json.loads(committed)["components"]["schemas"])


def test_uploads_that_are_held_up_leave_other_requests_their_turn(server, api):
    with ThreadPoolExecutor(45) as pool:
        with server.engine.begin() as connection:
            connection.exec_driver_sql("LOCK dataset_chunks IN EXCLUSIVE MODE")
            uploads = [pool.submit(api.upload, b"id,rt,correct\n1,0.5,1\n") for _ in range(45)]
            time.sleep(1)
            assert api.get("/v1/jobs", timeout=10).status_code == 200
            assert not any(upload.done() for upload in uploads)
        assert {upload.result().status_code for upload in uploads} == {201}
