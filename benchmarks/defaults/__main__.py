"""Simulates every situation, and fails if a figure is out of range. A miss is run again, four times as large.

python -m benchmarks.defaults [WORD ...]    # only the parts or situations whose names have one of these words
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.defaults.rows import rows_of, run

PARTS = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem != "rows")


def main(words: list[str]) -> None:
    places = [
        (part, index)
        for part in PARTS
        for index, row in enumerate(rows_of(part))
        if any(word == part or word in row.situation for word in words or [""])
    ]
    missed = 0
    with ProcessPoolExecutor() as pool:
        for text, is_in_range in pool.map(run, places):
            print(text, flush=True)
            missed += not is_in_range
    sys.exit(f"{missed} situations are out of range." if missed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
