"""A wrong request is refused at once, with its cause."""

import socket

import httpx
import pytest

from tests.stack import EXAMPLE


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()


def model(**parameters):
    return {"model": {"name": "actr_lba", "parameters": parameters}}


ML = {"method": {"name": "ml"}}
AT = "/model/parameters"


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"task": "fitt"}, "/task", "'fit'"),
        ({"colums": {}}, "/colums", "Did you mean 'columns'"),
        ({"select": {"min/trials": 5}}, "/select/min~1trials", "Did you mean 'min_trials'"),
        ({"model": {}}, "/model/name", "required"),
        ({"model": "actr_lba"}, "/model", "JSON object"),
        ({"model": {"name": "actr"}}, "/model/name", "actr_lba"),
        ({"method": {"name": "mle"}}, "/method/name", "Did you mean 'ml'?"),
        ({"method": {"starts": 10**6}}, "/method/starts", "1000"),
        ({"seed": 2**53}, "/seed", "less than"),
        ({"by": "session"}, "/by", "list"),
        ({"by": ["session", "sesion"]}, "/by/1", "Did you mean 'session'"),
        ({"units": {"rt": "sec"}}, "/units/rt", "'s' or 'ms'"),
        ({"select": {"rt": [3, 0.3]}}, "/select/rt", "lower end first"),
        ({"select": {"rt": [0.3]}}, "/select/rt", "too short"),
        ({"select": {"rt": [0, float("inf")]}}, "/select/rt/1", "finite"),
        ({"columns": {"study": {"column": "trial"}}}, "/columns/study/values", "required"),
        ({"labels": {"a": "\0"}}, "/labels/a", "NUL"),
        ({"labels": {"a": "\ud800"}}, "/labels/a", ""),
        (model(tau={"fixed": 1}), f"{AT}/tau", "'t_er'"),
        (model(A={"fixed": 1}), f"{AT}/A", "derived"),
        (model(F={"fixed": float("nan")}), f"{AT}/F/fixed", "finite"),
        (model(F={"fixed": True}), f"{AT}/F/fixed", "number"),
        (model(F={"fixed": -1}), f"{AT}/F/fixed", "from 0.001 to 1000"),
        (model(F={"fixed": 1, "free": True}), f"{AT}/F", "cannot also be free"),
        (model(t_er={"free": False}), f"{AT}/t_er", "Give the value"),
        (model(start_range={"bounds": [0, 2]}), f"{AT}/start_range/bounds", "from 0 to 1"),
        (model(t_er={"prior": {"normal": [1, 0]}}), f"{AT}/t_er/prior/normal/1", "greater"),
        (model(t_er={"prior": {}}), f"{AT}/t_er/prior", "exactly one"),
        (model(t_er={"prior": {"uniform": [-2, -1]}}), f"{AT}/t_er/prior", "covers -2 to -1"),
        (model(t_er={"prior": {"normal": [1, 1]}}) | ML, f"{AT}/t_er/prior", "no priors"),
        (model(**{name: {"prior": {"uniform": [-3, 3]}} for name in ("F", "mu_c", "mu_f")}), AT, "Anchor"),
    ],
)
def test_a_wrong_field_is_pointed_at(api, fields, pointer, words):
    refusal = problem(api.submit(api.dataset(), **fields), 422)
    assert refusal["pointer"] == pointer
    assert words in refusal["detail"]
    assert api.get("/v1/jobs").json()["items"] == []


def test_an_open_trade_off_is_refused_with_the_ways_to_anchor_it(api):
    detail = problem(api.submit(api.dataset(), **model(F={"free": True}), **ML), 422)["detail"]
    assert all(way in detail for way in ("Fix F", "Fix one activation and free F", "'map'"))


def test_a_wrong_cell_is_named_at_submit(api):
    refusal = problem(api.submit(api.dataset(b"id,rt,correct\n1,0.5,1\n\n1,slow,0\n")), 422)
    assert (refusal["row"], refusal["column"]) == (4, "rt")
    assert "'slow' is not a number" in refusal["detail"]


def test_several_faults_are_all_listed(api):
    assert problem(api.post("/v1/jobs", json={}), 422)["pointer"] == "/task"
    refusal = problem(api.post("/v1/jobs", json={"task": "fit"}), 422)
    assert {fault["pointer"] for fault in refusal["errors"]} == {"/data", "/model"}


@pytest.mark.parametrize(
    ("content", "media_type", "status"),
    [
        ('{"task": ', "application/json", 400),
        ("", "application/json", 400),
        ("[" * 100_000, "application/json", 400),
        (b'"\xff"', "application/json", 400),
        ("[]", "application/json", 422),
        ('{"\\ud800": 1}', "application/json", 422),
        ('{"labels": {"\\ud800": "a"}}', "application/json", 422),
        ('{"task": "fit"}', "application/x-www-form-urlencoded", 415),
        (" " * 2**21, "application/json", 413),
        (iter([b" " * 2**19] * 3), "application/json", 413),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str | int) else "",
)
def test_a_body_that_is_no_spec(api, content, media_type, status):
    assert problem(api.post("/v1/jobs", content=content, headers={"Content-Type": media_type}), status)["detail"]


@pytest.mark.parametrize(
    ("path", "status", "parameter"),
    [
        ("/v1/jobs/job_none", 404, None),
        ("/v1/nothing", 404, None),
        ("/v1/jobs/a%00", 400, None),
        ("/v1/jobs?limit=0", 422, "limit"),
        ("/v1/jobs?cursor=junk!", 422, "cursor"),
        ("/v1/jobs?cursor=________________", 422, "cursor"),
        ("/v1/estimates?participants=p01", 422, "participants"),
    ],
)
def test_a_wrong_url(api, path, status, parameter):
    assert problem(api.get(path), status).get("parameter") == parameter


@pytest.mark.parametrize(
    ("read", "pointer"),
    [({"encoding": "rot13"}, "/read/encoding"), ({"delimiter": "ab"}, "/read/delimiter"), ({"x": 1}, "/read/x")],
)
def test_a_wrong_read_option(api, read, pointer):
    assert problem(api.upload(EXAMPLE, **read), 422)["pointer"] == pointer


def test_an_upload_needs_its_file(api):
    assert problem(api.post("/v1/datasets", data={"read": "{}"}), 422)["pointer"] == "/file"
    assert problem(api.post("/v1/datasets", files={"data": b"rt\n1"}), 422)["pointer"] == "/data"
    assert problem(api.post("/v1/datasets", data={"file": "trials.csv"}), 422)["pointer"] == "/file"


@pytest.mark.parametrize("header", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic abc"}])
def test_every_route_under_v1_needs_a_key(server, header):
    with httpx.Client(base_url=server.url, headers=header) as anyone:
        for path, methods in anyone.get("/openapi.json").json()["paths"].items():
            for method in methods:
                response = anyone.request(method, path)
                assert response.status_code == (401 if path.startswith(("/v1", "/metrics")) else 200)


@pytest.mark.parametrize(("keyed", "size", "status"), [(False, 10**6, b"401"), (True, 10**12, b"413")])
def test_an_upload_is_refused_before_any_of_it_is_sent(server, keyed, size, status):
    url = httpx.URL(server.url)
    head = (
        f"POST /v1/datasets HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {server.key if keyed else 'no'}\r\n"
        f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {size}\r\n\r\n"
    )
    with socket.create_connection((url.host, url.port), timeout=10) as connection:
        connection.sendall(head.encode())
        assert connection.recv(12).split()[1] == status
