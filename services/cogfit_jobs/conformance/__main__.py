"""Runs the suite on the models that are named.

python -m cogfit_jobs.conformance MODEL ...
"""

import sys

from cogfit_jobs.conformance.suite import CHECKS
from cogfit_science.models.registry import MODELS
from cogfit_science.specs.errors import listed


def main(names: list[str]) -> None:
    if not names or not set(names) <= MODELS.keys():
        sys.exit(f"Name one or more of the installed models: {listed(MODELS)}.")
    for name in names:
        for check in CHECKS:
            print(f"{name}: {check.__name__.replace('_', ' ')}", flush=True)
            try:
                check({"name": name})
            except AssertionError as failure:
                sys.exit(f"Failed. {failure}")
    print("Passed.")


if __name__ == "__main__":
    main(sys.argv[1:])
