import re
import subprocess
import sys

import pytest

from tests.stack import api_at, cogfit


def test_the_help_lists_every_command_and_loads_nothing_slow():
    script = "import sys; from cogfit.cli import app; app(['--help'], standalone_mode=False); print(*sys.modules)"
    *usage, modules = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    commands = [line.split()[0] for line in usage[usage.index("Commands:") + 1 :]]
    administration = ["serve", "stop", "systemd", "api", "worker", "migrate", "backup", "restore"]
    assert commands == ["fit", "run", "export", "usage", "prune", *administration, "jobs", "datasets", "keys", "quotas"]
    assert not {"httpx", "numpy", "pydantic", "sqlalchemy"} & set(modules.split())


@pytest.mark.slow
def test_keys_are_made_listed_and_revoked(server):
    key = cogfit(server.home, "keys", "create", "--project", "memory lab", "--name", "pipeline").stdout.strip()
    listing = cogfit(server.home, "keys", "list").stdout
    assert key not in listing
    with api_at(server.url, key) as api:
        assert api.get("/v1/jobs").status_code == 200
        cogfit(server.home, "keys", "revoke", re.search(r"(\S+)\tmemory lab\tpipeline\tread-write\tactive", listing)[1])
        assert api.get("/v1/jobs").status_code == 401
