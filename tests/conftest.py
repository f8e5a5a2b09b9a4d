import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings

from cogfit import cli
from cogfit_jobs import machine
from tests.stack import HOOK_PORT, PAGE_PORT, Server, environment, temporary_home

machine.use_one_thread()  # as in a worker
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

COMPILING = ("api/test_problems.py", "tasks/test_regress.py", "likelihoods/test_wiener.py")
"""These start first, since they compile what other files load. Two workers would otherwise compile the same code."""


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The other files go from the largest to the smallest, so that the workers end together."""
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (not item.path.as_posix().endswith(COMPILING), -sizes[item.path]))


def pytest_configure(config):
    config.addinivalue_line("markers", "also_spawned: CI runs it a second time, with COGFIT_START_METHOD=spawn")
    config.addinivalue_line("markers", "alone: a slow test whose timings need the machine to itself")
    # Under nohup, or in a shell's background, these are ignored, and the commands that tests signal would inherit that.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN and threading.current_thread() is threading.main_thread():
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def shared():
    """Real data and reference values, which are kept outside the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def server():
    """A real `cogfit serve`: Postgres, Redis, the API and two workers."""
    allowed = {"webhook_hosts": f"127.0.0.1:{HOOK_PORT}", "cors_origins": f"http://127.0.0.1:{PAGE_PORT}"}
    with temporary_home() as home, Server(home, **allowed) as running:
        yield running


@pytest.fixture
def api(server):
    """A client with a project of its own, so that tests cannot see each other."""
    with server.new_project() as client:
        yield client


@pytest.fixture
def home():
    with temporary_home() as folder:
        yield folder


@pytest.fixture
def command(server, monkeypatch, capfd):
    """Runs a client's command in this process, which is far quicker than starting one. The home is the server's."""

    def run(*arguments, **settings):
        capfd.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", environment(server.home, **settings))
            patch.setattr(sys, "argv", ["cogfit", *map(str, arguments)])
            with pytest.raises(SystemExit) as ending:
                cli.main()
        return subprocess.CompletedProcess(arguments, ending.value.code, *capfd.readouterr())

    return run
