"""The arrays through which a design's kernels reach a model's.

The log-likelihood's data have a header, the link of each of the basis, scratch for the linked basis, the tiles, the
model's values with their gradient, and then the model's own data. A tile is a stretch of those values that belong to
one parameter. Its record is followed by a column for each of the basis that it depends on: the index, then the weights.

The derived quantities' data have a header, the link and the size of the basis for each of the model's parameters, and
then for each quantity its kind, its index and its weights.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

INNER, BASIS, TILES, TILES_LENGTH, VALUES, HEADER = range(6)
LINK, SIZE, COLUMNS, LOWEST, HIGHEST, TILE_RECORD = range(6)
TILE = 256

QUANTITY, DERIVED_INNER, PARAMETERS, DERIVED_BASIS, DERIVED_HEADER = range(5)
KIND, INDEX, WEIGHTS = range(3)
MOST_PARAMETERS = 32


class Kind(IntEnum):
    """What a reported quantity is."""

    VALUE = 0
    COEFFICIENT = 1
    DERIVED = 2


def tiles(link: int, bounds: tuple[float, float], weights: Floats, first_basis: int) -> list[Floats]:
    """Cuts some values of one parameter into tiles. `weights` are by value and the parameter's basis."""
    records = []
    for start in range(0, len(weights), TILE):
        columns = weights[start : start + TILE].T
        used = np.flatnonzero(columns.any(axis=1))
        record = link, columns.shape[1], len(used), *bounds
        records.append(np.append(record, np.column_stack([used + first_basis, columns[used]])))
    return records


def stretches(owners: Ints) -> list[slice]:
    """Splits values wherever the parameter that they belong to changes."""
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(np.diff(owners)) + 1), len(owners)])]


def loglik_prefix(inner: int, links: Ints, records: Sequence[Floats], values: int) -> Floats:
    header = inner, len(links), len(records), sum(map(len, records)), values
    return np.concatenate([header, links, np.zeros(len(links)), *records, np.zeros(2 * values)])


def derived_data(inner: int, links: Sequence[int], sizes: Sequence[int], quantities: Sequence[Floats]) -> Floats:
    return np.concatenate([(0, inner, len(links), sum(sizes)), links, sizes, *quantities], dtype=float)
