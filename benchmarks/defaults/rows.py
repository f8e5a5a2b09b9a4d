"""One situation, simulated many times, and the range in which each of its figures must land."""

from collections.abc import Callable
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
