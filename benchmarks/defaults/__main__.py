"""Simulates every situation, and fails if a figure is out of range. A miss is run again, four times as large.

python -m benchmarks.defaults [WORD ...]    # only the parts or situations whose names have one of these words
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

from benchmarks.defaults.rows import Row

PARTS = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if path.stem != "rows")


def _rows(part: str) -> list[Row]:
    rows: list[Row] = import_module(f"{__package__}.{part}").ROWS
    return rows


def _run(place: tuple[str, int]) -> tuple[str, bool]:
    row = _rows(place[0])[place[1]]
    count, figures = row.size, row.measure(row.size, 1)
    if not all(figure.is_in_range for figure in figures):
        count, figures = 4 * row.size, row.measure(4 * row.size, 2)
    lines = [f"{row.situation} (n = {count:,})"]
    for figure in figures:
        limits = [
            f"{word} {limit:g}" for word, limit in (("at least", figure.least), ("at most", figure.most)) if limit
        ]
        lines.append(
            f"  {figure.what:<70}{figure.value:6.1f}%  {', '.join(limits)}{': MISSED' * (not figure.is_in_range)}"
        )
    return "\n".join(lines), all(figure.is_in_range for figure in figures)


def main(words: list[str]) -> None:
    places = [
        (part, index)
        for part in PARTS
        for index, row in enumerate(_rows(part))
        if any(word == part or word in row.situation for word in words or [""])
    ]
    missed = 0
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text, is_in_range in pool.map(_run, places):
            print(text, flush=True)
            missed += not is_in_range
    sys.exit(f"{missed} situations are out of range." if missed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
