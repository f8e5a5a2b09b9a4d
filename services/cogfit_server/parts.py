"""Runs the API or a worker in this process."""

import gc
import resource
import socket
import sys
from collections.abc import Callable
from pathlib import Path

from cogfit.errors import CogfitError
from cogfit_jobs import machine
from cogfit_server import messages

_MOST_WORKERS = 16
_MEMORY_OF_A_WORKER = 512 << 20
_LEAST_OPEN_FILES = 1024  # macOS allows 256 unless asked, which an API's downloads alone can use up.


def default_workers() -> int:
    """Gives each core a worker if the memory allows, up to a limit that spares a large shared machine."""
    return max(1, min(machine.cores(), machine.memory() // _MEMORY_OF_A_WORKER, _MOST_WORKERS))


def api(listener: socket.socket, on_loaded: Callable[[], None] = lambda: None) -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(_LEAST_OPEN_FILES, most)), most))
    machine.use_one_thread()
    gc.disable()  # until all is loaded, which it slows by a fifth
    from cogfit_api import app
    from cogfit_jobs.settings import Settings
    from cogfit_server.settings import load

    settings = load(Settings)
    on_loaded()
    app.run(settings, listener)


def worker(processes: int | None, on_loaded: Callable[[], object] = lambda: None) -> None:
    from cogfit_jobs.settings import Settings
    from cogfit_server.settings import load
    from cogfit_worker import main

    load(Settings)
    main.run(processes or default_workers(), on_loaded)


def _public_api(listener: socket.socket, supervisor: socket.socket) -> None:
    try:
        api(listener, lambda: messages.send(supervisor, {}))
    except CogfitError as error:
        messages.send_error(supervisor, error)


if __name__ == "__main__":  # as the supervisor's child
    match sys.argv[1:]:
        case ["worker", count]:
            worker(int(count), sys.stdin.read)  # The supervisor ends that input once the database is ready.
        case ["api", path]:
            Path(path).unlink(missing_ok=True)
            api(socket.create_server(path, family=socket.AF_UNIX))
        case ["public-api", *descriptors]:
            _public_api(*(socket.socket(fileno=int(descriptor)) for descriptor in descriptors))
