"""A kernel at many points, without a call from Python for each."""

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import call, entry


@entry
def _each(address: int, values: Floats, data: Floats, kept: Ints, found: Floats) -> None:
    slopes = np.empty(values.shape[1])
    for k in range(len(values)):
        found[k, 0] = call(address, values[k], data, slopes)
        for j in range(len(kept)):
            found[k, 1 + j] = data[kept[j]]


def evaluate_each(address: int, values: Floats, data: Floats, kept: Ints | None = None) -> Floats:
    """Its value for each row or, with `kept`, what it leaves at those places of its data."""
    found = np.empty((len(values), 1 + (0 if kept is None else len(kept))))
    _each(address, np.ascontiguousarray(values), data, np.zeros(0, np.int64) if kept is None else kept, found)
    return found[:, 0] if kept is None else found[:, 1:]
