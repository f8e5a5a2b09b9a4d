"""The array in which one person's history reaches the kernel: a header, and a row for each field.

Each item's showings are together, in order of time.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import count

import numpy as np

from cogfit_science.arrays import Floats, Ints, Trials
from cogfit_science.models.protocol import Cells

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
    seen: dict[str, int] = {}
    codes = np.fromiter(map(seen.setdefault, trials["item"].tolist(), count()), np.min_scalar_type(len(trials["item"])))
    order = codes.argsort(kind="stable")
    return order, (codes := codes[order]).searchsorted(codes)


@cache
def _rows(names: tuple[str, ...]) -> Ints:
    return np.array([PLACES + ORDER.index("d" if name == "a" else name) for name in names])


def pack(kind: Kind, recent: int, names: Sequence[str], trials: Trials, cells: Cells) -> tuple[Floats, Floats, Ints]:
    """The data, a view of its fields, and the order of the trials there."""
    (order, firsts), onsets = by_item(trials), trials["onset"]
    data = np.zeros(HEADER + FIELDS * len(order))
    data[:OBSERVED] = len(order), kind, recent, cells.size
    fields = data[HEADER:].reshape(FIELDS, -1)
    sittings, between = trials["sitting"], np.zeros(len(order))
    ((onsets[1:] - onsets[:-1]) * (sittings[1:] != sittings[:-1])).cumsum(out=between[1:])
    fields[WITHIN], fields[BETWEEN], fields[FIRST] = (onsets - between)[order], between[order], firsts
    places = cells.places[:, 0].T
    fields[PLACES:] = -1
    fields[_rows(tuple(names))] = places if len(cells.places) == 1 else places.take(cells.of[order], axis=1)
    return data, fields, order
