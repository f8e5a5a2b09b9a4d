"""What a learning rule tells the model that it is part of."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.model import Learned
from cogfit_science.design.parameters import Parameter
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.models.learning.rows import States
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.reporting.references import Reference
from cogfit_science.trials.roles import TrialFormat


class History(NamedTuple):
    """One participant's trials, ready for a rule's kernel."""

    data: Floats
    """The data of `rows` follow these."""
    states: States
    first_state: int
    """Where in the data the kernel leaves the states."""


class Rule(NamedTuple):
    variable: Learned
    parameters: tuple[Parameter, ...]
    """The model's own, with the formulas that they now have by default, and then the rule's."""
    added_to: int | None
    """The parameter that the variable is just added to, if no formula names it."""
    references: tuple[Reference, ...]
    trials: TrialFormat
    kernel: Callable[[], int]
    history: Callable[[Trials, Cells, int], History]
    """It takes the address of the kernel that is to get the states."""
    schedule: Callable[[int, np.random.Generator], Trials]
    covariates: Callable[[Trials], dict[str, Floats]]
    checked_by: str
    columns: tuple[str, ...]
    table: Callable[[Trials, Cells, Floats], Trials]
    """Makes the table `learning`, from the states."""
    feedback: Callable[[Trials, np.random.Generator], Callable[[Trials], Trials]] | None = None
    """If the states depend on the responses, this takes a schedule and makes what adds the responses' outcomes."""
    effort: Callable[[pa.Table, Ints], Floats] | None = None
    rates: tuple[str, ...] = ()
    """These two are as in `Model`."""
