"""A process that runs units, forked from a warm one.

Compiled code cannot be interrupted. But a subprocess can be killed, and another is ready within milliseconds.
"""

import logging
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import psutil
from celery.platforms import set_pdeathsig

from cogfit_db.queue import Lease
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_jobs.units import run_unit

_log = logging.getLogger(__name__)


class Subprocess:
    def __init__(self, settings: Settings, name: str) -> None:
        self.pipe, theirs = Pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                self.pipe.close()
                _serve(theirs, Service(settings, name))  # the parent's connections are not for sharing
            except Exception:
                _log.exception("A subprocess failed")
            finally:
                os._exit(1)
        theirs.close()
        self._process = psutil.Process(self._pid)
        self.lease: Lease | None = None
        self.last_job, self._started = "", 0.0

    def start(self, lease: Lease) -> None:
        self.lease, self.last_job, self._started = lease._replace(input=None), lease.job_id, time.monotonic()
        with suppress(OSError):  # it has died, which reading will show
            self.pipe.send(lease)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def memory(self) -> int:
        return int(self._process.memory_info().rss)

    @property
    def has_died(self) -> bool:
        return bool(self._process.status() == psutil.STATUS_ZOMBIE)

    def kill(self) -> str:
        """Kills the subprocess and returns how it ended, which matters if it had died already."""
        os.kill(self._pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self.pipe.close()
        if code == -signal.SIGKILL:
            return "its process was killed, as happens when a machine runs out of memory"
        return f"its process crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"


def _serve(pipe: Connection[str | None, Lease], service: Service) -> None:
    set_pdeathsig("SIGKILL")
    with suppress(OSError):  # when memory runs out, Linux then takes a subprocess and spares the worker
        Path("/proc/self/oom_score_adj").write_text("500")
    with suppress(EOFError):
        while True:
            pipe.send(run_unit(service, pipe.recv()))
