import pytest

from tests.stack import api_at
from tests.support.deployment import deployment, until


@pytest.fixture(scope="package")
def servers():
    """Postgres and Redis over TCP, an API, and a key."""
    with deployment(lease_seconds=2) as parts:
        parts.start("api")
        parts.key = parts.run("keys", "create", "--operator").stdout.strip()
        until(parts.answers)
        yield parts


@pytest.fixture
def parts(servers):
    """Whatever a test starts besides the usual worker is ended after it."""
    if "worker" not in servers.running:
        servers.start("worker", "--workers=2")
    until(lambda: servers.answers() and servers.count_workers() >= 2)
    yield servers
    for name in [name for name in servers.running if "-" in name]:
        servers.stop(name)


@pytest.fixture
def api(parts):
    with api_at(parts.url(), parts.key) as client:
        yield client
