"""What happens inside a subprocess: it runs the units that it is sent."""

import gc
import logging
import os
import signal
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from cogfit_jobs import limits, logs
from cogfit_jobs.processes import Channel
from cogfit_jobs.service import Service
from cogfit_worker.identity import Identity

_log = logging.getLogger(__name__)


class Tally(NamedTuple):
    """A count that another process can see. It is the number of bytes in a pipe, whose ends these are."""

    reading: int
    writing: int

    def add(self) -> None:
        os.write(self.writing, b".")

    def subtract(self, most: int = 1) -> None:
        with suppress(BlockingIOError):
            os.read(self.reading, most)


@cache
def warm_up() -> None:
    """Loads the science and the default fit. A fork finds that done."""
    import cogfit_jobs.units  # noqa: F401
    from cogfit_science.tasks.fit import task

    task.warm_up()
    gc.freeze()  # collections then pass over all that is loaded, and the forks go on sharing its pages
    gc.enable()


def serve(identity: Identity, name: str, connections: Tally, pipe: Channel) -> None:
    """Says when it is ready, and then answers each lease. `connections` counts those to the database in use."""
    limits.become_expendable()
    logs.configure(identity.settings.log_level)
    from cogfit_jobs.provenance import versions
    from cogfit_jobs.units import run_unit

    if versions() != identity.versions:
        _log.warning("cogfit or a library has been replaced since this worker started, so the worker is stopping")
        os.kill(identity.main_pid, signal.SIGTERM)
        signal.pause()
    warm_up()
    service = Service(identity.settings, name)  # the parent's connections are not for sharing
    sa.event.listen(service.engine, "checkout", lambda *_: connections.add())
    sa.event.listen(service.engine, "checkin", lambda *_: connections.subtract())
    with suppress(EOFError, BrokenPipeError):
        pipe.send(None)
        while True:
            lease = pipe.recv()
            connections.subtract(most=1 << 12)
            pipe.send(run_unit(service, lease))
