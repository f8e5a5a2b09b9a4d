"""Names for the array types, and what all kinds of trials share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Trials = dict[str, NDArray[Any]]
"""An array of one length for each role, such as `rt` and `correct`."""


def scored(trials: Trials) -> Flags:
    """Marks the rows that count. Where trials depend on earlier ones, other rows are kept as their history."""
    return trials["scored"] if "scored" in trials else np.ones(len(next(iter(trials.values()))), dtype=bool)


def repeated(keys: Ints, among: Flags | None = None) -> Flags:
    """Marks the rows whose key an earlier row has had, counting only those `among` some."""
    again = np.ones(len(keys), dtype=bool) if among is None else among.copy()
    rows = np.flatnonzero(again)
    again[rows[np.unique(keys[rows], return_index=True)[1]]] = False
    return again
