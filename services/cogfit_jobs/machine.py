"""The cores and the memory that this process may use.

A container, a systemd unit or a cluster's job may be allowed less than the machine has. Each says so in its cgroup.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

THREAD_LIMITS = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
"""The last is for Apple's Accelerate."""


def use_one_thread() -> None:
    """Must come before NumPy loads. Each core has a process of its own, so more threads would only compete."""
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))


def memory() -> int:
    """Returns the memory in bytes."""
    limits = [int(psutil.virtual_memory().total)]
    for group in _groups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def cores() -> int:
    """Returns the number of cores. A share of one counts as a whole."""
    limits = [os.process_cpu_count() or 1]
    for group in _groups("cpu"):
        match _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period] if quota > 0:
                limits.append(math.ceil(quota / period))
    return min(limits)


def _groups(controller: str) -> Iterator[Path]:
    """Yields the folders of this process's cgroup and of those above it, whose limits hold too, in versions 1 and 2."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            path = PurePosixPath(name.lstrip("/"))
            yield from (_CGROUPS / controllers / level for level in (path, *path.parents))


def _numbers(*files: Path) -> list[int]:
    """Reads the numbers in some files. There are none if a file is absent, or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for file in files for word in file.read_text().split()]
    return []
