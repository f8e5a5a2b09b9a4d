"""The features of a `lasso` or a `predict` job, and the covariates beside them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cogfit_science.brain import edges
from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.people import ids
from cogfit_science.people.table import People
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.lasso.spec import Features

_ROW_NAMES = ("column 1", "unnamed: 0")  # as R and pandas write them
MOST_VALUES = 200_000_000


class FeatureTable:
    def __init__(self, dataset: Dataset, spec: Features, others: Collection[str] = ()) -> None:
        """`others` are columns that play another part, wherever they are."""
        self.people = People(dataset, spec, "features")
        self.layout = dataset.packed and edges.layout_of(dataset.packed.schema)
        self.ids, self._packed = self.people.ids(), dataset.packed
        if self.layout:
            if spec.exclude:
                raise InputError("A connectome's edges are left out by its drop_networks.", at=("features", "exclude"))
            self.names = edges.names(self.layout.regions)
        else:
            named = [self.people.column(name, "exclude", k) for k, name in enumerate(spec.exclude)]
            taken = {name.casefold() for name in (*named, *others, *spec.where, *_ROW_NAMES, self.people.id or "")}
            self.names = [name for name in dataset.columns if name.casefold() not in taken]
        if not self.names:
            raise InputError("The table has no columns left to be features.", at=("features", "data"))

    def values(self, columns: Ints | None = None) -> Floats:
        """A row for each person."""
        if (size := len(self.ids) * len(self.names if columns is None else columns)) > MOST_VALUES:
            raise InputError(
                f"The features have {size:,} values, and a job may have {MOST_VALUES:,}.", at=("features",)
            )
        if self._packed is None:
            return self.people.numbers(self.names if columns is None else [self.names[k] for k in columns])
        matrix, kept = edges.as_matrix(self._packed["edges"]), self.people.sheet.kept
        matrix = matrix if columns is None else matrix[:, columns]
        return matrix if kept.all() else matrix[kept]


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
        """Each person's place among the table's kept rows. Those without one are left out."""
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
            self.leave_out([theirs[k] for k in np.setdiff1d(np.arange(len(theirs)), places)], "no row in the features")
        return places


def labels(table: People, column: str) -> NDArray[np.object_]:
    """Of the kept rows, in the form in which they are compared; None where missing."""
    texts = table.sheet.labels(column)
    levels = [None if (level := cells.folded(text)) in cells.MISSING else level for text in texts.levels]
    found: NDArray[np.object_] = np.array(levels, dtype=object)[texts.codes[table.sheet.kept]]
    return found
