"""The Celery application. The main process sweeps; the pool's processes, which are forked from it, run units."""

import logging
import os
import secrets
import shutil
import signal
from contextlib import suppress
from functools import cache, partial
from typing import Any

import billiard
from billiard.util import get_temp_dir
from celery import signals

from cogfit_db import leases, workers
from cogfit_db.engine import UNAVAILABLE
from cogfit_jobs import logs, webhooks
from cogfit_jobs.broker import WAKE, celery_app
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_jobs.sweeper import sweep
from cogfit_worker.main import host
from cogfit_worker.periodic import every
from cogfit_worker.runner import Runner

_SWEEP_SECONDS = 1
_LONGEST_STOP = 8

service = Service(Settings())
app = celery_app(service.settings.broker_url)
app.set_current()
versions()  # The forks inherit this, so all agree on the code's hash even if its files are replaced.
_prefix = f"{host()}-{secrets.token_hex(4)}/"


@cache
def _runner() -> Runner:
    return Runner(service.settings, f"{_prefix}{os.getpid()}")


def wake() -> None:
    _runner().drain()


def _configure_logs(**_: Any) -> None:
    logs.configure(service.settings.log_level)


def _start_process(**_: Any) -> None:
    try:
        _runner().service.broker.wake(1)  # work may have been waiting for a worker
    except Exception:  # Celery would carry on, as a worker that never works
        logging.getLogger(__name__).exception("A process of the pool could not start")
        os._exit(1)


def _start_sweeping(**_: Any) -> None:
    signal.signal(signal.SIGTERM, lambda *_: _stop())  # Celery's own handler prints a line that is not JSON
    every(_SWEEP_SECONDS, partial(sweep, service))
    every(_SWEEP_SECONDS, partial(webhooks.deliver_due, service))


def _stop(**_: Any) -> None:
    """Stop at once and hand the units back. Celery would wait for the tasks, which drain the whole queue."""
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


app.task(name=WAKE)(wake)
signals.setup_logging.connect(_configure_logs)
signals.worker_process_init.connect(_start_process)
signals.worker_ready.connect(_start_sweeping)
signals.worker_shutting_down.connect(_stop)
