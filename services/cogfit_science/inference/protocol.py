"""What a method takes from a model, and what it gives back for one group."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cogfit_science.design.design import Design
from cogfit_science.design.model import Model
from cogfit_science.numerics.arrays import Floats, Trials

Status = Literal["estimated", "fixed", "derived", "at_bound", "prior", "unidentified"]


@dataclass(frozen=True)
class Fit:
    numbers: Floats
    """Estimate, standard error, lower and upper end (NaN for none) of each parameter and derived quantity."""
    values: Floats
    """The parameters at which the search ended, even those that have no estimate."""
    statuses: list[Status]
    loglik: float
    converged: bool
    message: str | None
    scores: dict[str, float] = field(default_factory=dict)
    lent: dict[str, Floats] = field(default_factory=dict)
    """By name, the numbers of quantities that this group's cells leave open, but other groups' settle."""


Fitter = Callable[[Design, Trials, np.random.Generator], Fit]
Arrays = dict[str, NDArray[Any]]


class People(NamedTuple):
    names: list[str]
    design: Design
    """That of one group which had everyone's trials."""
    each: list[tuple[Design, Trials]]


class Pooled(NamedTuple):
    fits: list[Fit]
    tables: dict[str, pa.Table]
    alarms: list[str]
    """Warnings that come before any other."""
    files: dict[str, bytes]


class Round(NamedTuple):
    parts: list[Arrays]
    evaluations: float
    """Of everyone's likelihood, in one part."""
    carried: Arrays


@dataclass(frozen=True)
class Joint:
    """How a method fits all groups at once: in rounds, whose parts can run side by side."""

    settle: Callable[[Any, Design, Iterable[Trials], int], Any]
    """Completes its spec, from everyone's design, each one's trials, and their number."""
    first: Round
    run: Callable[[Any, People, Arrays, np.random.Generator], Arrays]
    review: Callable[[Any, People, list[Arrays], Arrays], Round | Pooled]
    """From the results of a round's parts, and what it carried."""


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    uses_priors: bool
    fitter: Callable[[Any], Fitter] | None
    """From the method's own spec. A method has this, or else is `joint`."""
    evaluations: Callable[[Any], int]
    """Roughly how often one fit evaluates the likelihood, which sets how many fits share a unit."""
    describe: Callable[[Any], str]
    """Sentences for a methods section, from its spec."""
    complete: Callable[[Any, Model], Any] = lambda spec, model: spec
    """Fills in what the method's spec leaves to the model."""
    suits: Callable[[Model], bool] = lambda model: True
    allows_trade_offs: bool = False
    """Whether it runs, with a warning, where the data cannot tell the free parameters apart."""
    scores: tuple[str, ...] = ()
    """The names of what it reports for each fit besides the log-likelihood."""
    caution: str = ""
    joint: Joint | None = None
    columns: tuple[str, ...] = ()
    """What its fits' `numbers` have after the usual four."""
