"""For a container's health check: exits with 0 if a worker on this host has a heartbeat."""

import sys

from cogfit_db import workers
from cogfit_db.engine import connect
from cogfit_jobs.settings import DatabaseSettings
from cogfit_worker.main import host

if __name__ == "__main__":
    with connect(DatabaseSettings().database_url).connect() as connection:
        sys.exit(not workers.count_alive(connection, f"{host()}-"))
