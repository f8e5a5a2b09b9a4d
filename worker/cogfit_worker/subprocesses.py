"""A process that runs units, forked from a warm one.

Compiled code cannot be interrupted. But a subprocess can be paused or killed, and another is ready within milliseconds.
"""

import logging
import mmap
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

import psutil
import sqlalchemy as sa

from cogfit_db.queue import Lease
from cogfit_jobs import limits
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_jobs.units import run_unit

_log = logging.getLogger(__name__)


class Subprocess:
    lease: Lease
    """This is the lease of its present unit, or of its last."""

    def __init__(self, settings: Settings, name: str) -> None:
        self.pipe, theirs = Pipe()
        self._connections = mmap.mmap(-1, 1)  # It counts those that it is using here, where its parent can see.
        self._pid = os.fork()
        if not self._pid:
            try:
                self.pipe.close()
                self._serve(theirs, Service(settings, name))  # the parent's connections are not for sharing
            except Exception:
                _log.exception("A subprocess failed")
            finally:
                os._exit(1)
        theirs.close()
        self._process = psutil.Process(self._pid)
        self.last_job, self.is_paused, self._started, self._paused_at = "", False, 0.0, 0.0

    def _serve(self, pipe: Connection[str | None, Lease], service: Service) -> None:
        limits.become_expendable()
        sa.event.listen(service.engine, "checkout", lambda *_: self._count_connection(1))
        sa.event.listen(service.engine, "checkin", lambda *_: self._count_connection(-1))
        with suppress(EOFError):
            while True:
                lease, self._connections[0] = pipe.recv(), 0
                pipe.send(run_unit(service, lease))

    def _count_connection(self, change: int) -> None:
        self._connections[0] = max(self._connections[0] + change, 0)

    def start(self, lease: Lease) -> None:
        self.lease, self.last_job, self._started = lease._replace(input=None), lease.job_id, time.monotonic()
        with suppress(OSError):  # it has died, which reading will show
            self.pipe.send(lease)

    def pause(self, is_wanted: bool) -> None:
        """Pauses or resumes it. It is never left paused while it uses the database, where others may wait for it."""
        if (is_wanted and not self._connections[0]) == self.is_paused:
            return
        self.is_paused = not self.is_paused
        os.kill(self._pid, signal.SIGSTOP if self.is_paused else signal.SIGCONT)
        if self.is_paused:
            self._paused_at = time.monotonic()
        else:
            self._started += time.monotonic() - self._paused_at

    @property
    def seconds(self) -> float:
        return (self._paused_at if self.is_paused else time.monotonic()) - self._started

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
        return limits.cause_of_death(code)
