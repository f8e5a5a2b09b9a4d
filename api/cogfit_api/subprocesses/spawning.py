"""Starts the API's subprocesses as new interpreters, where they are not forked."""

from collections.abc import Callable
from multiprocessing.connection import Pipe
from threading import Thread

from cogfit_api.subprocesses.forking import report_death
from cogfit_jobs.processes import Channel, Spawned


class Spawner:
    """One takes a second or two to load, so it is started ahead of the request that will want it."""

    def __init__(self, serve: Callable[[Channel], None]) -> None:
        self._serve = serve
        self._ahead: tuple[Channel, Thread] | None = None

    def prepare(self) -> tuple[Channel, Thread]:
        if not (self._ahead and self._ahead[1].is_alive()):
            ours, theirs = Pipe()
            child = Spawned("api", self._serve, theirs)
            waiter = Thread(target=lambda: report_death(theirs, child.wait()), daemon=True)
            waiter.start()
            self._ahead = ours, waiter
        return self._ahead

    def launch(self) -> Channel:
        (channel, _), self._ahead = self.prepare(), None
        return channel

    def stop(self) -> None:
        if self._ahead:
            self._ahead[0].close()
            self._ahead = None
