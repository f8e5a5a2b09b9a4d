"""A process that runs units, as its parent holds it.

Compiled code cannot be interrupted. But a subprocess can be paused or killed. A fork replaces it within milliseconds,
and a spawned one within seconds.
"""

import math
import os
import signal
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Pipe, wait

import psutil

from cogfit_db.queue import Lease
from cogfit_jobs import limits
from cogfit_jobs.processes import FORKS, Forked, Spawned
from cogfit_worker.computing import Tally, serve
from cogfit_worker.identity import Identity

_LONGEST_START = 60
"""Only what its start takes beyond so many seconds counts as its unit's time."""


class Subprocess:
    lease: Lease
    """This is the lease of its present unit, or of its last."""

    def __init__(self, identity: Identity, name: str) -> None:
        (self.pipe, theirs), self._connections = Pipe(), Tally(*os.pipe())
        os.set_blocking(self._connections.reading, False)
        life = partial(serve, identity, name, self._connections)

        def life_of_fork() -> None:
            self.pipe.close()
            life(theirs)

        with theirs:
            self._child = Forked(life_of_fork) if FORKS else Spawned("worker", life, theirs, self._connections)
        self._process = psutil.Process(self._child.pid)
        self.last_job, self.is_paused, self._started, self._paused_at = "", False, 0.0, 0.0
        self.is_ready, self._usual_memory = False, math.inf
        self._unsent: Lease | None = None

    def await_ready(self) -> bool:
        """Waits until it has loaded, and sends it any unit that it was given meanwhile. Returns False if it died."""
        try:
            self.pipe.recv()
        except EOFError, OSError:
            return False
        self.is_ready, self._usual_memory = True, self.memory + limits.SPARE_MEMORY
        self._send()
        return True

    def start(self, lease: Lease) -> None:
        self.lease, self.last_job, self._unsent = lease._replace(input=None), lease.job_id, lease
        self._started = time.monotonic() + _LONGEST_START
        if self.is_ready:
            self._send()

    def _send(self) -> None:
        lease, self._unsent, self._started = self._unsent, None, time.monotonic()
        if lease:
            with suppress(OSError):  # it has died, which reading will show
                self.pipe.send(lease)

    def pause(self, is_wanted: bool) -> None:
        """Pauses or resumes it. It is never left paused while it uses the database, where others may wait for it."""
        if (is_wanted and not wait([self._connections.reading], 0)) == self.is_paused:
            return
        self.is_paused = not self.is_paused
        os.kill(self._child.pid, signal.SIGSTOP if self.is_paused else signal.SIGCONT)
        if self.is_paused:
            self._paused_at = time.monotonic()
        else:
            self._started += time.monotonic() - self._paused_at

    @property
    def seconds(self) -> float:
        return (self._paused_at if self.is_paused else time.monotonic()) - self._started

    @property
    def memory(self) -> int:
        return limits.memory_of(self._process) or 0

    @property
    def is_bloated(self) -> bool:
        return self.memory > self._usual_memory

    @property
    def has_died(self) -> bool:
        return bool(self._process.status() == psutil.STATUS_ZOMBIE)

    def kill(self) -> str:
        """Kills the subprocess and returns how it ended, which matters if it had died already."""
        os.kill(self._child.pid, signal.SIGKILL)
        exit_code = self._child.wait()
        self.pipe.close()
        for end in self._connections:
            os.close(end)
        return limits.cause_of_death(exit_code)
