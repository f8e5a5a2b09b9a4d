"""What a model tells the tasks and the methods about itself."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cogfit_science.arrays import Floats, Ints, Trials
from cogfit_science.models.priors import Distribution, Prior
from cogfit_science.readers.roles import TrialFormat


class Link(IntEnum):
    """The scale on which a method moves a parameter."""

    IDENTITY = 0
    LOG = 1
    SQUARE = 2
    """For a spread that the likelihood is even in, and so has no slope at 0."""


@dataclass(frozen=True)
class Parameter:
    name: str
    meaning: str
    typical: float
    bounds: tuple[float, float]
    prior: Prior
    fixed: bool = False
    """Whether it stays at its typical value unless a spec frees it."""
    link: Link = Link.IDENTITY
    open_ends: tuple[bool, bool] = (False, False)
    """Whether each bound only ends the search, so that an estimate which reaches it is no estimate."""
    forks: bool = False
    """Whether the likelihood may have separate valleys at low and high values of it."""
    population: Distribution | None = None
    """How it varies between simulated people, if it does."""


@dataclass(frozen=True)
class Derived:
    """A function of the parameters `of`, monotone in each."""

    name: str
    meaning: str
    of: tuple[str, ...]


@dataclass(frozen=True)
class Ridge:
    """Parameters that can move together without changing the likelihood."""

    parameters: tuple[str, ...]
    direction: tuple[float, ...]
    """How far each moves, on its link's scale."""
    carries: tuple[str, ...]
    """The derived quantities that move with them."""
    cause: str
    anchors: tuple[str, ...]
    """The ways to hold them still."""
    caution: str = ""
    """What every anchored result says, if the anchored parameters are easily misread."""


class Kernels(NamedTuple):
    """Addresses of `compiled.kernel`s, whose gradients are in the order of the model's parameters."""

    loglik: int
    derived: int
    """Its `data` is the index of the derived quantity."""


def evaluate(address: int, parameters: Floats, data: Floats) -> tuple[float, Floats]:
    """A kernel's value and gradient, from Python."""
    parameters, gradient = np.ascontiguousarray(parameters, dtype=float), np.empty(len(parameters))
    function = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)(address)
    return function(parameters.ctypes.data, data.ctypes.data, gradient.ctypes.data), gradient


@dataclass(frozen=True)
class Likelihood:
    """One group's trials, ready for the model's kernel."""

    data: Floats
    scales: Floats
    """A large step in each parameter, on its link's scale."""
    ceilings: Mapping[str, float]
    """Upper bounds that these trials set."""
    uninformed: tuple[str, ...]
    """Free parameters that these trials are too few to set."""
    starts: Callable[[int, np.random.Generator], Floats]
    """Draws that many rows of plausible parameters."""


class UnfittableError(Exception):
    """One group cannot be fitted. The job goes on with the others."""


@dataclass(frozen=True)
class Model:
    """Wherever values come as an array, they are in the order of `parameters`."""

    name: str
    summary: str
    trials: TrialFormat
    parameters: tuple[Parameter, ...]
    derived: tuple[Derived, ...]
    ridges: tuple[Ridge, ...]
    kernels: Callable[[], Kernels]
    """Compiles or loads them, which only a worker needs."""
    likelihood: Callable[[Trials, Mapping[str, float]], Likelihood]
    """From a group's trials and the values of the fixed parameters."""
    effort: Callable[[Ints], Floats]
    """The cost of one likelihood of so many rows, in units of 20 ns."""
    starts: int
    """How many starting points a search needs."""
    schedule: Callable[[int, np.random.Generator], Trials]
    """Makes up a task with that many trials."""
    respond: Callable[[Trials, Mapping[str, float], np.random.Generator], Trials]
    """A schedule, with one simulated person's responses."""
    predict: Callable[[Trials, Floats, int, np.random.Generator], Floats]
    """The mean RT and the accuracy over so many runs of a group's trials, for each row of values, on the same draws."""
    runs: int = 0
    """How many runs a fit's predictions average by default."""
    distribution: Callable[[Floats, Trials], tuple[Floats, Floats]] | None = None
    """Times, and the chance of an error and of a correct response by each, if a group's trials are all alike."""
    rmse: Callable[[Trials], Callable[[Floats, np.random.Generator], float]] | None = None
    """Makes the distance between a group's trials and one simulated run, if the model defines one."""

    @property
    def names(self) -> list[str]:
        """Of the parameters, and then the derived quantities."""
        return [p.name for p in self.parameters] + [d.name for d in self.derived]

    def simulate(self, values: Mapping[str, float], count: int, rng: np.random.Generator) -> Trials:
        return self.respond(self.schedule(count, rng), values, rng)

    def with_derived(self, values: Floats) -> Floats:
        address = self.kernels().derived
        return np.append(values, [evaluate(address, values, np.array([d], float))[0] for d in range(len(self.derived))])
