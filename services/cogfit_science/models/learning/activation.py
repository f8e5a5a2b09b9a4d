"""The array in which one person's history reaches the kernel: a header, and a row for each field.

Each item's showings are together, in order of time. For a likelihood, the rows are followed by the source of each value
that the next kernel takes, by scratch for those values and their gradient, and by that kernel's own data. A source
is one of the model's slots or, counting on from there, a number of this array from CONSTANTS on.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from cogfit_science.design.memo import once
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Floats, Ints, Trials

# INNER is the address of the next kernel, or 0 if only activations are wanted. The constants are 0 and 1.
COUNT, KIND, RECENT, SLOTS, INNER, SOURCES, CONSTANTS = range(7)
HEADER = CONSTANTS + 2

# WITHIN and BETWEEN are the time so far within sessions and between them, and FIRST is where the item's showings begin.
ACTIVATION, WITHIN, BETWEEN, FIRST, SCORE, STRENGTH, DECAY, D_DECAY, D_SCALE, ADJOINT, PLACES = range(11)
HISTORY = ("d", "c", "h", "offset", "w_item")
"""From PLACES on, the rows have each showing's slot for these, or -1 if the model lacks one. Spacing's `a` is d."""
FIELDS = PLACES + len(HISTORY)
ITEM_SCORE = "item_score"
"""The column of the trials that says how hard other learners found each item, if they agree."""


class Kind(IntEnum):
    EXACT = 0
    OPTIMISED = 1
    HYBRID = 2
    SPACING = 3
    CONSTANT = 4


class History(NamedTuple):
    data: Floats
    fields: Floats
    """A view of the data's rows."""
    order: Ints
    """The trial that each of their columns is."""


def by_item(trials: Trials) -> tuple[Ints, Ints]:
    """Returns the trials in order of item and, for each, the place in that order of its item's first."""
    return once(trials, "by item", lambda: _by_item(trials))


def _by_item(trials: Trials) -> tuple[Ints, Ints]:
    import pandas as pd

    codes, items = pd.factorize(trials["item"])
    order, sizes = codes.astype(np.min_scalar_type(len(items))).argsort(kind="stable"), np.bincount(codes)
    return order, (sizes.cumsum() - sizes).repeat(sizes)


@cache
def _rows(names: tuple[str, ...]) -> tuple[Ints, Ints]:
    """Returns the rows of the history's parameters that the model has, and their indices among its own."""
    names = tuple("d" if name == "a" else name for name in names)
    pairs = [(PLACES + k, names.index(name)) for k, name in enumerate(HISTORY) if name in names]
    rows, parameters = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return rows, parameters


def pack(kind: Kind, recent: int, names: Sequence[str], trials: Trials, cells: Cells) -> History:
    (order, firsts), onsets = by_item(trials), trials["onset"]
    data = np.zeros(HEADER + FIELDS * len(order))
    data[:INNER], data[CONSTANTS + 1] = (len(order), kind, recent, cells.size), 1
    fields = data[HEADER:].reshape(FIELDS, -1)
    fields[WITHIN], fields[FIRST], sittings = onsets[order], firsts, trials["sitting"]
    if len(order) and sittings[0] != sittings[-1]:  # they count up
        fields[BETWEEN] = np.append(0, (np.diff(onsets) * (np.diff(sittings) != 0)).cumsum())[order]
        fields[WITHIN] -= fields[BETWEEN]
    if ITEM_SCORE in trials:
        fields[SCORE] = trials[ITEM_SCORE][order]
    rows, parameters = _rows(tuple(names))
    places = cells.places[:, 0, parameters].T
    fields[PLACES:] = -1
    fields[rows] = places if len(cells.places) == 1 else places.take(cells.of[order], axis=1)
    return History(data, fields, order)


def sources_of(history: History, slots: int) -> Ints:
    """Returns the source of each trial's activation."""
    return slots + HEADER - CONSTANTS + np.argsort(history.order)


def with_inner(history: History, address: int, sources: Ints) -> Floats:
    """Returns the data that come before those of the kernel at that address."""
    data: Floats = np.concatenate([history.data, sources, np.zeros(2 * len(sources))])
    data[INNER], data[SOURCES] = address, len(sources)
    return data


def kernel_address() -> int:
    from cogfit_science.models.learning import activation_kernel

    return activation_kernel.loglik.address
