"""Rows as events in time, for the models in which earlier trials bear on later ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogfit_science.files import cells
from cogfit_science.files.table import FILE
from cogfit_science.numerics.arrays import Flags, Floats, Ints, repeated
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Labels, Sheet


class Events:
    """The events are the kept rows, with each fit's together and in order."""

    def __init__(self, sheet: Sheet, columns: Columns, fits: Ints) -> None:
        self.sheet, self.columns = sheet, columns
        self.rows = sheet.in_order(np.flatnonzero(sheet.kept), fits)
        self.fits = fits[self.rows]
        self.first: Flags = np.diff(self.fits, prepend=-1) != 0

    def to_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """Turn a value for each event into one for each row of the sheet, with 0 in the other rows."""
        by_row = np.zeros(len(self.sheet.rows), dtype=values.dtype)
        by_row[self.rows] = values
        return by_row

    def refuse(self, events: Flags, role: str, fault: str) -> None:
        if events.any():
            self.sheet.refuse(self.to_rows(events), str(self.columns[role]), fault)

    def since(self, marks: Flags) -> Ints:
        """Count the events since the last one that is marked."""
        positions = np.arange(len(marks))
        return positions - np.maximum.accumulate(positions * marks)

    def numbers(self, role: str) -> Floats:
        return self.sheet.numbers(str(self.columns[role]))[self.rows]

    def codes(self, role: str) -> Ints:
        column = self.columns[role]
        return self.sheet.labels(str(column)).codes[self.rows] if column else np.zeros(len(self.rows), dtype=np.int64)

    def changes(self, role: str) -> Flags:
        """Return the events that begin a fit, or whose label differs from the one before."""
        changed: Flags = self.first | (np.diff(self.codes(role), prepend=-1) != 0)
        return changed

    def new_sessions(self) -> Flags:
        """Return the events at which a clock may restart: where the session changes, or the file does."""
        if FILE not in self.sheet.dataset.cells.column_names or self.sheet.times is not None:
            return self.changes("session")
        return np.asarray(
            self.changes("session") | (np.diff(self.sheet.labels(FILE).codes[self.rows], prepend=-1) != 0)
        )

    def returns(self, role: str) -> Flags:
        """Return the events whose label has been seen before in their fit."""
        codes = self.codes(role)
        return repeated(self.fits * (codes.max(initial=0) + 1) + codes)

    def names(self, role: str) -> Labels:
        """Return a role's labels, which match in any letter case and are spelled as they first were."""
        if not self.columns[role]:
            return Labels(["any"], self.codes(role))
        labels = self.sheet.labels(str(self.columns[role]))
        self.refuse(labels.where(lambda text: text in ("", "na"))[self.rows], role, f"does not name the {role}.")
        firsts: dict[str, int] = {}
        same = np.array([firsts.setdefault(cells.folded(level), code) for code, level in enumerate(labels.levels)])
        return Labels(labels.levels, same[labels.codes[self.rows]])
