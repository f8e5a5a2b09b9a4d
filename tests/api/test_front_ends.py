"""Signed links, events and webhooks."""

import json
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from standardwebhooks import Webhook

from cogfit_api import links
from cogfit_db import keys
from cogfit_jobs import webhooks
from cogfit_jobs.settings import Settings
from cogfit_science.specs.errors import InputError
from tests.stack import HOOK_PORT, eventually
from tests.support.cohorts import study

SMALL = {"task": "simulate", "model": {"name": "lnr"}, "participants": 1}


def events(response):
    event = {}
    for line in response.iter_lines():
        event |= dict([line.split(": ", 1)]) if ": " in line else {}
        if not line and "data" in event:
            yield event | {"data": json.loads(event["data"])}
            event = {}


def test_a_signed_link_opens_one_path_until_it_expires_or_its_key_is_revoked(api, server, monkeypatch):
    job, other = api.fit(dataset := api.dataset()), api.fit(dataset)
    path, _, query = (link := job["links"]["figures/race"]).partition("?")
    key = api.key
    assert key not in json.dumps(job)
    with httpx.Client(base_url=server.url, timeout=100) as browser, server.engine.connect() as connection:
        assert browser.get(f"{link}&format=png").content.startswith(b"\x89PNG")
        caller, (_, expires, _) = keys.identify(connection, key), query.split(".")
        assert 12 * 3600 - 60 < int(expires) - time.time() <= 24 * 3600
        with monkeypatch.context() as earlier:
            earlier.setattr(time, "time", lambda now=time.time: now() - 25 * 3600)
            expired = links.signed(caller, path)
        wrong = [path, expired, link[:-1], link.replace(expires, str(int(expires) + 1)), f"{path}?token=.."]
        wrong += [link.replace(job["id"], other["id"]), f"{job['links']['self']}?{query}", f"/v1/jobs?{query}"]
        assert {browser.get(url).status_code for url in wrong} == {401}
        assert browser.delete(link).status_code == 401
        keys.revoke(connection, caller.key_id)
        connection.commit()
        assert browser.get(link).status_code == 401


def test_events_survive_a_reconnect_and_end_once(api, server):
    with server.holding_jobs():
        job = api.submit(api.dataset(study(160, 100, seed=1))).json()
        with httpx.stream("GET", url := server.url + job["links"]["events"]) as response:
            first = next(events(response))
    assert first["event"] == "progress"
    with httpx.stream("GET", url, headers={"Last-Event-ID": first["id"]}, timeout=60) as response:
        *middle, last = events(response)
    done = [event["data"]["progress"]["done"] for event in (first, *middle, last)]
    assert (done, {event["event"] for event in middle}) == (sorted(done), {"progress"})
    assert first["id"] not in {event["id"] for event in middle}
    assert (last["event"], last["data"]["state"], done[-1]) == ("end", "succeeded", job["progress"]["total"])
    assert httpx.get(url, headers={"Last-Event-ID": last["id"]}).status_code == 204
    assert [event["event"] for event in events(httpx.get(url))] == ["end"]


@pytest.fixture
def received():
    """A receiver that redirects the first message of each job, and takes the next."""
    messages, seen = queue.Queue(), set()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.put((self.path, self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response(204 if self.headers["webhook-id"] in seen else 307)
            seen.add(self.headers["webhook-id"])
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", HOOK_PORT), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever).start()
        yield messages
        receiver.shutdown()


def test_a_webhook_is_signed_and_retried_and_follows_no_redirect(api, server, received):
    job = api.post("/v1/jobs", json=SMALL | {"webhook": f"http://127.0.0.1:{HOOK_PORT}/hook?s=hidden"}).json()
    verifier = Webhook(api.get("/v1/webhook-secret").json()["secret"])
    for path, body, headers in (received.get(timeout=60) for _ in range(2)):
        message = verifier.verify(body, headers)
        assert (path, message["type"], message["data"]["id"]) == ("/hook?s=hidden", "job.succeeded", job["id"])
    job = eventually(lambda: (latest := api.job(job))["webhook"]["delivered"] and latest)
    assert (job["webhook"]["attempts"], received.empty()) == (2, True)
    assert "s=hidden" not in api.get(job["links"]["report"]).text
    with server.new_project() as other:
        assert other.get("/v1/webhook-secret").json() != api.get("/v1/webhook-secret").json()


def test_a_webhook_to_an_unlisted_host_is_refused(api):
    response = api.post("/v1/jobs", json=SMALL | {"webhook": f"http://localhost:{HOOK_PORT}/hook"})
    assert (response.status_code, response.json()["pointer"]) == (422, "/webhook")
    assert api.get("/v1/jobs").json()["items"] == []


def test_only_the_listed_host_and_port_are_allowed():
    settings = Settings(database_url="postgresql://", broker_url="redis://", webhook_hosts="Lab.example, b.example:443")
    for url in ("https://lab.example/a", "http://LAB.example:80", "https://u:p@b.example"):
        assert webhooks.allowed(settings, url).host in ("lab.example", "b.example")
    hosts = ("lab.example:22", "lab.example.c.example", "lab.example@c.example", "c.example#@lab.example", "b.example")
    for host in (*hosts, "[", "lab.example:x", ""):
        with pytest.raises(InputError):
            webhooks.allowed(settings, f"http://{host}/")
