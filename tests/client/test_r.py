"""The R package in client/r, against a real service."""

import json
import os
import re
import signal
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from cogfit import Client
from tests.client.manual import blocks
from tests.packages import run
from tests.stack import EXAMPLE, ROOT, eventually
from tests.support.deployment import free_port

pytestmark = pytest.mark.slow

PACKAGE = ROOT / "client/r"


@pytest.fixture(scope="module")
def library(r_programs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    run(r_programs / "R", "CMD", "INSTALL", f"--library={folder}", PACKAGE)
    return folder


@pytest.fixture
def variables(server, api):
    key = api.key
    return os.environ | {"COGFIT_URL": server.url, "COGFIT_API_KEY": key, "LC_ALL": "C.UTF-8"}


@pytest.fixture
def rscript(r_programs, library, variables, tmp_path):
    """Gives the arguments with which to start a script."""

    def arguments(script, *values):
        (tmp_path / "script.R").write_text(f"library(cogfit)\ngiven <- commandArgs(TRUE)\n{script}")
        command = [r_programs / "Rscript", "script.R", *values]
        return command, {"cwd": tmp_path, "env": variables | {"R_LIBS": str(library)}}

    return arguments


@pytest.fixture
def in_r(rscript):
    def output(script, *values):
        command, options = rscript(script, *values)
        return run(*command, **options).stdout

    return output


def test_r_cmd_check_is_clean_and_skips_no_test(r_programs, variables, tmp_path):
    options = {"cwd": tmp_path, "env": variables}
    run(r_programs / "R", "CMD", "build", PACKAGE, **options)
    checked = run(r_programs / "R", "CMD", "check", "--no-manual", *tmp_path.glob("*.tar.gz"), **options).stdout
    assert "Status: OK" in checked, checked
    tested = (tmp_path / "cogfit.Rcheck/tests/testthat.Rout").read_text()
    assert re.search(r"FAIL 0 \| WARN 0 \| SKIP 0 \| PASS [1-9]", tested), tested


def test_the_manuals_examples(in_r, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert "mean[" in in_r(blocks("docs/r.md", "r"))
    assert "<svg" in (tmp_path / "distributions.svg").read_text()


def test_real_data_give_the_estimates_that_python_gets(in_r, variables, shared):
    trials = shared / "data/trials/bcogsci_recall_complete.csv"
    script = """
        estimates <- cogfit_table(cogfit_fit(read.csv(given), seed = 1))
        cat(jsonlite::toJSON(estimates, digits = I(17), na = "null"))
    """
    with Client(variables["COGFIT_URL"], variables["COGFIT_API_KEY"]) as client:
        expected = client.fit(trials, seed=1).rows()
    assert len({row["participant"] for row in expected}) == 20
    assert json.loads(in_r(script, trials)) == expected


@contextmanager
def losing_replies(url):
    """A proxy that passes every request on. A POST's first reply is lost, and its second becomes a 503."""
    tries = Counter()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = upstream.request(self.command, self.path, content=body, headers=dict(self.headers))
            self.close_connection = True
            if self.command == "POST":
                tries[key := self.headers["Idempotency-Key"]] += 1
                if tries[key] < 3:
                    return self.send_error(503) if tries[key] == 2 else None
            self.send_response(reply.status_code)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.send_header("Connection", "close")
            self.end_headers()
            return self.wfile.write(reply.content)

        do_GET = do_POST = forward

    with httpx.Client(base_url=url, timeout=100) as upstream, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{front.server_port}", tries
        finally:
            front.shutdown()


def test_retries_make_one_dataset_and_one_job(in_r, server, api):
    with losing_replies(server.url) as (url, tries):
        assert in_r("cat(cogfit_fit(given[1], service = cogfit_connect(given[2]))$state)", EXAMPLE, url) == "succeeded"
    assert list(tries.values()) == [3, 3]
    usage = api.get("/v1/usage").json()
    assert (usage["datasets"], usage["jobs"]) == (1, 1)


def test_an_address_that_never_answered_is_not_retried(in_r):
    script = "tryCatch(cogfit_connect(given, patience = Inf), cogfit_error = function(error) cat(error$message))"
    assert in_r(script, url := f"http://127.0.0.1:{free_port()}").startswith(f"No answer from the service at {url}")


def test_an_interrupt_cancels_the_job(rscript, api):
    spec = 'list(task = "recover", model = list(name = "actr_lba"), participants = 5000, trials = 200)'
    command, options = rscript(f"cogfit_run({spec})")
    with subprocess.Popen(command, **options) as process:
        (job,) = eventually(lambda: api.get("/v1/jobs", params={"state": "running"}).json()["items"])
        eventually(lambda: api.job(job)["progress"]["done"] > 1)
        process.send_signal(signal.SIGINT)
    assert api.job(job)["state"] == "cancelled"
