"""A kernel at many points, without a call from Python for each."""

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import call, entry


@entry
def _each(address: int, values: Floats, data: Floats, kept: Ints, results: Floats) -> None:
    gradient = np.empty(values.shape[1])
    for k in range(len(values)):
        results[k, 0] = call(address, values[k], data, gradient)
        for j in range(len(kept)):
            results[k, 1 + j] = data[kept[j]]


def evaluate_each(address: int, values: Floats, data: Floats, kept: Ints | None = None) -> Floats:
    """Returns the kernel's value for each row or, with `kept`, what it leaves at those places of its data."""
    results = np.empty((len(values), 1 + (0 if kept is None else len(kept))))
    _each(address, np.ascontiguousarray(values), data, np.zeros(0, np.int64) if kept is None else kept, results)
    return results[:, 0] if kept is None else results[:, 1:]
