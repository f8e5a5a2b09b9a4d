"""The Celery application. The main process sweeps; the pool's processes run units."""

import logging
import os
import secrets
import shutil
import signal
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import billiard
import celery.apps.worker
from billiard.util import get_temp_dir
from celery import signals

from cogfit_db import leases, workers
from cogfit_db.engine import UNAVAILABLE
from cogfit_jobs import processes, webhooks
from cogfit_jobs.broker import celery_app
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_jobs.sweeper import sweep
from cogfit_worker import pool
from cogfit_worker.identity import Identity
from cogfit_worker.main import host
from cogfit_worker.periodic import every

_SWEEP_SECONDS = 1
_LONGEST_STOP = 8

service = Service(Settings())
_prefix = f"{host()}-{secrets.token_hex(4)}/"
app = celery_app(service.settings.broker_url)
app.set_current()
app.conf.update(  # Celery hands these to each process of the pool, be it forked or spawned.
    identity=Identity(service.settings, _prefix, os.getpid(), versions()),
    include=[pool.__name__],
    worker_pool_start_method="fork" if processes.FORKS else "spawn",
    worker_proc_alive_timeout=300,  # On a busy machine, many spawned processes can be slow to load.
)
sys.warnoptions.append("ignore:semaphore_tracker")  # That helper tidies up after a spawned pool, and would say so.
# On a signal to stop, Celery would print a line that is not JSON.
celery.apps.worker.safe_say = lambda *_: None


def _start_sweeping(**_: Any) -> None:
    every(_SWEEP_SECONDS, partial(sweep, service))
    every(_SWEEP_SECONDS, partial(webhooks.deliver_due, service))


def _stop(**_: Any) -> None:
    """Stops at once and hands the units back. Celery would wait for the tasks, which drain the whole queue."""
    logging.disable()  # The pool would report these deaths as errors.
    for child in billiard.active_children():
        os.kill(child.pid, signal.SIGKILL)
        child.join()
    shutil.rmtree(get_temp_dir(), ignore_errors=True)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_LONGEST_STOP)
    with suppress(*UNAVAILABLE), service.engine.begin() as connection:  # else the leases run out
        leases.hand_back(connection, _prefix)
        workers.forget(connection, _prefix)
    os._exit(0)


signals.worker_ready.connect(_start_sweeping)
signals.worker_shutting_down.connect(_stop)
