"""Joins a home's embedded stack, starting it if need be.

A command holds a connection to the supervisor for as long as it uses the stack, and the supervisor
stops when the last one closes. The kernel closes it however the command ends.
"""

import fcntl
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cogfit.connection import Connection
from cogfit.errors import CogfitError
from cogfit_server.home import Home, forget_other_postgres, private
from cogfit_server.install import ensure_servers

_LONGEST_HANDOVER = 120
_SLOW_START = 6


@dataclass(frozen=True)
class Stack:
    home: Home
    control: socket.socket
    environment: dict[str, str]
    """The settings that lead to its database and broker."""
    api_socket: Path
    workers: int

    def adopt(self) -> None:
        """Have this process's settings lead to the stack."""
        if "COGFIT_DATABASE_FOLDER" in self.environment:
            forget_other_postgres()
        os.environ.update(self.environment)

    def client(self) -> Connection:
        return Connection("http://cogfit", self.home.key.read_text().strip(), socket=self.api_socket)


@contextmanager
def attach(report: Callable[[str], None], workers: int | None = None) -> Iterator[Stack]:
    home = Home()
    home.create()
    if not (os.environ.get("COGFIT_DATABASE_URL") and os.environ.get("COGFIT_BROKER_URL")):
        ensure_servers(report)
    deadline = time.monotonic() + _LONGEST_HANDOVER
    while time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as control:
            supervisor = _start(home, control, workers, report)
            try:
                if (supervisor or _join(home, control)) and (stack := _greeting(home, control, report)):
                    yield stack
                    return
            finally:
                _leave(control, supervisor)
        if supervisor:
            raise CogfitError(f"The embedded stack ended as it started. See {home.log}.")
        time.sleep(0.05)  # another stack is on its way up or down
    raise CogfitError(f"Another process holds {home.lock}, and does not answer. Is it on another machine?")


@contextmanager
def connected(report: Callable[[str], None]) -> Iterator[Connection]:
    """Attaches for a `Client` that has no URL, which finds this function by its name."""
    with attach(report) as stack:
        yield stack.client()


def _join(home: Home, control: socket.socket) -> bool:
    try:
        folder = home.sockets.readlink()
        # A folder of that name could be anyone's, if a crash left the link and a restart emptied /tmp.
        return folder.lstat().st_uid == os.geteuid() and not control.connect_ex(str(folder / "own/control"))
    except FileNotFoundError:
        return False


def _start(
    home: Home, control: socket.socket, workers: int | None, report: Callable[[str], None]
) -> subprocess.Popen[bytes] | None:
    """Start a supervisor, already connected to `control`, unless one holds the home's lock."""
    with open(home.lock, "w", opener=private) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        report(f"Starting cogfit in {home.path}")
        remove_sockets(home)
        # In /tmp itself, since a socket's path is limited to about 100 bytes.
        folder = Path(tempfile.mkdtemp(prefix="cogfit-", dir="/tmp"))
        (folder / "own").mkdir(mode=0o700)
        with socket.socket(socket.AF_UNIX) as listener, open(home.log, "a", opener=private) as log:
            listener.bind(str(folder / "own/control"))
            listener.listen()
            control.connect(listener.getsockname())
            home.sockets.symlink_to(folder)
            return subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "cogfit_server.supervisor",
                    str(listener.fileno()),
                    str(workers or 0),
                ],
                pass_fds=(listener.fileno(), lock.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=os.environ | {"COGFIT_HOME": str(home.path)},
                start_new_session=True,  # Ctrl-C is for this command, and others may be using the stack
            )


def remove_sockets(home: Home) -> None:
    with suppress(FileNotFoundError):
        folder = home.sockets.readlink()
        home.sockets.unlink()
        if folder.match("/tmp/cogfit-*") and folder.lstat().st_uid == os.geteuid():
            shutil.rmtree(folder)


def _greeting(home: Home, control: socket.socket, report: Callable[[str], None]) -> Stack | None:
    """Waits until the stack is ready, or returns None if it was already stopping."""
    if not select.select([control], [], [], _SLOW_START)[0]:
        report("Waiting for the workers. After an install, they first compile the models.")
    with suppress(ConnectionResetError), control.makefile("rb") as lines:
        if line := lines.readline():
            message = json.loads(line)
            if "error" in message:
                raise CogfitError(message["error"])
            return Stack(home, control, message["environment"], Path(message["api_socket"]), message["workers"])
    return None


def _leave(control: socket.socket, supervisor: subprocess.Popen[bytes] | None) -> None:
    """Detaches from the stack. The supervisor hangs up at once if others remain, and otherwise once it has stopped."""
    last = False
    with suppress(OSError):
        control.shutdown(socket.SHUT_WR)
        with control.makefile("rb") as lines:
            last = b"stopped" in lines.read().split()
    if supervisor and last:
        supervisor.wait()
