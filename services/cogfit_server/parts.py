"""Runs the API or a worker in this process."""

import gc
import os
import select
import signal
import socket
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from cogfit.display import say
from cogfit.errors import CogfitError, UsageError

if TYPE_CHECKING:
    from cogfit_server.attach import Stack


def default_workers() -> int:
    """Counts the cores that this process may use, up to a limit that spares a large shared machine."""
    return min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, 16)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body would wait 40 ms
    return listener


def api(listener: socket.socket) -> None:
    gc.disable()  # until all is loaded, which it slows by a fifth
    from cogfit_api import app
    from cogfit_jobs.settings import Settings
    from cogfit_server.settings import load

    settings = load(Settings)
    if listener.family != socket.AF_UNIX:
        host, port = listener.getsockname()[:2]
        say(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}")
    app.run(settings, listener)


def worker(processes: int | None) -> None:
    from cogfit_jobs.settings import Settings
    from cogfit_server.settings import load
    from cogfit_worker import main

    load(Settings)
    main.run(processes or default_workers())


def serve(host: str, port: int, workers: int | None) -> None:
    """Runs the embedded stack, with an API of its own on a TCP port."""
    from cogfit_server.attach import attach

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with listen(host, port) as listener, attach(say, workers) as stack:
        if workers and workers != stack.workers:
            say(f"This home's stack was already running, with {stack.workers} workers.")
        stack.adopt()
        os.environ.setdefault("COGFIT_LOG_LEVEL", "warning")
        lost = threading.Event()
        threading.Thread(target=_stop_with, args=(stack, lost), daemon=True).start()
        say(f"The API key is in {stack.home.key}")
        try:
            api(listener)
        finally:
            if lost.is_set():
                raise CogfitError(f"The embedded stack has stopped. See {stack.home.log}.")
            lost.set()


def _stop_with(stack: Stack, lost: threading.Event) -> None:
    select.select([stack.control], [], [])
    if not lost.is_set():
        lost.set()
        os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":  # as the supervisor's child
    if sys.argv[1] == "worker":
        worker(int(sys.argv[2]))
    else:
        Path(sys.argv[2]).unlink(missing_ok=True)
        api(socket.create_server(sys.argv[2], family=socket.AF_UNIX))
