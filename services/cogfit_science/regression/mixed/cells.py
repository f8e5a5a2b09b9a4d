"""Prepares a design matrix. A participant's rows with the same predictors are merged, since only their sums matter."""

from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints


class Cells(NamedTuple):
    """Each field has a row for each cell, and a participant's cells are together."""

    x: Floats
    people: Ints
    counts: Floats
    means: Floats
    squares: Floats
    """The sum of the outcome's squared deviations from the cell's mean."""


def merge(x: Floats, y: Floats, people: Ints) -> Cells:
    # One sort by a weighted sum brings equal rows together. Unequal rows that share a sum are still kept apart.
    order = np.lexsort((np.einsum("ij,j->i", x, np.cos(np.arange(x.shape[1]))), people))
    x, y, people = x[order], y[order], people[order]
    firsts = np.flatnonzero(np.append(True, (x[1:] != x[:-1]).any(axis=1) | (people[1:] != people[:-1])))
    counts = np.diff(firsts, append=len(y))
    means = np.add.reduceat(y, firsts) / counts
    squares = np.add.reduceat(np.square(y - means.repeat(counts)), firsts)
    return Cells(x[firsts], people[firsts], counts.astype(float), means, squares)


def to_orthonormal(x: Floats) -> Floats:
    """Returns the T for which x T has orthogonal columns of one size, whatever the covariates' units."""
    transform: Floats = np.linalg.inv(np.linalg.qr(x, mode="r")) * np.sqrt(len(x))
    return transform
