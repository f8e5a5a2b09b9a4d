"""A quiet copy of the API, from which its subprocesses are forked within milliseconds.

The API does not fork them itself, because each would inherit its clients' sockets and any lock that a thread held.
multiprocessing's fork server would import everything a second time.
"""

import gc
import logging
import os
import signal
import socket
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

type Channel = Connection[Any, Any]

_log = logging.getLogger(__name__)


class Death(NamedTuple):
    """This is the last message on the channel of a subprocess that has ended."""

    exit_code: int


class ForkServer:
    def __init__(self, warm_up: Callable[[], None], serve: Callable[[Channel], None]) -> None:
        self._warm_up, self._serve = warm_up, serve
        self._control: socket.socket | None = None
        self._pid = 0

    def start(self) -> socket.socket:
        """Is best called before there are threads. Otherwise `fork` calls it, as it does if the server has died."""
        self.stop()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._pid = _fork(lambda: self._run(theirs))
        return self._control

    def stop(self) -> None:
        if self._control:
            self._control.close()
            self._control = None
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def fork(self) -> Channel:
        """Returns the channel to a new subprocess, whose first message is its pid."""
        ours, theirs = Pipe()
        with theirs:
            try:
                socket.send_fds(self._control or self.start(), [b"."], [theirs.fileno()])
            except ConnectionError:
                socket.send_fds(self.start(), [b"."], [theirs.fileno()])
        return ours

    def _run(self, control: socket.socket) -> None:
        _drop_sockets(but=control.fileno())
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends with the API, whose requests may finish first.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self._warm_up()
        gc.freeze()
        channels: dict[int, Channel] = {}

        def reap(*_: object) -> None:
            while channels and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with suppress(OSError), channels.pop(ended[0]) as channel:
                    channel.send(Death(os.waitstatus_to_exitcode(ended[1])))

        def serve(channel: Channel) -> None:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            _drop_sockets(but=channel.fileno())
            channel.send(os.getpid())
            self._serve(channel)

        signal.signal(signal.SIGCHLD, reap)
        while handles := socket.recv_fds(control, 1, 1)[1]:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # until the child is known
            channel: Channel = Connection(handles[0])
            channels[_fork(partial(serve, channel))] = channel
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def _fork(life: Callable[[], None]) -> int:
    return os.fork() or _live(life)


def _live(life: Callable[[], None]) -> NoReturn:
    try:
        life()
    except Exception:
        _log.exception("A subprocess failed")
    finally:
        os._exit(1)


def _drop_sockets(but: int) -> None:
    """Replaces the inherited sockets. Were they closed, the objects that own them might later close other files."""
    with Path(os.devnull).open() as nothing:
        for handle in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
            with suppress(OSError):
                if handle > 2 and handle != but and stat.S_ISSOCK(os.fstat(handle).st_mode):
                    os.dup2(nothing.fileno(), handle)
