"""The limits on a process that works on users' data, be it a worker's subprocess or an API's."""

import signal
from contextlib import suppress
from pathlib import Path

import psutil
from celery.platforms import set_pdeathsig

from cogfit_jobs.processes import FORKS
from cogfit_jobs.settings import Settings

SPARE_MEMORY = 256 << 20
"""A subprocess may keep this much from one piece of work to the next. Ending it is the sure way to get more back."""


def become_expendable() -> None:
    """Makes this process end with its parent, and be the one that Linux takes when memory runs out."""
    if FORKS:  # A spawned one has its guard.
        set_pdeathsig("SIGKILL")
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")


def memory_of(process: psutil.Process) -> int | None:
    """Returns None if it has died. On macOS, asking a dying process raises ZombieProcess or AccessDenied."""
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return None


def excess(settings: Settings, seconds: float, memory: int) -> str | None:
    """Says which limit some work has passed, if any, as the rest of a sentence about it."""
    if seconds > (most := settings.max_unit_seconds):
        return f"ran past the time limit of {most:,g} s (COGFIT_MAX_UNIT_SECONDS)"
    if memory > (most := settings.max_unit_bytes):
        return f"went past the memory limit of {most >> 20:,} MiB (COGFIT_MAX_UNIT_BYTES)"
    return None


def cause_of_death(exit_code: int) -> str:
    if exit_code == -signal.SIGKILL:
        return "its process was killed, as happens when a machine runs out of memory"
    return f"its process crashed ({signal.strsignal(-exit_code) if exit_code < 0 else f'exit code {exit_code}'})"
