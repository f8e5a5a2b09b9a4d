"""What a model tells the tasks and the methods about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cogfit_science.arrays import Floats, Trials
from cogfit_science.models.priors import Prior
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
    carries: tuple[str, ...]
    """The derived quantities that move with them."""
    cause: str
    anchors: tuple[str, ...]
    """The ways to hold them still."""


class Kernels(NamedTuple):
    """Addresses of `compiled.kernel`s, whose gradients are in the order of the model's parameters."""

    loglik: int
    derived: int
    """Its `data` is the index of the derived quantity."""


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
    simulate: Callable[[Mapping[str, float], int, np.random.Generator], Trials]
