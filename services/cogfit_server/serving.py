"""The commands `serve` and `stop`.

`serve` and the supervisor cover for each other, so that no one process's death ends the service. The supervisor runs
the API, and keeps it up if the command is killed. The command starts another supervisor if that one dies.
"""

import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from cogfit.display import say
from cogfit.errors import CogfitError, UsageError
from cogfit_server import claims, listeners, messages, sockets, systemd
from cogfit_server.attach import Stack, StoppedError, attach, attempts, join, leave, locked, next_message
from cogfit_server.home import Home

_LONGEST_WAIT_FOR_PORT = 30
_RETRIES = 3


def serve(host: str, port: int, workers: int | None) -> None:
    """Runs the embedded stack, with an API on a TCP port, until it is told to stop."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has its background commands ignore this.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup, the terminal may close.
        signal.signal(signal.SIGHUP, lambda *_: sys.exit())
    if not sockets.linked_folder(Home()):  # Otherwise the port may be held for a killed `serve`, which this replaces.
        listeners.listen(host, port).close()
    retries = 0  # A failure of the first start is a mistake to report.
    while True:
        try:
            with attach(say, workers) as stack, _withdrawing(stack):
                if workers and workers != stack.workers:
                    say(f"This home's stack was already running, with {stack.workers} workers.")
                port, retries = _open_port(stack, host, port), 0
                next_message(stack.control)  # This returns when the stack ends.
            retries = _RETRIES
            say(f"The embedded stack ended, and is being restarted. See {stack.home.log}.")
        except StoppedError:
            return
        except CogfitError as error:
            if not retries:
                raise
            retries -= 1
            say(f"{error}\nTrying again.")
        _await_port(host, port)


@contextmanager
def _withdrawing(stack: Stack) -> Iterator[None]:
    """Only a command that is killed leaves without this word, which is how the supervisor knows to go on serving."""
    try:
        yield
    finally:
        messages.send(stack.control, {"request": "withdraw"})


def _open_port(stack: Stack, host: str, port: int) -> int:
    """Has the supervisor run an API, and returns the port that it took."""
    messages.send(stack.control, {"request": "serve", "host": host, "port": port, "environment": dict(os.environ)})
    if not (reply := next_message(stack.control)):
        raise CogfitError(f"The embedded stack hung up before it served. See {stack.home.log}.")
    say(f"The API key is in {stack.home.key}")
    if "NOTIFY_SOCKET" not in os.environ:  # Others may read systemd's journal.
        with suppress(CogfitError):  # The service is no less use if the home's own key has been revoked.
            code = stack.client().post("/v1/sign-in-codes", {})["token"]
            say(f"To open the console, use this link once within the hour: {reply['url']}/#/enter/{code}")
    listeners.announce(reply["url"])
    systemd.notify_ready()
    return urlsplit(reply["url"]).port or port


def _await_port(host: str, port: int) -> None:
    """Waits for a dead supervisor's API to finish its last replies and let go."""
    deadline = time.monotonic() + _LONGEST_WAIT_FOR_PORT
    while time.monotonic() < deadline:
        time.sleep(0.1)
        with suppress(UsageError):
            listeners.listen(host, port).close()
            return


def stop(*, force: bool) -> None:
    """Stops the home's stack, whoever is using it, and returns once all of it has ended."""
    home = Home()
    if not home.path.is_dir():
        raise UsageError(f"There is no home at {home.path}.")
    for _ in attempts(home):
        with locked(home) as lock:
            if lock is not None:
                claims.free(home, force=force)
                say(f"cogfit is stopped in {home.path}")
                return
        with socket.socket(socket.AF_UNIX) as control:
            if join(home, control):
                messages.send(control, {"request": "stop"})
                leave(control)
