"""One situation, simulated many times, and the range in which each of its figures must land."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    value: float
    """A percentage."""
    least: float | None = None
    most: float | None = None

    @property
    def is_in_range(self) -> bool:
        return (self.least is None or self.value >= self.least) and (self.most is None or self.value <= self.most)


class Row(NamedTuple):
    situation: str
    measure: Callable[[int, int], list[Figure]]
    """Takes the number of studies or people, and a seed."""
    size: int = 400


def rows_of(part: str) -> list[Row]:
    rows: list[Row] = import_module(f"{__package__}.{part}").ROWS
    return rows


def run(place: tuple[str, int]) -> tuple[str, bool]:
    """Measures a part's row. Returns its lines of text, and whether all its figures are in range."""
    row = rows_of(place[0])[place[1]]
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
