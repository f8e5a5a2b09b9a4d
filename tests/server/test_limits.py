"""A container's limits. The cgroup's files are stand-ins, in a namespace of the test's own."""

import json
import os
import subprocess
import sys

import pytest

from tests.stack import in_namespaces

GIB = 1 << 30
SCRIPT = """
from cogfit_jobs.settings import Settings
from cogfit_server.parts import default_workers
print([default_workers(), Settings(database_url="postgresql://", broker_url="redis://").max_unit_bytes])
"""
CORES = min(os.process_cpu_count(), 2)


@pytest.mark.parametrize(
    ("memberships", "files", "workers", "memory"),
    [
        ("0::/", {"cpu.max": "50000 100000", "memory.max": 2 * GIB}, 1, 2 * GIB),
        ("0::/", {"cpu.max": "max 100000", "memory.max": GIB // 2}, 1, GIB // 2),
        (
            "0::/job/step",
            {"job/cpu.max": "150000 100000", "job/memory.max": 2 * GIB, "job/step/memory.max": "max"},
            CORES,
            2 * GIB,
        ),
        (
            "4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f",
            {
                "memory/memory.limit_in_bytes": 2 * GIB,
                "cpu,cpuacct/cpu.cfs_quota_us": 100_000,
                "cpu,cpuacct/cpu.cfs_period_us": 100_000,
            },
            1,
            2 * GIB,
        ),
    ],
    ids=["half a core", "little memory", "a cluster's job", "version 1"],
)
def test_the_workers_and_their_memory_follow_the_limits(tmp_path, memberships, files, workers, memory):
    (tmp_path / "memberships").write_text(memberships)
    for name, content in files.items():
        (file := tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{content}\n")
    mounts = f"mount --bind {tmp_path}/groups /sys/fs/cgroup; mount --bind {tmp_path}/memberships /proc/$$/cgroup"
    defaults = subprocess.check_output([*in_namespaces(mounts), sys.executable, "-c", SCRIPT])
    assert json.loads(defaults) == [workers, memory * 3 // 4]
