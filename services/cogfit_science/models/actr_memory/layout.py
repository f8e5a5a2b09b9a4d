"""The array in which one person's history reaches the kernel: a header, and a row for each field.

Each item's showings are together, in order of time.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Floats, Ints, Trials

COUNT, KIND, RECENT, VALUES, OBSERVED, HEADER = range(6)

WITHIN, BETWEEN, FIRST, SCORED, CORRECT, RT, STRAY = range(7)
"""The time so far within sessions and between them, where the item's showings begin, and what was observed."""
ACTIVATION, TERM, STRENGTH, DECAY, BY_DECAY, BY_SCALE, WORTH, PLACES = range(7, 15)

ORDER = ("d", "c", "h", "offset", "tau", "s", "lapse", "F", "f", "s_rt", "t_er")
"""From PLACES on, where each showing's value of these is, or -1 if the model lacks it. Spacing's `a` stands for d."""
FIELDS = PLACES + len(ORDER)


class Kind(IntEnum):
    EXACT = 0
    OPTIMISED = 1
    HYBRID = 2
    SPACING = 3
    CONSTANT = 4


def by_item(trials: Trials) -> tuple[Ints, Ints]:
    """The rows in that order and, for each, the place of its item's first."""
    import pandas as pd

    codes, items = pd.factorize(trials["item"])
    order, sizes = codes.astype(np.min_scalar_type(len(items))).argsort(kind="stable"), np.bincount(codes)
    return order, (sizes.cumsum() - sizes).repeat(sizes)


@cache
def _rows(names: tuple[str, ...]) -> Ints:
    return np.array([PLACES + ORDER.index("d" if name == "a" else name) for name in names])


def pack(kind: Kind, recent: int, names: Sequence[str], trials: Trials, cells: Cells) -> tuple[Floats, Floats, Ints]:
    """The data, a view of its fields, and the order of the trials there."""
    (order, firsts), onsets = by_item(trials), trials["onset"]
    data = np.zeros(HEADER + FIELDS * len(order))
    data[:OBSERVED] = len(order), kind, recent, cells.size
    fields = data[HEADER:].reshape(FIELDS, -1)
    fields[WITHIN], fields[FIRST], sittings = onsets[order], firsts, trials["sitting"]
    if len(order) and sittings[0] != sittings[-1]:  # they count up
        fields[BETWEEN] = np.append(0, (np.diff(onsets) * (np.diff(sittings) != 0)).cumsum())[order]
        fields[WITHIN] -= fields[BETWEEN]
    places = cells.places[:, 0].T
    fields[PLACES:] = -1
    fields[_rows(tuple(names))] = places if len(cells.places) == 1 else places.take(cells.of[order], axis=1)
    return data, fields, order
