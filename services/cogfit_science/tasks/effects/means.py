"""The table `means`: each participant's mean and median of an outcome, at each level of a factor."""

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.trials.factors import Factor


def by_level(outcome: str, values: Floats, participants: pa.ChunkedArray, name: str, factor: Factor) -> pa.Table:
    people = participants.combine_chunks().dictionary_encode()
    cell_of = people.indices.to_numpy().astype(np.int64) * len(factor.levels) + factor.codes
    cells, sizes = np.unique(cell_of, return_counts=True)
    ordered, starts = values[np.lexsort((values, cell_of))], np.cumsum(sizes) - sizes
    person, level = np.divmod(cells, len(factor.levels))
    return pa.table(
        {
            "outcome": [outcome] * len(cells),
            "participant": people.dictionary.take(person),
            "factor": [name] * len(cells),
            "level": pa.array(factor.levels).take(level),
            "n": sizes,
            "mean": np.add.reduceat(ordered, starts) / sizes,
            "median": (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2,
        }
    )
