"""The array with which a rule's states become a row of parameters for each trial.

A design gives every cell twice: with the learned variable x at x_0, and at x_1. A formula is linear in x on the scale
of its link g, so a trial whose cell has the values theta_0 and theta_1 there has

    theta = g^-1(g(theta_0) + b (x - x_0)),        b = (g(theta_1) - g(theta_0)) / (x_1 - x_0) + unit.

`unit` is 1 where x is just added to a parameter, and otherwise 0. x is one of the rule's states less another.

The kernel's values are the slots, then a 0, and then the states. Its data have a header, a row for each field with a
column for each value that the likelihood takes, the segments, and the likelihood's own data. A segment is a stretch of
those values that have the same theta_0 and theta_1, or that are all copies of slots.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Flags, Floats, Ints

# INNER is the address of the likelihood's kernel, or 0 if only the values are wanted. SUBTRACTS says whether any
# state is taken from another.
INNER, INPUTS, COUNT, SEGMENTS, ORIGIN, PER_SPAN, UNIT, SUBTRACTS, HEADER = range(9)
# A copy has its slot in PLUS.
VALUE, ADJOINT, VARIABLE, PLUS, MINUS, FIELDS = range(6)
END, LINK, LOW, HIGH, SEGMENT = range(5)
COPY = -1


class States(NamedTuple):
    """Where each trial's x comes from. The places count from the 0 that follows the slots."""

    size: int
    """How many states there are, with that 0."""
    plus: Ints
    minus: Ints
    """Both are by trial and accumulator."""


class Mixing(NamedTuple):
    """How x enters a model's parameters."""

    ends: tuple[float, float]
    """x_0 and x_1."""
    links: Sequence[int]
    """By parameter."""
    added_to: int | None
    """The parameter that x is just added to, if no formula names it."""


class Rows:
    """Makes each trial a cell. In those that are `among` some, a parameter that depends on x has a slot of its own."""

    def __init__(self, mixing: Mixing, states: States, cells: Cells, among: Flags) -> None:
        self._mixing, self._states, self._slots = mixing, states, cells.size
        # The cells at x_1 follow those at x_0.
        twins = len(cells.places) // 2 if mixing.added_to is None else 0
        differ = np.flatnonzero((cells.places[:twins] != cells.places[twins : 2 * twins]).any(axis=(0, 1)))
        movers = differ if mixing.added_to is None else np.array([mixing.added_to])
        places, trials = cells.places[cells.of], np.flatnonzero(among)
        moved = np.ix_(trials, np.arange(places.shape[1]), movers)
        low, high = places[moved], cells.places[cells.of + twins][moved]
        places[moved] = self._slots + np.arange(low.size).reshape(low.shape)
        links, sources = np.asarray(mixing.links)[movers], (s[trials, :, None] for s in (states.plus, states.minus))
        mixed = np.array([np.broadcast_to(field, low.shape).ravel() for field in (links, low, high, *sources)])
        mixed[3:] += self._slots
        copies = np.zeros((len(mixed), self._slots), dtype=np.int64)
        copies[0], copies[3] = COPY, np.arange(self._slots)
        self._recipes = np.hstack([copies, mixed])
        """For each slot, its link, the slots of theta_0 and theta_1, and its two states."""
        conditions = cells.of if cells.conditions is None else cells.conditions[cells.of]
        by_trial = cells.by_trial | set(movers.tolist())
        self.cells = Cells(np.arange(len(places)), places, cells.answers[cells.of], cells.by_name, by_trial, conditions)
        self.is_mixed = np.isin(np.arange(self._slots), cells.places[..., movers])
        """Marks the design's slots that reach the trials only through their rows."""
        self.size: int = self._recipes.shape[1]

    def data(self, sources: Ints | None = None, inner: int = 0) -> Floats:
        """Returns the data that come before the likelihood's, whose kernel takes these `sources` or else every slot."""
        recipes, (origin, end) = self._recipes if sources is None else self._recipes[:, sources], self._mixing.ends
        ends = np.flatnonzero(np.diff(recipes[:3], append=COPY - 1).any(axis=0))
        fields, segments = np.zeros((FIELDS, recipes.shape[1])), np.vstack([ends + 1, recipes[:3, ends]]).T
        fields[PLUS:] = recipes[3:]
        header = inner, self._slots + self._states.size, recipes.shape[1], len(ends), origin, 1 / (end - origin)
        switches = self._mixing.added_to is not None, self._states.minus.any()
        return np.concatenate([header, switches, fields.ravel(), segments.ravel()])
