"""The arrays through which a design's kernels reach a model's.

Each has a header, and then a record for each of the model's parameters. The log-likelihood's goes on with the
weights of each parameter's slots, scratch space, and the model's own data. The other goes on with each quantity's
kind, its index and its weights.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from cogfit_science.numerics.arrays import Floats

QUANTITY, INNER, PARAMETERS, BASIS, SLOTS, WEIGHTS, HEADER = range(7)
SCALE, FIRST_BASIS, BASES, OWN_SLOTS, LOWEST, HIGHEST, RECORD = range(7)
MOST_PARAMETERS = 32


class Kind(IntEnum):
    VALUE = 0
    COEFFICIENT = 1
    DERIVED = 2


def pack(inner: int, records: Floats, weights: Sequence[Floats], *rest: Floats) -> Floats:
    sizes = len(records), records[:, BASES].sum(), records[:, OWN_SLOTS].sum(), sum(block.size for block in weights)
    return np.concatenate([[0, inner, *sizes], records.ravel(), *(block.ravel() for block in weights), *rest])
