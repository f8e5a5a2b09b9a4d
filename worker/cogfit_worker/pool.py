"""What Celery calls in a process of the pool. A spawned one loads only this, and none of the science."""

import logging
import os
from functools import cache
from typing import Any

from billiard.util import get_logger
from celery import current_app, shared_task, signals

from cogfit_jobs import logs, processes
from cogfit_jobs.broker import WAKE
from cogfit_jobs.settings import Settings
from cogfit_worker.identity import Identity
from cogfit_worker.periodic import every
from cogfit_worker.runner import Runner

_WATCH_SECONDS = 0.2


def _identity() -> Identity:
    identity: Identity = current_app.conf.identity
    return identity


@cache
def _runner() -> Runner:
    return Runner(_identity(), f"{_identity().prefix}{os.getpid()}")


def wake() -> None:
    _runner().drain()


def _configure_logs(**_: Any) -> None:
    logs.configure(Settings().log_level)  # A spawned process has no current app yet.
    get_logger().propagate = True  # The pool would otherwise report a dead process in a line that is not JSON.


def _end_if_orphaned() -> None:
    if os.getppid() != _identity().main_pid:
        os._exit(1)


def _start_process(**_: Any) -> None:
    try:
        if not processes.FORKS:  # Celery sees to this only on Linux.
            every(_WATCH_SECONDS, _end_if_orphaned)
        _runner().service.broker.wake(1)  # work may have been waiting for a worker
    except Exception:  # Celery would carry on, as a worker that never works
        logging.getLogger(__name__).exception("A process of the pool could not start")
        os._exit(1)


shared_task(name=WAKE)(wake)
signals.setup_logging.connect(_configure_logs)
signals.worker_process_init.connect(_start_process)
