"""A quiet copy of the API, from which its subprocesses are forked within milliseconds.

The API does not fork them itself, because each would inherit its clients' sockets and any lock that a thread held.
multiprocessing's fork server would import everything a second time.
"""

import os
import signal
import socket
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NamedTuple

from cogfit_jobs.processes import Channel, Forked


class Death(NamedTuple):
    """This is the last message on the channel of a subprocess that has ended."""

    exit_code: int


def report_death(channel: Channel, exit_code: int) -> None:
    with suppress(OSError), channel:
        channel.send(Death(exit_code))


class ForkServer:
    def __init__(self, warm_up: Callable[[], None], serve: Callable[[Channel], None]) -> None:
        self._warm_up, self._serve = warm_up, serve
        self._control: socket.socket | None = None
        self._pid = 0

    def prepare(self) -> socket.socket:
        """Is best called before there are threads. Otherwise `launch` calls it, as it does if the server has died."""
        if not self._control:
            self._control, theirs = socket.socketpair()
            with theirs:
                self._pid = Forked(lambda: self._run(theirs)).pid
        return self._control

    def stop(self) -> None:
        if self._control:
            self._control.close()
            self._control = None
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def launch(self) -> Channel:
        """Returns the channel to a new subprocess."""
        ours, theirs = Pipe()
        with theirs:
            try:
                socket.send_fds(self.prepare(), [b"."], [theirs.fileno()])
            except ConnectionError:
                self.stop()
                with suppress(ConnectionError):  # If this one has died too, reading will show it.
                    socket.send_fds(self.prepare(), [b"."], [theirs.fileno()])
        return ours

    def _run(self, control: socket.socket) -> None:
        _drop_sockets(but=control.fileno())
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends with the API, whose requests may finish first.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self._warm_up()
        channels: dict[int, Channel] = {}

        def reap(*_: object) -> None:
            while channels and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                report_death(channels.pop(ended[0]), os.waitstatus_to_exitcode(ended[1]))

        def serve(channel: Channel) -> None:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            _drop_sockets(but=channel.fileno())
            self._serve(channel)

        signal.signal(signal.SIGCHLD, reap)
        while handles := socket.recv_fds(control, 1, 1)[1]:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # until the child is known
            channel: Channel = Connection(handles[0])
            channels[Forked(partial(serve, channel)).pid] = channel
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def _drop_sockets(but: int) -> None:
    """Replaces the inherited sockets. Were they closed, the objects that own them might later close other files."""
    with Path(os.devnull).open() as nothing:
        for handle in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
            with suppress(OSError):
                if handle > 2 and handle != but and stat.S_ISSOCK(os.fstat(handle).st_mode):
                    os.dup2(nothing.fileno(), handle)
