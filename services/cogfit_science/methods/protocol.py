"""What a method takes from a model, and what it gives back for one group."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from cogfit_science.arrays import Floats, Trials
from cogfit_science.models.design import Design
from cogfit_science.models.protocol import Model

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


Fitter = Callable[[Design, Trials, np.random.Generator], Fit]


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    uses_priors: bool
    fitter: Callable[[Any], Fitter]
    """From the method's own spec."""
    evaluations: Callable[[Any], int]
    """Roughly how often one fit evaluates the likelihood, which sets how many fits share a unit."""
    describe: Callable[[Any], str]
    """Sentences for a methods section, from its spec."""
    complete: Callable[[Any, Model], Any] = lambda spec, model: spec
    """Fills in what the method's spec leaves to the model."""
    suits: Callable[[Model], bool] = lambda model: True
    allows_ridges: bool = False
    """Whether it runs, with a warning, where the data cannot tell the free parameters apart."""
    scores: tuple[str, ...] = ()
    """The names of what it reports for each fit besides the log-likelihood."""
    caution: str = ""
