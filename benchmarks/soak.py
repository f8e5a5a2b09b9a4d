"""Submits jobs from many clients while it kills a random part of its own stack every few seconds.

python -m benchmarks.soak [--jobs N] [--clients N] [--seed N]
"""

import argparse
import sys
import time

from tests.support.deployment import deployment
from tests.support.soak import soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("jobs", 1000), ("clients", 50), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given, start = parser.parse_args(), time.monotonic()
    with deployment(lease_seconds=5) as parts:
        kills, faults = soak(parts, given.jobs, given.clients, given.seed)
    print(
        f"{given.jobs:,} jobs from {given.clients} clients in {time.monotonic() - start:.0f} s. Killed: {dict(kills)}"
    )
    print(*faults or ["None was lost, duplicated or stuck, and each had an undisturbed run's numbers."], sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
