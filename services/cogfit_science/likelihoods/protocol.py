"""What a model's likelihood takes from a design, and what it gives to a method."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints


class Kernels(NamedTuple):
    """Addresses of `compiled.kernel`s, with gradients in the order of their parameters."""

    loglik: int
    """Takes the values that `Cells` has the places of."""
    derived: int = 0
    """Takes one value of each of the model's parameters. Its `data` is the index of the derived quantity."""


class Cells(NamedTuple):
    """Trials differ in their parameters by cell. A model's functions take all cells' values in one array."""

    of: Ints
    """Each trial's cell."""
    places: Ints
    """Where in that array to find a value, by cell, accumulator and parameter."""

    @property
    def size(self) -> int:
        return int(self.places.max()) + 1


_KERNEL = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)


def evaluate(address: int, parameters: Floats, data: Floats) -> tuple[float, Floats]:
    """A kernel's value and gradient, from Python."""
    parameters, gradient = np.ascontiguousarray(parameters, dtype=float), np.empty(len(parameters))
    return _KERNEL(address)(parameters.ctypes.data, data.ctypes.data, gradient.ctypes.data), gradient


@dataclass(frozen=True)
class Likelihood:
    """One group's trials, ready for the model's kernel."""

    data: Floats
    scales: Floats
    """A large step in each parameter, on its link's scale."""
    ceilings: Floats
    """The upper bound that these trials set on each value."""
    starts: Callable[[int, np.random.Generator], Floats]
    """Draws that many plausible points, by point, accumulator and parameter."""
    uninformed: Callable[[Flags], Flags] = np.zeros_like
    """Which of the free values these trials are too few to set."""
    discontinuities: Mapping[int, Floats] = field(default_factory=dict)
    """For a value, the places within a millisecond of which the likelihood may fall steeply."""
    terms: Ints | None = None
    """Where in `data` the kernel leaves each scored trial's log-likelihood, if it does."""


class UnfittableError(Exception):
    """One group cannot be fitted. The job goes on with the others."""
