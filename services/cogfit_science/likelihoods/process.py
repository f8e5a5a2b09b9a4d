"""A process turns a trial's parameters into a response and its time, before anything is observed of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Literal, NamedTuple

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Flags, Floats, Ints

LAPSE, ONSET, FIRST_PARAMETER = range(3)
"""An accumulator's fields are the lapse rate, the non-decision time, and then its distribution's parameters."""


@dataclass(frozen=True)
class Distribution:
    """A distribution of decision times, whose kernel gives its density and survivor with their derivatives."""

    kernel: Callable[[bool], int]
    """Returns the kernel's address, given whether its parameters differ by trial. `block` describes its arguments."""
    option: float
    """It reaches the kernel as it is."""
    takes_log_times: bool = field(default=True, kw_only=True)


def kernels_in(module: str) -> Callable[[bool], int]:
    """Makes a `Distribution.kernel` of one of this package's modules, which has the kernels `shared` and `by_trial`."""

    def address(by_trial: bool) -> int:
        kernels = import_module(f"{__package__}.{module}")  # only now, since that loads Numba
        return int((kernels.by_trial if by_trial else kernels.shared).address)

    return address


@dataclass(frozen=True)
class Process:
    """Its likelihood is a product over accumulators: the density of one, and the survivor of each of the others.

    A race has an accumulator for each response. Any other process has one, whose density depends on the response.
    """

    distribution: Distribution
    names: Sequence[str]
    """The model's parameters, in order."""
    accumulators: Sequence[Sequence[str]]
    """For each accumulator, the parameters that are its non-decision time and then its distribution's."""
    responses: int
    timed_responses: int
    """How many of the responses, from the first, have their times modelled. Any other counts as no response."""

    @cached_property
    def fields(self) -> Ints:
        """The index among the model's parameters, by accumulator and field."""
        return np.array([[self.names.index(name) for name in ("lapse", *names)] for names in self.accumulators])

    def lineups(self, places: Ints) -> Ints:
        """Rearranges some cells' places to be by cell, accumulator and field."""
        # Where accumulators have parameters under names of their own, as in actr_lba, the cells list them only once.
        return places[:, np.arange(len(self.fields))[:, None] % places.shape[1], self.fields]


class Decisions(NamedTuple):
    rts: Floats
    responses: Ints


Sampler = Callable[[Floats], Decisions]
"""Simulates some trials at the slots' values, on the same random numbers at every call."""


class ChoiceProcess(Process, ABC):
    """A process whose trials are independent, and whose responses all have times."""

    @abstractmethod
    def sampler(self, cells: Cells, rng: np.random.Generator, order: Literal["C", "F"]) -> Sampler:
        """Draws the random numbers. Their `order` in memory is "F" for a sampler that will be called often."""

    def uninformed(self, cells: Cells, responses: Ints, free: Flags) -> Flags:
        """Marks the free slots that these trials' responses are too few to set."""
        return np.zeros_like(free)
