"""Tokens that stand in for a key: sessions, sign-in codes and links for colleagues."""

import httpx

from cogfit_db import keys
from tests.stack import api_at, cogfit, eventually


def token(client, path):
    return client.post(path).raise_for_status().json()["token"]


def revoke(server, api):
    with server.engine.begin() as connection:
        keys.revoke(connection, keys.identify(connection, api.key).key_id)


def test_a_session_does_what_its_key_can_and_ends_with_it(api, server):
    with api_at(server.url, token(api, "/v1/sessions")) as session:
        assert session.dataset() == api.get("/v1/datasets").json()["items"][0]["id"]
        revoke(server, api)
        assert session.get("/v1/jobs").status_code == 401
    with api_at(server.url, cogfit(server.home, "keys", "create", "--read-only").stdout.strip()) as reader:
        assert reader.post("/v1/sessions").json()["read_only"]
        with api_at(server.url, token(reader, "/v1/sessions")) as session:
            assert (session.get("/v1/jobs").status_code, session.upload(b"a").status_code) == (200, 403)


def test_a_code_starts_one_session_and_opens_nothing_else(api, server):
    with api_at(server.url, token(api, "/v1/sign-in-codes")) as code:
        assert code.get("/v1/jobs").status_code == 401
        assert [code.post("/v1/sessions").status_code for _ in range(2)] == [200, 401]


def test_a_link_opens_one_report_until_it_expires_or_is_revoked(api, server):
    job = api.fit(api.dataset())
    links = f"{job['links']['self']}/links"
    retried = [api.post(links, json={"days": 90}, headers={"Idempotency-Key": "a"}).json() for _ in range(2)]
    assert api.get(links).json() == retried[:1] == retried[1:]
    lasting, brief = retried[0], api.post(links, json={"days": 1e-5}).json()
    with httpx.Client(base_url=server.url, headers={"Accept": "text/html"}, timeout=90) as colleague:
        assert "Provenance" in colleague.get(lasting["report"]).text
        assert colleague.get(lasting["report"].replace("/report", "/provenance")).status_code == 401
        for link in (lasting["report"], job["links"]["report"]):
            assert (
                colleague.get("/v1/jobs", headers={"Authorization": f"Bearer {link.split('=')[1]}"}).status_code == 401
            )
        eventually(lambda: colleague.get(brief["report"]).status_code == 401)
        assert api.delete(f"{links}/{lasting['id']}").status_code == 204
        assert "This link has ended" in colleague.get(lasting["report"]).text
    eventually(lambda: api.get(links).json() == [])
