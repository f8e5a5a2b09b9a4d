"""One child of the supervisor."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from cogfit_jobs.processes import FORKS, Guard

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_PATIENCE = 30
_RESTART_PAUSE = 1


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


def adopt_orphans() -> None:
    """Becomes the parent of whatever a child leaves behind, so as to be able to wait for it."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def reap_orphans() -> None:
    """Collects the adopted processes that have ended, which would otherwise pile up as zombies."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


class Process:
    def __init__(self, name: str, command: Sequence[str | Path], stop_signal: signal.Signals, **options: Any) -> None:
        self.name, self._command, self._stop_signal = name, command, stop_signal
        self._options: dict[str, Any] = options | {"cwd": "/"}
        self._child: subprocess.Popen[bytes] | None = None
        self._guard: Guard | None = None
        self._group, self._started_at, self.starts = 0, 0.0, 0

    def start(self) -> None:
        self.kill()
        self._started_at, self.starts = time.monotonic(), self.starts + 1
        if FORKS:
            stop_with_parent = partial(_prctl, _PR_SET_PDEATHSIG, self._stop_signal)
            self._child = subprocess.Popen(self._command, process_group=0, preexec_fn=stop_with_parent, **self._options)
            self._group = self._child.pid
        else:
            self._guard = Guard(self._stop_signal)
            self._child, self._group = self._guard.start(self._command, **self._options), self._guard.group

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
            self._dismiss_guard()
            with suppress(ProcessLookupError, PermissionError):
                for _ in range(200):  # a moment for its helpers to tidy up
                    with suppress(ChildProcessError):
                        os.waitpid(-self._group, os.WNOHANG)
                    os.killpg(self._group, 0)
                    time.sleep(0.005)
            self.kill()

    def kill(self) -> None:
        """Ends the process at once, with whatever it started and left."""
        if self._child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGKILL)
            self._child.wait()
            self._child = None
        self._dismiss_guard()

    def _dismiss_guard(self) -> None:
        if self._guard:
            self._guard.dismiss()
            self._guard = None
