"""Starts a worker."""

import gc
import os
import socket
import warnings


def host() -> str:
    return socket.gethostname()[:40]  # a worker names its connections, and Postgres keeps 63 characters


def run(processes: int) -> None:
    # Before NumPy loads. Each process has a core to itself, so more threads would only compete.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["C_FORCE_ROOT"] = "1"  # Celery's objection to root concerns pickle, which is never accepted
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    gc.disable()
    from cogfit_science.tasks.fit.task import warm_up
    from cogfit_worker.app import app

    warm_up()
    gc.freeze()  # collections then pass over all that is loaded, and the forks go on sharing its pages
    gc.enable()
    quiet = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--concurrency={processes}", "--loglevel=WARNING", *quiet])
