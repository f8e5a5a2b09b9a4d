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


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


def adopt_orphans() -> None:
    """Become the parent of whatever a child leaves behind, so as to be able to wait for it."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


class Process:
    def __init__(self, name: str, command: Sequence[str | Path], stop_signal: signal.Signals, **options: Any) -> None:
        self.name, self._command, self._stop_signal, self._options = name, command, stop_signal, options
        self._child: subprocess.Popen[bytes] | None = None
        self.started_at = 0.0

    def start(self) -> None:
        self._kill_group()
        self._child = subprocess.Popen(
            self._command, cwd="/", process_group=0, preexec_fn=self._stop_with_parent, **self._options
        )
        self.started_at = time.monotonic()

    def _stop_with_parent(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _prctl(_PR_SET_PDEATHSIG, self._stop_signal)

    @property
    def died(self) -> bool:
        return self._child is not None and self._child.poll() is not None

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
            self._kill_group()

    def _kill_group(self) -> None:
        """Ends whatever the process started and left."""
        if self._child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._child = None
