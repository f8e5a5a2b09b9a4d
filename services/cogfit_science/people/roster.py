"""Joins other tables to a table of features, by id, and keeps the reason for everyone who is left out."""

from dataclasses import dataclass

import numpy as np

from cogfit_science.numerics.arrays import Flags, Ints
from cogfit_science.people import ids
from cogfit_science.people.table import People
from cogfit_science.specs.errors import InputError, listed


@dataclass
class Roster:
    """The features' people, and what each has been left out for."""

    ids: list[str]
    excluded: list[dict[str, str]]
    warnings: list[str]

    def __post_init__(self) -> None:
        self.kept = np.ones(len(self.ids), dtype=bool)

    def leave_out(self, names: list[str], reason: str) -> None:
        if names:
            self.excluded += [{"participant": name, "reason": reason} for name in names]
            self.warnings.append(f"{len(names):,} people left out: {reason} ({listed(names, 5)}).")

    def drop(self, people: Flags, reason: str) -> None:
        self.leave_out([self.ids[k] for k in np.flatnonzero(people & self.kept)], reason)
        self.kept &= ~people

    def join(self, features: People, table: People, same_table: bool) -> Ints:
        """Return each person's place among the table's kept rows. Those without one are left out."""
        for side in (features, table):
            if side.id is None and not (same_table and features.id is table.id):
                columns = listed(side.sheet.dataset.columns, 10)
                raise InputError(
                    f"Rows are joined by id. Name the column of ids, among {columns}.", at=(side.field, "id")
                )
        theirs = table.ids()
        places = ids.match(self.ids, theirs)
        if (places < 0).all():
            sides = f"the features have {listed(self.ids, 3)}, and the {table.field} {listed(theirs, 3)}"
            raise InputError(f"No ids match: {sides}.", at=(table.field, "id"))
        self.drop(places < 0, f"no row in the {table.field}")
        if table.field == "outcome":
            listed_already = {row.get("participant") for row in self.excluded}
            absent = (theirs[k] for k in np.setdiff1d(np.arange(len(theirs)), places))
            self.leave_out([name for name in absent if name not in listed_already], "no row in the features")
        return places
