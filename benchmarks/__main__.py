"""Every benchmark of speed, one after the other. docs/benchmarks.md says what they need.

python -m benchmarks
"""

import os
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.harness import has_avx512

PARTS = (
    "likelihoods",
    "fastest_peers",
    "around",
    "tour",
    "accumulators",
    "diffusion",
    "zero_back",
    "memory",
    "learning",
    "lasso",
    "regress",
    "connectomes",
    "reliability speed",
    "power speed",
    "service",
    "isolation",
    "hierarchical speed emc2_lba emc2_ddm hssm convergence hard_cases ordinary_studies growth",
)


def machine() -> str:
    name = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    vectors = "with" if has_avx512() else "without"
    return (
        f"{len(os.sched_getaffinity(0))} cores of {name} {vectors} AVX-512, {psutil.virtual_memory().total / 2**30:.0f}"
        f" GiB, Python {platform.python_version()}, Numba {version('numba')}"
    )


def passes(part: str) -> bool:
    """Runs a part in a process of its own, so that it inherits no other's memory or threads."""
    print(f"\n## {part}\n", flush=True)
    start, done = time.monotonic(), subprocess.run([sys.executable, "-m", *f"benchmarks.{part}".split()])
    print(f"({(time.monotonic() - start) / 60:.1f} minutes)", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    print(machine())
    short = [part for part in PARTS if not passes(part)]
    sys.exit(f"\nFailed, or missed a target: {', '.join(short)}." if short else 0)
