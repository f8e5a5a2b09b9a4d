"""Rows as events in time, for the models in which earlier trials bear on later ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Floats, Ints, repeated
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Labels, Sheet


class Events:
    """The kept rows, with each group's together and in the file's order."""

    def __init__(self, sheet: Sheet, columns: Columns, groups: Ints) -> None:
        self.sheet, self.columns = sheet, columns
        kept = np.flatnonzero(sheet.kept)
        self.rows = kept[np.argsort(groups[kept], kind="stable")]
        self.groups = groups[self.rows]
        self.first: Flags = np.diff(self.groups, prepend=-1) != 0

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Back to a value for every row of the sheet."""
        spread = np.zeros(len(self.sheet.rows), dtype=values.dtype)
        spread[self.rows] = values
        return spread

    def refuse(self, events: Flags, role: str, fault: str) -> None:
        if events.any():
            self.sheet.refuse(self.spread(events), str(self.columns[role]), fault)

    def since(self, marks: Flags) -> Ints:
        positions = np.arange(len(marks))
        return positions - np.maximum.accumulate(positions * marks)

    def numbers(self, role: str) -> Floats:
        return self.sheet.numbers(str(self.columns[role]))[self.rows]

    def codes(self, role: str) -> Ints:
        column = self.columns[role]
        return self.sheet.labels(str(column)).codes[self.rows] if column else np.zeros(len(self.rows), dtype=np.int64)

    def changes(self, role: str) -> Flags:
        changed: Flags = self.first | (np.diff(self.codes(role), prepend=-1) != 0)
        return changed

    def returns(self, role: str) -> Flags:
        """The events whose label has been seen before in their group."""
        codes = self.codes(role)
        return repeated(self.groups * (codes.max(initial=0) + 1) + codes)

    def names(self, role: str) -> Labels:
        """Labels in any letter case, each spelled as it first was."""
        if not self.columns[role]:
            return Labels(["any"], self.codes(role))
        labels = self.sheet.labels(str(self.columns[role]))
        self.refuse(labels.where(lambda text: text in ("", "na"))[self.rows], role, f"does not name the {role}.")
        firsts: dict[str, int] = {}
        same = np.array([firsts.setdefault(cells.folded(level), code) for code, level in enumerate(labels.levels)])
        return Labels(labels.levels, same[labels.codes[self.rows]])
