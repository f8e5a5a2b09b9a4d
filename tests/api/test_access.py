"""What keys may do and see, the limits, and users' text."""

import base64
import csv
import io
from xml.etree import ElementTree

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cogfit_db import keys, tables
from tests.stack import EXAMPLE, api_at, cogfit, lone_api
from tests.support.cohorts import study

MAPPING = {"actr": {"mu_c": 0, "mu_f": -1}}


def test_a_read_only_key_reads_its_project_and_changes_nothing(server):
    key = cogfit(server.home, "keys", "create", "--read-only").stdout.strip()
    with server.api() as owner, api_at(server.url, key) as reader:
        job = owner.fit(dataset := owner.dataset())
        assert {reader.get(path).status_code for path in job["links"].values()} == {200}
        assert reader.post("/v1/models/actr_lba/mapping", json=MAPPING).status_code == 200
        for path, methods in reader.get("/openapi.json").json()["paths"].items():
            for method in () if path.startswith(("/v1/models/", "/v1/sessions")) else methods.keys() - {"get"}:
                filled = path.format(job_id=job["id"], dataset_id=dataset, link_id="link_0")
                assert reader.request(method, filled).status_code == 403
    with server.engine.connect() as connection:
        assert key not in str(connection.execute(tables.api_keys.select()).all())
        assert keys.identify(connection, key).read_only


def test_no_route_tells_another_projects_things_from_none(api, server):
    job = api.fit(dataset := api.dataset())
    fake = {"job_id": "job_0", "dataset_id": "ds_0", "name": "estimates", "link_id": "link_0"}
    real = fake | {"job_id": job["id"], "dataset_id": dataset}

    def answers(other, ids):
        responses = [
            other.request(method, path.format(**ids))
            for path, methods in paths.items()
            if "{" in path
            for method in methods
        ]
        responses += [other.submit(source) for source in (ids["dataset_id"], {"job": ids["job_id"], "table": "trials"})]
        responses += [
            other.post("/v1/jobs", json={"task": "importance", "job": ids["job_id"]}),
            other.get("/v1/estimates", params={"job": ids["job_id"]}),
        ]
        return [(r.status_code, r.text.replace(ids["job_id"], "").replace(ids["dataset_id"], "")) for r in responses]

    paths = api.get("/openapi.json").json()["paths"]
    with server.new_project() as other:
        assert answers(other, real) == answers(other, fake)
        cursor = api.get("/v1/estimates?limit=1").json()["next_cursor"]
        assert other.get("/v1/estimates", params={"cursor": cursor}).status_code == 422
    assert b"\0\0\0" not in base64.urlsafe_b64decode(cursor)  # as a row's bare number would have


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_show_a_project_its_own_and_an_operator_everything(api, server):
    with server.new_project() as other, server.api() as operator:
        other.fit(other.dataset())
        api.fit(api.dataset())
        of_project, everything = metrics(api), metrics(operator)
    counts = [("cogfit_jobs", "succeeded"), ("cogfit_workers",), ("cogfit_broker_up",)]
    assert [of_project[count] for count in counts] == [1, 2, 1]
    assert not any(name.startswith(("cogfit_http", "process")) for name, *_ in of_project)
    assert everything["cogfit_jobs", "succeeded"] >= 2
    assert everything["cogfit_http_requests_total", "POST", "submit_job", "202"] >= 2


@pytest.mark.slow
def test_cors_is_off_for_an_origin_until_it_is_listed(api, server):
    asking = {
        "Origin": "https://lab.example",
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, prefer",
    }
    assert "access-control-allow-origin" not in api.options("/v1/jobs", headers=asking).headers
    assert "access-control-allow-origin" not in api.get("/v1/jobs", headers=asking).headers
    urls = {"database_url": server.database_url(), "broker_url": server.broker_url}
    origins = "https://lab.example/, http://b"
    with lone_api(server.home, cors_origins=origins, **urls) as address, httpx.Client(base_url=address) as client:
        allowed = "access-control-allow-origin"
        assert client.options("/v1/jobs", headers=asking).headers[allowed] == "https://lab.example"
        refusal = client.get("/v1/jobs", headers=asking)
        assert (refusal.status_code, refusal.headers[allowed]) == (401, "https://lab.example")
        assert allowed not in client.get("/healthz", headers={"Origin": "https://else.example"}).headers


@pytest.mark.parametrize("depth", [33, 400_000])
def test_deep_json_is_refused_but_brackets_in_text_are_not(api, depth):
    response = api.post("/v1/jobs", content="[" * depth + "]" * depth, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["detail"]) == (400, "The body is nested past the limit of 32 levels.")
    assert api.submit(api.dataset(), labels={"a": '\\"' + "[{" * 90}).status_code == 202


def test_a_job_that_asks_for_too_much_work_is_refused(api):
    spec = {"task": "recover", "model": {"name": "lba", "rates": "gamma"}, "participants": 200, "trials": 100_000}
    response = api.post("/v1/jobs", json=spec | {"method": {"starts": 1000}})
    assert response.status_code == 422
    assert "a job may ask for 168 (COGFIT_MAX_JOB_SECONDS)" in response.json()["detail"]
    assert api.get("/v1/jobs").json()["items"] == []


TEXTS = [
    "=cmd|' /C calc'!A0",
    "</text><script>alert(1)</script>",
    "x'); DROP TABLE jobs; --",
    "$\\frac{$ \x07\x1b[2J",
    "\\.",
]


def test_users_text_stays_text(api):
    _, *rows = csv.reader(io.StringIO(study(len(TEXTS), 80, seed=1).decode()))
    names, file = dict(zip(dict.fromkeys(row[0] for row in rows), TEXTS, strict=True)), io.StringIO()
    header = next(csv.reader(io.StringIO(study(1, 1, seed=1).decode())))
    csv.writer(file).writerows(
        [[*header, TEXTS[1]], *([names[row[0]], *row[1:], TEXTS[k % 2]] for k, row in enumerate(rows))]
    )
    dataset = api.upload(file.getvalue().encode(), name='../"a"\r\nSet-Cookie: b.csv').json()
    assert "set-cookie" not in api.get(f"/v1/datasets/{dataset['id']}/content").headers
    job = api.fit(dataset["id"], model={"name": "lnr", "parameters": {"t0": {"formula": f"~ `{TEXTS[1]}`"}}})
    assert [row["participant"] for row in api.rows(job, "fits")] == TEXTS
    for text in TEXTS:
        assert {
            row["participant"] for row in api.get("/v1/estimates", params={"participant": text}).json()["items"]
        } == {text}
    for table in job["tables"]:
        cells = csv.reader(io.StringIO(api.get(job["links"][table], params={"format": "csv"}).text))
        assert not any(cell.startswith("=") for row in cells for cell in row)
    report = api.get(job["links"]["report"])
    assert report.headers["content-security-policy"].startswith("sandbox")
    assert "<script" not in report.text
    assert "&lt;script&gt;alert(1)" in report.text
    for figure in job["figures"]:
        response = api.get(job["links"][f"figures/{figure}"]).raise_for_status()
        assert response.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
        assert not any(element.tag.endswith("script") for element in ElementTree.fromstring(response.content).iter())


def test_every_reply_has_an_id(api):
    assert api.get("/v1/none", headers={"X-Request-ID": "mine.1"}).headers["x-request-id"] == "mine.1"
    assert api.upload(EXAMPLE).headers["x-request-id"] != api.get("/healthz").headers["x-request-id"]
