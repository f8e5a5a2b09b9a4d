"""The API on the port of a `cogfit serve`, as the supervisor holds it."""

import select
import signal
import socket
import sys

from cogfit.errors import CogfitError
from cogfit_server import listeners, messages
from cogfit_server.home import Home
from cogfit_server.process import Process


class PublicApi:
    """The supervisor keeps the port open, so that requests wait while the API's process is replaced."""

    def __init__(self, command: socket.socket, host: str, port: int, environment: dict[str, str]) -> None:
        self.command: socket.socket | None = command
        """The connection of the command that asked for it, or None if that command was killed."""
        self.is_wanted, self.is_up = True, False
        self._listener = listeners.listen(host, port)
        self._reports, self._reporter = socket.socketpair()
        shared = [self._listener.fileno(), self._reporter.fileno()]
        part = [sys.executable, "-m", "cogfit_server.parts", "public-api", *map(str, shared)]
        self.process = Process("The public API", part, signal.SIGTERM, env=environment, pass_fds=shared)
        self.process.start()

    def tend(self, home: Home) -> None:
        """Tells the command once the API is up, and from then on restarts it. Raises if its first start fails."""
        has_died = self.process.died
        if select.select([self._reports], [], [], 0)[0]:
            messages.receive(self._reports)
            if self.command and not self.is_up:
                messages.send(self.command, {"url": listeners.url_of(self._listener)})
            self.is_up = True
        if has_died and not self.is_up:
            raise CogfitError(f"The API could not start. {home.end_of_log()}")
        self.process.revive()

    def close(self) -> None:
        self.process.ask_to_stop()
        self.process.wait()
        for held in (self._listener, self._reports, self._reporter):
            held.close()
