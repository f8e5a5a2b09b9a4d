"""The two ways to start a process, neither of which lets it outlive its parent.

On Linux it is forked from a warm one, within milliseconds, and the kernel ends it with its parent. Elsewhere neither
can be relied on: macOS's libraries may crash in a fork. So it is spawned as a new interpreter, and given a guard.
"""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NoReturn

type Channel = Connection[Any, Any]

FORKS = sys.platform == "linux" and os.environ.get("COGFIT_START_METHOD") != "spawn"

_GUARD = 'trap "" HUP INT TERM; read -r line; kill -s "$1" 0'


class Guard:
    """A shell that leads a new process group, and signals that group when this process ends, however it ends.

    It waits on a pipe, which the kernel closes. A child cannot keep that watch itself if it is paused, or is Postgres.
    """

    def __init__(self, last_signal: signal.Signals) -> None:
        command = ["/bin/sh", "-c", _GUARD, "cogfit-guard", last_signal.name.removeprefix("SIG")]
        self._shell = subprocess.Popen(command, stdin=subprocess.PIPE, cwd="/", process_group=0)
        self.group = self._shell.pid

    def dismiss(self) -> None:
        self._shell.kill()
        self._shell.communicate()

    def start(self, command: Sequence[Any], **options: Any) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(command, process_group=self.group, **options)
        except OSError:
            self.dismiss()
            raise


class Forked:
    def __init__(self, life: Callable[[], None]) -> None:
        self.pid = os.fork() or _live(life)

    def wait(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


class Spawned:
    """A new interpreter that calls `life(channel)`. It starts with garbage collection off, which speeds its imports.

    `life` must be picklable, and may use the descriptors in `shared`. The title only names the process in lists.
    """

    def __init__(
        self, title: str, life: Callable[[Channel], None], channel: Channel, shared: Sequence[int] = ()
    ) -> None:
        command = [sys.executable, "-P", "-m", __name__, title, str(channel.fileno())]
        self._guard = Guard(signal.SIGKILL)
        self._process = self._guard.start(command, stdin=subprocess.PIPE, pass_fds=[channel.fileno(), *shared])
        self.pid = self._process.pid
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:  # If it has died, its channel will show that.
            pickle.dump(life, pipe)

    def wait(self) -> int:
        exit_code = self._process.wait()
        self._guard.dismiss()
        return exit_code


def _live(life: Callable[[], None]) -> NoReturn:
    try:
        life()
    except Exception:
        logging.getLogger("cogfit_jobs.processes").exception("A subprocess failed")
    finally:
        os._exit(1)


if __name__ == "__main__":
    gc.disable()
    _live(partial(pickle.load(sys.stdin.buffer), Connection(int(sys.argv[2]))))
