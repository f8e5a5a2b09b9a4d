"""Starts a worker."""

import os
import secrets
import socket
import warnings


def host() -> str:
    return socket.gethostname()[:40]  # a worker names its connections, and Postgres keeps 63 characters


def run(processes: int) -> None:
    # The pool's processes inherit these. Each has a core to itself, so more threads would only compete.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["COGFIT_WORKER_NAME"] = f"{host()}-{secrets.token_hex(4)}"
    os.environ["COGFIT_WORKER_PID"] = str(os.getpid())  # an orphan's parent would be some other program
    os.environ["C_FORCE_ROOT"] = "1"  # Celery's objection to root concerns pickle, which is never accepted
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    # Stopping at once leaves the pool's semaphores to the process that exists to remove them.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:semaphore_tracker")

    from cogfit_worker.app import app

    quiet = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--concurrency={processes}", "--loglevel=WARNING", *quiet])
