"""Starts and inspects real cogfit processes."""

import json
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from cogfit_db import keys
from cogfit_db.engine import connect
from cogfit_server import servers
from tests.support.deployment import configured, free_port, inherited, is_alive, until

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/retrieval.csv"
COGFIT = str(Path(sys.executable).with_name("cogfit"))


HOOK_PORT, PAGE_PORT = free_port(), free_port()
"""Where tests serve a webhook and a page, which the service is set to allow."""


@contextmanager
def temporary_home():
    # Not pytest's tmp_path: under root, the servers' account could not enter that.
    parent = Path(tempfile.mkdtemp(prefix="cogfit test ", dir="/tmp"))
    parent.chmod(0o711)
    try:
        yield parent / "a lab's home, with spaces"
    finally:
        shutil.rmtree(parent)


def environment(home, **settings):
    return configured(inherited(), {"home": home} | settings)


def start(home, *arguments, prefix=(), **settings):
    """`prefix` is a command that runs cogfit, such as one from `in_namespaces`."""
    command = [*prefix, COGFIT, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=environment(home, **settings), start_new_session=True, **pipes)


def cogfit(home, *arguments, **settings):
    with start(home, *arguments, **settings) as process:
        out, err = process.communicate(timeout=300)
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def read_until(process, pattern):
    seen = ""
    for line in process.stderr:
        seen += line
        if match := re.search(pattern, line):
            return match
    raise AssertionError(f"The command ended without printing {pattern!r}:\n{seen}")


def slow_but(cases, *quick):
    """Marks a test's cases as slow, except those that stay in the default suite."""
    return [pytest.param(case, marks=() if case in quick else pytest.mark.slow) for case in cases]


def eventually(condition, seconds=60):
    return until(condition, seconds)


def alive(processes):
    return list(filter(is_alive, processes))


def descendants(process, mentioning=""):
    """Those of a process that a test started, so that no test can touch another's."""
    matching = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            matching += [child] * (mentioning in " ".join(child.cmdline()))
    return matching


def in_namespaces(setup, *others):
    """The prefix of a command that sees mounts of its own, which a shell script first arranges."""
    unshare = ["unshare", "--mount", *others]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("needs to make namespaces")
    return [*unshare, "sh", "-ec", f'{setup}\nexec "$@"', "sh"]


def send(number, target, started):
    """Signals a process, once it is certain that it descends from one that the test started."""
    assert target.pid == started.pid or started.pid in [parent.pid for parent in target.parents()]
    target.send_signal(number)


def accepted(response):
    assert response.status_code == 202, response.text
    return response.json()


class Api(httpx.Client):
    @property
    def key(self):
        return self.headers["Authorization"].removeprefix("Bearer ")

    def upload(self, content, name="trials.csv", **read):
        content = content.read_bytes() if isinstance(content, Path) else content
        return self.post("/v1/datasets", files={"file": (name, content)}, data={"read": json.dumps(read)})

    def dataset(self, content=EXAMPLE):
        return self.upload(content).raise_for_status().json()["id"]

    def submit(self, data, wait=0, **fields):
        return self.post_job({"task": "fit", "data": data, "model": {"name": "actr_lba"}, **fields}, wait)

    def post_job(self, spec, wait=0):
        headers = {"Prefer": f"wait={wait}", "Content-Type": "application/json"}
        return self.post("/v1/jobs", content=json.dumps(spec), headers=headers)

    def job(self, job, wait=0):
        return self.get(job["links"]["self"], headers={"Prefer": f"wait={wait}"}).raise_for_status().json()

    def ended(self, job):
        """Waits for as long as the job takes, so that a busy machine fails no test."""
        while not job["finished_at"]:
            job = self.job(job, wait=60)
        return job

    def succeeded(self, job):
        job = self.ended(job)
        assert job["state"] == "succeeded", job
        return job

    def run(self, **spec):
        return self.succeeded(accepted(self.post_job(spec)))

    def fit(self, data, **fields):
        return self.succeeded(accepted(self.submit(data, **fields)))

    def pipeline(self, steps):
        """Returns each step's job once it has ended."""
        jobs = accepted(self.post("/v1/pipelines", json={"steps": steps}))["steps"]
        return {name: self.ended(job) for name, job in jobs.items()}

    def pages(self, path, **query):
        while True:
            page = self.get(path, params=query).raise_for_status().json()
            yield page["items"]
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]

    def rows(self, job, table):
        return [row for page in self.pages(job["links"][table]) for row in page]


@contextmanager
def lone_api(home, **settings):
    """Runs `cogfit api` with no other part, and gives its URL."""
    with start(home, "api", "--port", 0, log_level="error", **settings) as process:
        try:
            yield read_until(process, r"Serving on (\S+)")[1]
        finally:
            process.terminate()


def api_at(url, key):
    return Api(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=150)


class Server:
    def __init__(self, home, workers=2, port=0, **settings):
        self.home = home
        self.process = start(home, "serve", "--port", port, "--workers", workers, **settings)
        self.console_link = read_until(self.process, r"\S+/#/enter/\S+")[0]
        self.url = read_until(self.process, r"Serving on (\S+)")[1]
        self.key = (home / "api-key").read_text().strip()
        self.sockets = (home / "sockets").readlink() / "servers"
        self.engine = connect(self.database_url())

    @property
    def broker_url(self):
        return servers.broker_url(self.sockets)

    def database_url(self, database="postgres"):
        return f"postgresql://cogfit@/{database}?host={self.sockets}&port=5432"

    def api(self):
        return api_at(self.url, self.key)

    def new_project(self):
        key = keys.new_key()
        with self.engine.begin() as connection:
            keys.register(connection, key, secrets.token_hex(4), "tests")
        return api_at(self.url, key)

    @contextmanager
    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
            try:
                yield self.database_url(name)
            finally:
                connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")

    @contextmanager
    def holding_jobs(self):
        """Freezes the idle workers, so that even a small job stays queued."""
        processes = descendants(self.process, "parts worker")
        processes = {each for process in processes for each in (process, *process.children(recursive=True))}

        def send_all(number):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    send(number, process, self.process)

        try:
            send_all(signal.SIGSTOP)
            yield
        finally:
            send_all(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.engine.dispose()
        self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=60)
