"""The features of a `regress` or a `predict` job."""

import hashlib
from collections.abc import Collection

import numpy as np

from cogfit_science.brain import edges
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.people.covariates import family_columns
from cogfit_science.people.table import People
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.regress.spec import Features

_ROW_NAMES = ("column 1", "unnamed: 0")  # R and pandas write these.
MOST_VALUES = 200_000_000
_LEAST_PRINTED, _MOST_PRINTED = 8, 32
_DROPPED_BITS = 29
"""Double precision has this many more bits in its significand than single precision."""


class FeatureTable:
    def __init__(self, dataset: Dataset, spec: Features, others: Collection[str] = ()) -> None:
        """`others` are columns that play another part, wherever they are."""
        self.people = People(dataset, spec, "features")
        self.layout = dataset.packed and edges.layout_of(dataset.packed.schema)
        self.ids, self._packed = self.people.ids(), dataset.packed
        self.is_tangent = bool(self.layout and self.layout.recipe["kind"] == "tangent")
        if self.layout:
            if spec.exclude:
                raise InputError("A connectome's edges are left out by its drop_networks.", at=("features", "exclude"))
            self.names = edges.names(self.layout.regions)
        else:
            named = [self.people.column(name, "exclude", k) for k, name in enumerate(spec.exclude)]
            named += family_columns(self.people)
            taken = {name.casefold() for name in (*named, *others, *spec.where, *_ROW_NAMES, self.people.id or "")}
            self.names = [name for name in dataset.columns if name.casefold() not in taken]
        if not self.names:
            raise InputError("The table has no columns left to be features.", at=("features", "data"))

    def values(self, columns: Ints | None = None, *, unembedded: bool = False) -> Floats:
        """Return all the features, or these `columns` of them, with a row for each person.

        Edges in tangent space can be had `unembedded`, as the correlations that they were made from.
        """
        if (size := len(self.ids) * len(self.names if columns is None else columns)) > MOST_VALUES:
            raise InputError(
                f"The features have {size:,} values, and a job may have {MOST_VALUES:,}.", at=("features",)
            )
        if self._packed is None:
            return self.people.numbers(self.names if columns is None else [self.names[k] for k in columns])
        matrix, kept = (
            edges.as_matrix(self._packed[edges.UNEMBEDDED if unembedded else "edges"]),
            self.people.sheet.kept,
        )
        matrix = matrix if columns is None else matrix[:, columns]
        return matrix if kept.all() else matrix[kept]


def fingerprints(features: Floats) -> list[str]:
    """Return a hash of each person's features, which are rows, in the precision that survives a text file.

    The bits are rounded in place of a cast to single precision, which would make all huge or tiny values alike.
    """
    bits = (features + 0.0).view(np.uint64)  # The sum turns -0 into 0.
    rounded = (bits + (1 << (_DROPPED_BITS - 1))) >> _DROPPED_BITS
    return [hashlib.sha256(person.tobytes()).hexdigest()[:16] for person in rounded.T]


def recognition(names: list[str], features: Floats) -> dict[str, list[str]] | None:
    """Return what lets `predict` know these people under other ids, if the first few features tell them all apart."""
    hashes = fingerprints(features[:_MOST_PRINTED])
    is_telling = len(names) >= _LEAST_PRINTED and len(set(hashes)) == len(hashes)
    return {"features": names[:_MOST_PRINTED], "hashes": hashes} if is_telling else None
