"""Starts a worker."""

import gc
import os
import socket
import warnings
from collections.abc import Callable

from cogfit_jobs import machine


def host() -> str:
    return socket.gethostname()[:40]  # a worker names its connections, and Postgres keeps 63 characters


def run(processes: int, on_loaded: Callable[[], object]) -> None:
    """Nothing connects to the database or the broker until `on_loaded` has returned."""
    machine.use_one_thread()
    os.environ["C_FORCE_ROOT"] = "1"  # Celery's objection to root concerns pickle, which is never accepted
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    gc.disable()
    from cogfit_worker.app import app
    from cogfit_worker.computing import warm_up

    warm_up()  # Spawned subprocesses gain too: the default fit is compiled here once, and they find it in the cache.
    on_loaded()
    quiet = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--concurrency={processes}", "--loglevel=WARNING", *quiet])
