"""The table of edges: a row for each participant, and a column for each pair of regions.

Tens of thousands of columns are slow to store and to read, so it is kept packed: each row's edges are
one list, in the order of the upper triangle's rows, and the regions are in the table's metadata.
"""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.brain.atlas import SCHEMA, bare
from cogfit_science.numerics.arrays import Floats, Ints

UNEMBEDDED = "correlations"
"""Edges in tangent space have this column beside them, so that each training set can embed them anew."""
_KEY = b"cogfit.edges"


class Layout(NamedTuple):
    regions: pa.Table
    recipe: dict[str, Any]
    """This says how the edges were computed, which must be alike for weights to carry over to other people."""


def packed_schema(layout: Layout) -> pa.Schema:
    count = len(layout.regions) * (len(layout.regions) - 1) // 2
    metadata = {_KEY: json.dumps({"regions": layout.regions.to_pydict(), "recipe": layout.recipe})}
    lists = ["edges", *[UNEMBEDDED] * (layout.recipe["kind"] == "tangent")]
    return pa.schema({"participant": pa.string()} | dict.fromkeys(lists, pa.list_(pa.float64(), count)), metadata)


def layout_of(schema: pa.Schema) -> Layout | None:
    if _KEY not in (schema.metadata or {}):
        return None
    stored = json.loads(schema.metadata[_KEY])
    return Layout(pa.table(stored["regions"], SCHEMA), stored["recipe"])


def as_lists(rows: Floats) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def as_matrix(lists: pa.Array | pa.ChunkedArray) -> Floats:
    chunks = lists.chunks if isinstance(lists, pa.ChunkedArray) else [lists]
    flat = [chunk.flatten().to_numpy() for chunk in chunks]
    matrix: Floats = flat[0] if len(flat) == 1 else np.concatenate([np.empty(0), *flat])
    return matrix.reshape(-1, lists.type.list_size)


def ends(count: int) -> Ints:
    """Return the two regions of each edge, as two rows."""
    return np.array(np.triu_indices(count, 1))


def names(regions: pa.Table) -> list[str]:
    labels = regions["region"].to_pylist()
    return [f"{first}-{second}" for k, first in enumerate(labels) for second in labels[k + 1 :]]


def unpacked(pieces: Iterable[pa.Table], rows: int, columns: list[str]) -> pa.Table:
    """Give each edge its column. The pieces have `rows` in all, and only one need be held at a time."""
    values, people = np.empty((len(columns) - 1, rows)), list[str]()
    for piece in pieces:
        values[:, len(people) : len(people) + len(piece)] = as_matrix(piece["edges"]).T
        people += piece["participant"].to_pylist()
    flat = pa.array(values.ravel())
    return pa.table([pa.array(people, pa.string()), *(flat.slice(k * rows, rows) for k in range(len(values)))], columns)


def parse(features: list[str], regions: pa.Table | None) -> tuple[pa.Table, Ints] | None:
    """Return the regions and each feature's two ends, or None unless all are named REGION-REGION."""
    if regions is None:
        if not all(name.count("-") == 1 for name in features):
            return None
        regions = bare(list(dict.fromkeys(end for name in features for end in name.split("-"))))
        if len(regions) > len(features):  # The hyphens are then only part of the names.
            return None
    index, feature_ends = {name: k for k, name in enumerate(regions["region"].to_pylist())}, []
    for name in features:
        splits = ((name[:k], name[k + 1 :]) for k, letter in enumerate(name) if letter == "-")
        if not (pairs := [(index[a], index[b]) for a, b in splits if a in index and b in index]):
            return None
        feature_ends.append(pairs[0])
    return regions, np.array(feature_ends).T
