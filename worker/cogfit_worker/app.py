"""The Celery application. The main process sweeps; the pool's processes run units."""

import logging
import os
import signal
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import billiard
from celery import signals

from cogfit_db import leases, workers
from cogfit_db.engine import UNAVAILABLE
from cogfit_jobs import logs, webhooks
from cogfit_jobs.broker import WAKE, celery_app
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_jobs.sweeper import sweep
from cogfit_worker.periodic import every

if TYPE_CHECKING:
    from cogfit_worker.runner import Runner

_SWEEP_SECONDS = 1
_LONGEST_STOP = 8

service = Service(Settings())
app = celery_app(service.settings.broker_url)
app.conf.imports = [__name__]
_prefix = os.environ["COGFIT_WORKER_NAME"] + "/"


@cache
def _runner() -> "Runner":
    from cogfit_worker.runner import Runner  # the main process has no use for the numerics

    return Runner(service.settings, f"{_prefix}{os.getpid()}")


def wake() -> None:
    _runner().drain()


def _configure_logs(**_: Any) -> None:
    logs.configure(service.settings.log_level)


def _start_process(**_: Any) -> None:
    _configure_logs()
    try:
        _runner()
    except Exception:  # Celery would carry on, as a worker that never works
        logging.getLogger(__name__).exception("The worker could not start")
        os.kill(int(os.environ["COGFIT_WORKER_PID"]), signal.SIGKILL)
        os._exit(1)
    service.broker.wake(1)  # work may have been waiting for a worker


def _start_sweeping(**_: Any) -> None:
    signal.signal(signal.SIGTERM, lambda *_: _stop())  # Celery's own handler prints a line that is not JSON
    every(_SWEEP_SECONDS, partial(sweep, service))
    every(_SWEEP_SECONDS, partial(webhooks.deliver_due, service))


def _stop(**_: Any) -> None:
    """Stop at once and hand the units back. Celery would wait for the tasks, which drain the whole queue."""
    for child in billiard.active_children():
        os.kill(child.pid, signal.SIGKILL)
        child.join()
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
