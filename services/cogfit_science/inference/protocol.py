"""What every method takes, and what it gives back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design
from cogfit_science.numerics.arrays import Floats, Trials

Z = 1.959963984540054
"""A 95% interval reaches this many standard errors each way."""

ITEMS_TABLE = "item_effects"

Status = Literal[
    "estimated", "shared", "pooled", "fixed", "derived", "at_bound", "prior", "unidentified", "trade_off", "unconverged"
]
IntervalKind = bool | Literal["asymptotic"]


class Participant(NamedTuple):
    design: Design
    trials: Trials
    """The trials carry their cells."""


class People(NamedTuple):
    names: list[str]
    design: Design
    """The design that one fit would have if it had everyone's trials."""
    each: list[Participant]


class Summary(NamedTuple):
    """Each field has a number for each of some quantities, or NaN where that quantity has none."""

    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats
    ess: Floats | None = None
    """Only a method that samples gives this and `rhat`."""
    rhat: Floats | None = None

    @classmethod
    def of_estimates(cls, estimates: Floats) -> Self:
        return cls(estimates, *np.full((3, len(estimates)), math.nan))

    @property
    def rows(self) -> Floats:
        """The numbers by quantity, with a column for each field that is given."""
        return np.array([column for column in self if column is not None]).T


class Complexity(NamedTuple):
    """The effective number of parameters of a fit that is one of a study's."""

    individual: float
    shared: float
    """The fit's part of the parameters that the study estimates."""
    study_trials: int
    """How many trials those rest on."""


@dataclass(frozen=True)
class Fit:
    """The result for one participant, or for one participant in one `by` condition."""

    summary: Summary
    """The quantities are the design's `names`: its parameters, and then its derived quantities."""
    values: Floats
    """The parameters at which the search ended, even those that have no estimate."""
    statuses: list[Status]
    loglik: float
    converged: bool
    message: str | None
    scores: dict[str, float] = field(default_factory=dict)
    borrowed: dict[str, Summary] = field(default_factory=dict)
    """By name, the quantities that this participant's cells leave open, but other participants' settle."""
    item_effects: Mapping[str, float] = field(default_factory=dict)
    """By name, the estimates of the study's random intercepts."""
    complexity: Complexity | None = None
    """Without it, each of the design's free parameters counts as one."""
    log_prior: float = math.nan
    """The normalised log prior at a posterior mode."""
    log_det_curvature: float = math.nan
    """ln det H at a peak inside the bounds, where H is minus the Hessian of the log posterior on the natural scales.

    With n free parameters, Laplace's approximation to the log evidence is
    loglik + log_prior + (n ln 2 pi - log_det_curvature) / 2.
    """

    @property
    def numbers(self) -> Floats:
        """The summary as the rows of a table of estimates."""
        return self.summary.rows


class Findings(NamedTuple):
    """What a method learns of its participants as a whole."""

    tables: Mapping[str, pa.Table] = {}
    alarms: Sequence[str] = ()
    """Warnings that come before any other."""
    files: Mapping[str, bytes] = {}


class Solution(NamedTuple):
    fits: list[Fit]
    """One for each participant, in their order."""
    findings: Findings = Findings()
