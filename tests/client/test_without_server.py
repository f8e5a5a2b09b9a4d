"""The client where none of the service's packages is installed."""

import os
import subprocess
import sys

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


def test_what_needs_the_server_says_what_to_install():
    fit, usage = alone("fit", EXAMPLE), " ".join(alone("--help").stdout.split())
    assert fit.returncode == 2
    for text in (fit.stderr, usage):
        assert "cogfit_server, which is not installed. Install cogfit's whole wheel" in text
