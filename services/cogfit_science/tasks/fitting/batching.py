"""Each fit's trials on their way through a job: batched into units, and unpacked in a worker."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.tasks.protocol import Tables, concatenated, costing
from cogfit_science.trials.tables import from_table

MOST_GROUPS = 200_000
"""The most fits, or simulated people, that one job may have."""

WORK_A_SECOND = 5e7
"""One core does this much work in a second, in the units of `Model.effort`."""
WORK_A_SIMULATED_FIT = 1.5e5
"""The work of simulating a person and setting up their fit, which outweighs a quick search."""

_LEAST_UNIT, _MOST_UNIT = 3e6, 4e7
_UNITS_WANTED = 16
_ROWS, _JOINED = "rows of each batch", "joined "


def batches(work: Floats, wanted: int = _UNITS_WANTED) -> Iterator[tuple[int, int]]:
    """Cuts the fits into ranges: enough to occupy several workers, yet none so small that its overhead shows."""
    total = float(work.sum())
    count = np.ceil(total / np.clip(total / wanted, _LEAST_UNIT, _MOST_UNIT))
    place = (np.cumsum(work) - work / 2) * count / total
    # The last two are cut finer, so that the workers end together.
    parts = np.where(place < count - 2, 1, np.clip(total / count // _LEAST_UNIT, 1, 4))
    batch = np.floor(place * parts)
    return pairwise([0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(work)])


def split(trials: pa.Table, sizes: Ints, work: Floats, *, together: bool = False, **by_fit: pa.Table) -> list[Tables]:
    """Makes units of whole fits. `trials` has each fit's rows in turn, and the other tables have a row for each."""
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    return [
        {
            "trials": trials[offsets[first] : offsets[end]],
            "sizes": pa.table({"rows": sizes[first:end]}),
            **{name: table[first:end] for name, table in by_fit.items()},
            **costing(work[first:end].sum() / WORK_A_SECOND),
        }
        for first, end in ([(0, len(sizes))] if together else batches(work))
    ]


def joined(units: Sequence[Tables]) -> Tables:
    """Puts like units together, since a few long tables are far quicker to store than many short ones."""
    tables = {_JOINED + name: table.combine_chunks() for name, table in concatenated(units).items()}
    return tables | {_ROWS: pa.table({name: [len(unit[name]) for unit in units] for name in units[0]})}


def parted(tables: Tables) -> list[Tables]:
    """Undoes `joined`."""
    parts = {
        name: [tables[_JOINED + name][start:end] for start, end in pairwise(accumulate(rows, initial=0))]
        for name, rows in tables[_ROWS].to_pydict().items()
    }
    return [dict(zip(parts, unit, strict=True)) for unit in zip(*parts.values(), strict=True)]


def unpack(unit: Tables) -> Iterator[Trials]:
    """Yields the trials of each fit in a unit that `split` made."""
    return each_fit(from_table(unit["trials"]), unit["sizes"]["rows"].to_numpy())


def each_fit(trials: Trials, sizes: Ints) -> Iterator[Trials]:
    """Cuts trials, which have each fit's rows in turn, into stretches of those sizes."""
    for start, end in pairwise([0, *np.cumsum(sizes).tolist()]):
        yield {name: values[start:end] for name, values in trials.items()}
