"""What a model tells the tasks and the methods about itself."""

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.reporting.drawing import Drawing
from cogfit_science.reporting.references import Reference
from cogfit_science.trials.roles import TrialFormat

ACCUMULATOR, MATCH = "accumulator", "match"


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
    formula: str | None = None
    """Its formula, unless a spec gives another or fixes it."""
    effects: Mapping[str, Distribution] = field(default_factory=dict)
    """The terms of that formula in simulated people."""
    by_accumulator: bool = True
    """Whether it may differ between the accumulators of one trial."""


@dataclass(frozen=True)
class Derived:
    """A function of the parameters `of`, monotone in each."""

    name: str
    meaning: str
    of: tuple[str, ...]
    is_estimate: bool = False
    """Whether it is a cell or a coefficient of one parameter, and so no less an estimate than those are."""


@dataclass(frozen=True)
class Ridge:
    """Parameters that can move together without changing the likelihood."""

    parameters: tuple[str, ...]
    direction: tuple[float, ...]
    """How far each moves, or for one that is `multiplied`, how far its log does."""
    multiplied: tuple[str, ...]
    carries: tuple[str, ...]
    """The derived quantities that move with them."""
    cause: str
    anchors: tuple[str, ...]
    """The ways to hold them still."""
    caution: str = ""
    """What every anchored result says, if the anchored parameters are easily misread."""
    rates: Mapping[str, str] = field(default_factory=dict)
    """For a parameter whose step is in proportion to another parameter, that other one."""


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
    cliffs: Mapping[int, Floats] = field(default_factory=dict)
    """For a value, the places within a millisecond of which the likelihood may fall steeply."""
    terms: Ints | None = None
    """Where in `data` the kernel leaves each scored trial's log-likelihood, if it does."""


class UnfittableError(Exception):
    """One group cannot be fitted. The job goes on with the others."""


@dataclass(frozen=True)
class Model:
    name: str
    summary: str
    references: tuple[Reference, ...]
    trials: TrialFormat
    parameters: tuple[Parameter, ...]
    derived: tuple[Derived, ...]
    ridges: tuple[Ridge, ...]
    kernels: Callable[[], Kernels]
    """Compiles or loads them, which only a worker needs."""
    likelihood: Callable[[Trials, Mapping[str, float], Cells], Likelihood]
    """From a group's trials and the values of the fixed parameters."""
    effort: Callable[[Ints], Floats]
    """The cost of one likelihood of so many rows, in units of 20 ns."""
    starts: int
    """How many starting points a search needs."""
    schedule: Callable[[int, np.random.Generator], Trials]
    """Makes up a task with that many trials."""
    respond: Callable[[Trials, Floats, Cells, np.random.Generator], Trials]
    """A schedule, with one simulated person's responses."""
    predict: Callable[[Trials, Floats, Cells, int, np.random.Generator], Floats]
    """The mean RT and the accuracy over so many runs of a group's trials, for each row of values, on the same draws."""
    runs: int = 0
    """How many runs a fit's predictions average by default."""
    distribution: Callable[[Floats, Trials, Ints], tuple[Floats, Floats]] | None = None
    """Times, and the chance of an error and of a correct response by each, in the cell that has these places."""
    rmse: Callable[[Trials, Cells], Callable[[Floats, np.random.Generator], float]] | None = None
    """Makes the distance between a group's trials and one simulated run, if the model defines one."""
    accumulators: int = 1
    """How many have parameters of their own. In every cell, the first is that of the right answer."""
    responses: tuple[str, ...] = ()
    """Their names, if they have any."""
    figures: Mapping[str, Drawing] = field(default_factory=dict)
    """A fit's, besides those that every model has."""
    tables: Callable[[Trials, Floats, Cells], dict[str, Trials]] | None = None
    """Likewise, from one group's trials and values."""
    table_names: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """The names that those tables use."""
    times_errors: bool = True
    """Whether it predicts the RTs of errors."""

    @property
    def built_in(self) -> set[str]:
        """The factors that formulas have without the data."""
        return {ACCUMULATOR, MATCH} if self.accumulators > 1 else set()

    @property
    def names(self) -> list[str]:
        """Of the parameters, and then the derived quantities."""
        return [p.name for p in self.parameters] + [d.name for d in self.derived]

    def alike(self, count: int) -> Cells:
        """Trials that all have one value of each parameter."""
        return Cells(
            np.zeros(count, dtype=np.int64), np.tile(np.arange(len(self.parameters)), (1, self.accumulators, 1))
        )

    def simulate(self, values: Mapping[str, float], count: int, rng: np.random.Generator) -> Trials:
        schedule, row = self.schedule(count, rng), np.array([values[p.name] for p in self.parameters], dtype=float)
        return self.respond(schedule, row, self.alike(len(scored(schedule))), rng)
