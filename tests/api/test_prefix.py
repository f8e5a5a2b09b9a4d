"""The API behind a real proxy, which gives it a path."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from cogfit import Client
from tests.stack import EXAMPLE, api_at, lone_api

PREFIX = "/lab/cogfit"


@contextmanager
def proxy(url, strips, headers):
    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.removeprefix(PREFIX) if strips else self.path
            reply = upstream.request(self.command, path, content=body, headers=dict(self.headers) | headers)
            self.send_response(reply.status_code)
            for name in reply.headers.keys() & {"content-type", "location"}:
                self.send_header(name, reply.headers[name])
            self.end_headers()
            return self.wfile.write(reply.content)

        def log_message(self, *_):
            pass

        do_GET = do_POST = forward

    with httpx.Client(base_url=url, timeout=100) as upstream, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{front.server_port}"
        finally:
            front.shutdown()


@pytest.fixture(scope="module")
def prefixed(server):
    urls = {"database_url": server.database_url(), "broker_url": server.broker_url}
    with lone_api(server.home, path_prefix=f"{PREFIX}/", **urls) as url:
        yield url


@pytest.mark.parametrize(("by_header", "strips"), [(False, True), (False, False), (True, True)])
def test_everything_works_under_a_prefix(server, prefixed, api, by_header, strips):
    key = api.key
    headers = {"X-Forwarded-Prefix": PREFIX} if by_header else {}
    with proxy(server.url if by_header else prefixed, strips, headers) as origin:
        page = httpx.get(f"{origin}{PREFIX}/docs").raise_for_status().text
        paths = re.findall(r"""(?:src=|href=|url: )["'](/[^"']*)""", page)
        assert len(paths) >= 3
        assert {httpx.get(origin + path).status_code for path in paths} == {200}
        assert httpx.get(f"{origin}{PREFIX}/openapi.json").json()["servers"] == [{"url": PREFIX}]

        with api_at(origin + PREFIX, key) as behind, Client(origin + PREFIX, key) as client:
            assert behind.get(origin + behind.upload(EXAMPLE).headers["location"]).status_code == 200
            job = client.fit(EXAMPLE, method={"starts": 1, "intervals": False}, progress=False)
            assert len(job.table())
        assert "event: end" in httpx.get(origin + PREFIX + job.json["links"]["events"]).text
        assert httpx.get(f"{origin}{PREFIX}/v1/jobs").status_code == 401


def test_a_prefix_that_is_no_plain_path_is_ignored(api):
    assert "elsewhere" not in api.get("/docs", headers={"X-Forwarded-Prefix": "//elsewhere"}).text
    assert "servers" not in api.get("/openapi.json").json()
