"""What a model's likelihood takes from a design, and what it gives to a method."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints

KERNEL = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)
"""The C type of every kernel: three arrays in, and one number out."""


class Kernels(NamedTuple):
    """The addresses of a model's kernels. Each takes (values, data, gradient) and fills in the gradient."""

    loglik: int
    """It takes the values that `Cells.places` points into, or those that `Likelihood.sources` lists."""
    derived: int = 0
    """It takes one value of each parameter. Its data start with the index of the derived quantity."""


class Cells(NamedTuple):
    """Which values of the parameters each trial has.

    A cell is one combination of the formulas' variables. A model's functions take the values of all the cells in one
    array, whose elements are called slots.
    """

    of: Ints
    """The cell of each trial."""
    places: Ints
    """The slot of each value, by cell, accumulator and parameter."""
    answers: Ints
    """The index of each cell's right response, among the responses as they are coded."""
    by_name: bool = False
    """Whether responses are coded by their names. Otherwise they are coded by accuracy, as correct and errors."""
    by_trial: frozenset[int] = frozenset()
    """The parameters that differ between so many cells that kernels should take them as rows."""
    conditions: Ints | None = None
    """If there are such parameters, a number that the cells which differ only in them have in common."""
    condensed: bool = False
    """Whether fewer times may stand for a cell's trials, as in `condensing`. There are then no pointwise terms."""

    @property
    def size(self) -> int:
        return int(self.places.max()) + 1

    def take(self, trials: Ints | Flags) -> Cells:
        return self._replace(of=self.of[trials])

    def only(self, cell: int) -> Cells:
        """Returns one of the cells, with a single trial in it."""
        return Cells(np.zeros(1, dtype=np.int64), self.places[[cell]], self.answers[[cell]], self.by_name)

    @classmethod
    def single(cls, trials: int, accumulators: int, parameters: int) -> Cells:
        """Gives all the trials and accumulators one value of each parameter."""
        places = np.tile(np.arange(parameters), (1, accumulators, 1))
        return cls(np.zeros(trials, dtype=np.int64), places, np.zeros(1, dtype=np.int64))


class Pointwise(NamedTuple):
    """Where in its data a kernel leaves the log-likelihood of each scored trial."""

    switch: int
    """The kernel does that only if the data have a 1 here."""
    places: Ints
    """By term and trial. A trial's log-likelihood is the sum of its terms."""

    def shifted(self, offset: int) -> Pointwise:
        return Pointwise(self.switch + offset, self.places + offset)

    def logliks(self, address: int, values: Floats, data: Floats) -> Floats:
        """Returns a kernel's log-likelihoods by row of `values` and trial."""
        from cogfit_science.numerics.batches import evaluate_each

        data[self.switch] = 1
        terms = evaluate_each(address, values, data, self.places.ravel())
        logliks: Floats = terms.reshape(len(values), *self.places.shape).sum(axis=1)
        return logliks


@dataclass(frozen=True)
class Likelihood:
    """One participant's trials, ready for the model's kernel."""

    data: Floats
    scales: Floats
    """A large step in each parameter, on its link's scale."""
    ceilings: Floats
    """The upper bound that these trials set on each slot."""
    starts: Callable[[int, np.random.Generator], Floats]
    """Draws that many plausible points, by point and parameter.

    A model with accumulators has an axis between those two, for the right response and a wrong one.
    """
    pointwise: Pointwise
    uninformed: Callable[[Flags], Flags] = np.zeros_like
    """Given the slots that are free, it marks those that these trials are too few to set."""
    sources: Ints | None = None
    """If the kernel takes rows, the slot that each of its values is a copy of."""
    is_condensed: bool = False


class UnfittableError(Exception):
    """One participant cannot be fitted. The job goes on with the others."""


def evaluate(address: int, values: Floats, data: Floats) -> tuple[float, Floats]:
    """Calls a kernel from Python, and returns its value and gradient."""
    values, gradient = np.ascontiguousarray(values, dtype=float), np.empty(len(values))
    return KERNEL(address)(values.ctypes.data, data.ctypes.data, gradient.ctypes.data), gradient
