"""The record that describes one lab program's exports."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from cogfit_science.numerics.arrays import Flags

if TYPE_CHECKING:
    from cogfit_science.trials.sheet import Sheet

_OF_A_PART = re.compile(r"(?P<part>.+)\.(?P<measure>\w+)(?P<level>\[\w+])?")


class PartColumn(NamedTuple):
    """A column such as `Stim.RT[Trial]`, which holds the RT or the score of one part of a trial."""

    part: str
    level: str | None
    is_rt: bool


@dataclass(frozen=True)
class Program:
    """A program gives only the fields in which its exports differ from a plain table.

    Every program is asked about every table, so each function must first recognise its program's columns.
    """

    name: str
    score_suffix: str | None = None
    """If the program logs each part of a trial as `PART.rt`, this is what stands for `rt` in the score's column."""
    clean_cells: Callable[[str, pa.Array], pa.Array] | None = None
    """Takes a column's name and cells, and returns the cells as a plain table would have them."""
    logs_other_screens: Callable[[Sheet], bool] | None = None
    """Says whether instructions, fixations and the like have rows of their own."""
    is_one_run: Callable[[Sheet], bool] | None = None
    """Says whether the table holds one person's run, although it names nobody."""
    timeouts: Callable[[Sheet, str], Flags | None] | None = None
    """Takes the column of RTs, and returns the rows that have an RT but had no response."""

    def part_column(self, name: str) -> PartColumn | None:
        match = _OF_A_PART.fullmatch(name) if self.score_suffix else None
        if match and (measure := match["measure"].lower()) in ("rt", self.score_suffix):
            return PartColumn(match["part"], match["level"], is_rt=measure == "rt")
        return None
