"""One process of the pool. It claims units, gives them to its subprocesses, and keeps watch on those.

It has one subprocess busy at a time, unless `sharing` makes room for other projects or for small jobs.
"""

import logging
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait

from cogfit_db import leases, queue, workers
from cogfit_db.engine import UNAVAILABLE, reading
from cogfit_jobs import limits, logs, processes
from cogfit_jobs.service import Service
from cogfit_worker.identity import Identity
from cogfit_worker.periodic import every
from cogfit_worker.sharing import Shares, room_beside
from cogfit_worker.subprocesses import Subprocess

_BEATS_PER_LEASE = 5
_WATCH_SECONDS = 0.2
_MOST_IDLE = 1 if processes.FORKS else 2  # A spawned one takes seconds to replace.

_log = logging.getLogger(__name__)


class Runner:
    def __init__(self, identity: Identity, name: str) -> None:
        self.settings, self.versions, self.name = identity.settings, identity.versions, name
        self.service, self._new_subprocess = Service(self.settings, name), partial(Subprocess, identity, name)
        self._idle, self._busy, self._shares = [self._new_subprocess()], list[Subprocess](), Shares()
        if not self._idle[0].await_ready():  # The first beat says that a job would run.
            raise ChildProcessError(f"Its first subprocess did not start: {self._idle[0].kill()}.")
        every(self.settings.lease_seconds / _BEATS_PER_LEASE, self.beat)

    def beat(self) -> None:
        with self.service.engine.begin() as connection:
            workers.beat(connection, self.name, queue.code_of(self.versions), self.settings.lease)
            for lease in [subprocess.lease for subprocess in self._busy]:
                leases.renew(connection, lease, self.settings.lease)

    def drain(self) -> None:
        """Runs units until none is waiting, which spares each a round trip through the broker."""
        watched = time.monotonic()
        self._shares.charge([])
        while self._claim() or self._busy:
            for subprocess in self._busy:
                subprocess.pause(self._shares.must_yield(subprocess, self._busy))
            ready = wait([subprocess.pipe for subprocess in self._busy], _WATCH_SECONDS)
            self._shares.charge(self._busy)
            for subprocess in [subprocess for subprocess in self._busy if subprocess.pipe in ready]:
                self._collect(subprocess)
            if time.monotonic() > watched + _WATCH_SECONDS:
                watched = time.monotonic()
                for subprocess in list(self._busy):
                    self._watch(subprocess)
        self._retire("")
        self._idle = self._idle or [self._new_subprocess()]  # It loads before the next job comes.

    def _claim(self) -> bool:
        if not (beside := room_beside(self._busy)):
            return False
        try:
            with reading(self.service.engine) as connection:  # One statement is a transaction by itself.
                lease = leases.claim(connection, self.name, self.versions, self.settings.lease, beside)
        except UNAVAILABLE:
            return False  # the sweeper wakes the workers once it is back
        if lease:
            self._retire(lease.job_id)
            self._busy.append(self._idle.pop() if self._idle else self._new_subprocess())
            self._busy[-1].start(lease)
        return bool(lease)

    def _retire(self, next_job: str) -> None:
        """Ends the idle subprocesses that are dead, spare or bloated, which is the sure way to give memory back."""
        for subprocess in list(self._idle):
            is_bloated = subprocess.last_job != next_job and subprocess.is_bloated
            if is_bloated or subprocess.has_died or len(self._idle) > _MOST_IDLE:
                self._idle.remove(subprocess)
                subprocess.kill()

    def _collect(self, subprocess: Subprocess) -> None:
        if not subprocess.is_ready and subprocess.await_ready():
            return
        lease = subprocess.lease
        self._busy.remove(subprocess)
        subprocess.pause(False)  # It may have been paused just as it finished.
        try:
            cause = subprocess.pipe.recv()
            self._idle.append(subprocess)
        except EOFError, OSError:
            cause = subprocess.kill()
        if cause:
            with logs.bound(job_id=lease.job_id, unit=lease.unit_id):
                _log.warning("Attempt %d came to nothing: %s", lease.attempt, cause)
            detail = f"Part of this job was started {lease.attempt} times. The last time, {cause}."
            error = queue.failure("The computation could not finish", detail)
            with suppress(*UNAVAILABLE), self.service.engine.begin() as connection:  # else the lease runs out
                leases.retry(connection, lease, self.settings.max_attempts, error)

    def _watch(self, subprocess: Subprocess) -> None:
        lease, is_void = subprocess.lease, False
        excess = limits.excess(self.settings, subprocess.seconds, subprocess.memory)
        with suppress(*UNAVAILABLE), reading(self.service.engine) as connection:
            is_void = leases.is_void(connection, lease)
        if excess or is_void:
            self._busy.remove(subprocess)
            subprocess.kill()
        if excess:
            with logs.bound(job_id=lease.job_id, unit=lease.unit_id):
                _log.warning("The unit %s", excess)
            with suppress(*UNAVAILABLE), self.service.engine.begin() as connection:
                queue.fail(connection, lease, queue.failure("A limit was passed", f"Part of this job {excess}."))
