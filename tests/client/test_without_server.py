"""The client where none of the service's packages is installed."""

import os
import subprocess
import sys

import pytest

from tests.stack import EXAMPLE, environment

ALONE = """
import sys
sys.modules |= dict.fromkeys(f"cogfit_{name}" for name in ("api", "db", "jobs", "science", "server", "worker"))
from cogfit.cli import main
main()
"""


def alone(*arguments, **settings):
    command = [sys.executable, "-c", ALONE, *map(str, arguments)]
    return subprocess.run(command, env=environment(os.devnull, **settings), capture_output=True, text=True)


def test_it_fits_at_a_url(server):
    done = alone("fit", EXAMPLE, url=server.url, api_key=server.key)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith('"participant"')


@pytest.mark.parametrize("arguments", [("fit", EXAMPLE), ("serve", "--port", 0), ("keys", "list"), ("stop", "--help")])
def test_what_needs_the_server_says_what_to_install(arguments):
    done = alone(*arguments)
    assert done.returncode == 2
    assert "`pip uninstall cogfit-client`, and then `pip install .` in a clone" in done.stderr


def test_the_help_says_what_to_install():
    assert "such as serve, need the whole of cogfit" in " ".join(alone("--help").stdout.split())
