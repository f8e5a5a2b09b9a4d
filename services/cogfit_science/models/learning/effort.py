"""What a practice history costs. Each showing sums the traces before it, so the cost grows with their square."""

import numpy as np
import pyarrow as pa

from cogfit_science.models.learning.activation import Kind
from cogfit_science.numerics.arrays import Floats, Ints

_A_TRACE = {Kind.EXACT: 0.15, Kind.HYBRID: 0.15, Kind.SPACING: 2.5}
"""These were measured over whole fits, in the units of `Model.effort`. The other base levels sum no traces."""


def of_traces(kind: Kind, recent: int, trials: pa.Table, sizes: Ints) -> Floats:
    """Returns the effort of each fit's traces. `trials` has each fit's rows in turn."""
    rows = pa.table({"fit": np.arange(len(sizes)).repeat(sizes), "item": trials["item"]})
    items = rows.group_by(["fit", "item"], use_threads=False).aggregate([([], "count_all")])
    showings = items["count_all"].to_numpy()
    most = np.minimum(showings - 1, recent) if kind == Kind.HYBRID else showings - 1
    traces = most * (most + 1) / 2 + most * (showings - 1 - most)
    return np.asarray(np.bincount(items["fit"].to_numpy(), traces * _A_TRACE.get(kind, 0), len(sizes)), float)
