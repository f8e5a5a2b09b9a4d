"""The arrays through which a design's kernels reach a model's.

The log-likelihood's data have a header, the link of each of the basis, scratch for the linked basis, the items' effects
with their gradient, the tiles, the model's values with their gradient, and then the model's own data. A tile is a
stretch of those values that belong to one parameter. Its record is followed by a column for each of the basis that it
depends on: the index, then the weights. Then comes a row of indices among the effects for each variable of items.

The derived quantities' data have a header, the link and the size of the basis for each of the model's parameters, and
then for each quantity its kind, its index and its weights.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

INNER, BASIS, TILES, TILES_LENGTH, VALUES, ITEMS, HEADER = range(7)
LINK, SIZE, COLUMNS, LOWEST, HIGHEST, ITEM_ROWS, TILE_RECORD = range(7)
TILE = 256

QUANTITY, DERIVED_INNER, PARAMETERS, DERIVED_BASIS, DERIVED_HEADER = range(5)
KIND, INDEX, WEIGHTS = range(3)
MOST_PARAMETERS = 32


class Kind(IntEnum):
    """What a reported quantity is."""

    VALUE = 0
    COEFFICIENT = 1
    DERIVED = 2


def tiles(link: int, bounds: tuple[float, float], weights: Floats, first_basis: int, items: Ints) -> list[Floats]:
    """Cuts some values of one parameter into tiles. `weights` are by value and basis, and `items` by row and value."""
    records = []
    for start in range(0, len(weights), TILE):
        columns = weights[start : start + TILE].T
        used = np.flatnonzero(columns.any(axis=1))
        record = link, columns.shape[1], len(used), *bounds, len(items)
        indexed = np.column_stack([used + first_basis, columns[used]])
        records.append(np.concatenate([record, indexed, items[:, start : start + TILE]], axis=None))
    return records


def stretches(owners: Ints) -> list[slice]:
    """Splits values wherever the parameter that they belong to changes."""
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(np.diff(owners)) + 1), len(owners)])]


def loglik_prefix(inner: int, links: Ints, records: Sequence[Floats], values: int, items: int) -> Floats:
    header = inner, len(links), len(records), sum(map(len, records)), values, items
    return np.concatenate([header, links, np.zeros(len(links) + 2 * items), *records, np.zeros(2 * values)])


def item_places(data: Floats) -> Ints:
    """Returns a row with the places of the items' effects in a log-likelihood's data, and one with their gradient's."""
    return HEADER + 2 * int(data[BASIS]) + np.arange(2 * int(data[ITEMS])).reshape(2, -1)


def derived_data(inner: int, links: Sequence[int], sizes: Sequence[int], quantities: Sequence[Floats]) -> Floats:
    return np.concatenate([(0, inner, len(links), sum(sizes)), links, sizes, *quantities], dtype=float)
