"""One child of the supervisor."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_PATIENCE = 30
_RESTART_PAUSE = 1


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


def adopt_orphans() -> None:
    """Become the parent of whatever a child leaves behind, so as to be able to wait for it."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def reap_orphans() -> None:
    """Collects the adopted processes that have ended, which would otherwise pile up as zombies."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


class Process:
    def __init__(self, name: str, command: Sequence[str | Path], stop_signal: signal.Signals, **options: Any) -> None:
        self.name, self._command, self._stop_signal, self._options = name, command, stop_signal, options
        self._child: subprocess.Popen[bytes] | None = None
        self._started_at, self.starts = 0.0, 0

    def start(self) -> None:
        self.kill()
        self._started_at, self.starts = time.monotonic(), self.starts + 1
        self._child = subprocess.Popen(
            self._command, cwd="/", process_group=0, preexec_fn=self._stop_with_parent, **self._options
        )

    def _stop_with_parent(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _prctl(_PR_SET_PDEATHSIG, self._stop_signal)

    @property
    def died(self) -> bool:
        return self._child is None or self._child.poll() is not None

    @property
    def was_killed(self) -> bool:
        return self._child is not None and self._child.poll() == -signal.SIGKILL

    def revive(self) -> None:
        if self.died and time.monotonic() > self._started_at + _RESTART_PAUSE:
            with suppress(OSError):  # The log's disk may be full.
                print(f"{self.name} died, and is being restarted.", flush=True)
            with suppress(OSError):  # Memory may be short. The next call tries again.
                self.start()

    def ask_to_stop(self) -> None:
        if self._child:
            self._child.send_signal(self._stop_signal)

    def wait(self) -> None:
        if self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_PATIENCE)
            with suppress(ChildProcessError):
                for _ in range(200):  # a moment for its adopted helpers to tidy up
                    if not os.waitpid(-self._child.pid, os.WNOHANG)[0]:
                        time.sleep(0.005)
            self.kill()

    def kill(self) -> None:
        """Ends the process at once, with whatever it started and left."""
        if self._child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._child = None
