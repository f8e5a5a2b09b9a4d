"""Joins a home's embedded stack, starting it if need be.

A command holds a connection to the supervisor for as long as it uses the stack, and the supervisor
stops when the last one closes. The kernel closes it however the command ends.
"""

import fcntl
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cogfit.connection import Connection
from cogfit.errors import CogfitError
from cogfit_server import claims, messages, sockets
from cogfit_server.home import Home, forget_other_postgres, private
from cogfit_server.install import ensure_servers

_LONGEST_HANDOVER = 120
_SLOW_START = 6


class StoppedError(CogfitError):
    pass


@dataclass(frozen=True)
class Stack:
    home: Home
    control: socket.socket
    environment: dict[str, str]
    """The settings that lead to its database and broker."""
    api_socket: Path
    workers: int

    def adopt(self) -> None:
        """Has this process's settings lead to the stack."""
        if "COGFIT_DATABASE_FOLDER" in self.environment:
            forget_other_postgres()
        os.environ.update(self.environment)

    def client(self) -> Connection:
        return Connection("http://cogfit", self.home.key.read_text().strip(), socket=self.api_socket)


@contextmanager
def attach(report: Callable[[str], None], workers: int | None = None) -> Iterator[Stack]:
    home = Home()
    home.create()
    for _ in attempts(home):
        with socket.socket(socket.AF_UNIX) as control:
            supervisor = _start(home, control, workers, report)
            try:
                if not (os.environ.get("COGFIT_DATABASE_URL") and os.environ.get("COGFIT_BROKER_URL")):
                    ensure_servers(report)  # Meanwhile the supervisor's worker compiles.
                if (supervisor or join(home, control)) and (stack := _greeting(home, control, report)):
                    yield stack
                    return
            finally:
                leave(control, supervisor)
        if supervisor:
            raise CogfitError(f"The embedded stack ended as it started. See {home.log}.")


@contextmanager
def connected(report: Callable[[str], None]) -> Iterator[Connection]:
    """Attaches for a `Client` that has no URL, which finds this function by its name."""
    with attach(report) as stack:
        yield stack.client()


def attempts(home: Home) -> Iterator[None]:
    """Paces the attempts to reach a home whose stack is on its way up or down, and raises when they are in vain."""
    deadline = time.monotonic() + _LONGEST_HANDOVER
    while time.monotonic() < deadline:
        yield
        claims.refuse_if_used_elsewhere(home)
        time.sleep(0.05)
    raise CogfitError(f"Another process holds {home.lock}, and does not answer. Is it on another machine?")


@contextmanager
def locked(home: Home) -> Iterator[int | None]:
    """Gives the descriptor of the home's lock, or None if a stack holds it."""
    with open(home.lock, "w", opener=private) as lock:
        descriptor = None
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            descriptor = lock.fileno()
        yield descriptor


def join(home: Home, control: socket.socket) -> bool:
    folder = sockets.linked_folder(home)
    return folder is not None and not control.connect_ex(str(folder / sockets.CONTROL))


def leave(control: socket.socket, supervisor: subprocess.Popen[bytes] | None = None) -> None:
    """Detaches from the stack. The supervisor hangs up at once if others remain, and otherwise once it has stopped."""
    has_stopped = False
    with suppress(OSError):
        control.shutdown(socket.SHUT_WR)
        with control.makefile("rb") as lines:
            has_stopped = b"stopped" in lines.read()
    if supervisor:
        with suppress(subprocess.TimeoutExpired):
            supervisor.wait(None if has_stopped else 0)


def _start(
    home: Home, control: socket.socket, workers: int | None, report: Callable[[str], None]
) -> subprocess.Popen[bytes] | None:
    """Starts a supervisor, already connected to `control`, unless one holds the home's lock."""
    with ExitStack() as held:
        if (lock := held.enter_context(locked(home))) is None:
            return None
        log = held.enter_context(open(home.log, "a", opener=private))
        claims.take(home)
        report(f"Starting cogfit in {home.path}")
        folder, folder_lock = sockets.prepare(home)
        held.callback(os.close, folder_lock)
        listener = held.enter_context(socket.create_server(str(folder / sockets.CONTROL), family=socket.AF_UNIX))
        control.connect(listener.getsockname())
        return subprocess.Popen(
            [sys.executable, "-m", "cogfit_server.supervisor", *map(str, (listener.fileno(), lock, workers or 0))],
            pass_fds=(listener.fileno(), lock, folder_lock),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=os.environ | {"COGFIT_HOME": str(home.path)},
            start_new_session=True,  # Ctrl-C is for this command, and others may be using the stack
        )


def _greeting(home: Home, control: socket.socket, report: Callable[[str], None]) -> Stack | None:
    """Waits until the stack is ready, or returns None if it was already stopping."""
    if not select.select([control], [], [], _SLOW_START)[0]:
        report("Waiting for the workers. After an install, they first compile the models.")
    if greeting := next_message(control):
        return Stack(home, control, greeting["environment"], Path(greeting["api_socket"]), greeting["workers"])
    return None


def next_message(control: socket.socket) -> messages.Message | None:
    """Waits to hear from the supervisor. Returns None if it has ended, unless someone asked for that."""
    message = messages.receive(control)
    if message and message.get("requested"):
        raise StoppedError("`cogfit stop` has stopped the embedded stack.")
    return None if not message or "stopped" in message else message
