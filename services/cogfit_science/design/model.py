"""What a model tells the tasks and the methods about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.likelihoods.chances import Chances
from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored
from cogfit_science.reporting.drawing import Drawing
from cogfit_science.reporting.references import Reference
from cogfit_science.trials.roles import TrialFormat

ACCUMULATOR, MATCH = "accumulator", "match"


class Learned(NamedTuple):
    """The variable that a learning rule gives to formulas."""

    name: str
    ends: tuple[float, float]
    """A design has each cell at these two values of it, and the model works out each trial's from those."""
    reference: float
    """The value at which estimates are reported."""


@dataclass(frozen=True)
class Model:
    name: str
    summary: str
    references: tuple[Reference, ...]
    trials: TrialFormat
    parameters: tuple[Parameter, ...]
    derived: tuple[Derived, ...]
    trade_offs: tuple[TradeOff, ...]
    kernels: Callable[[], Kernels]
    """Compiles or loads the kernels, which only a worker needs."""
    likelihood: Callable[[Trials, Mapping[str, float], Cells], Likelihood]
    """Prepares one participant's trials for the kernel, given the values of the fixed parameters."""
    effort: Callable[[Ints], Floats]
    """Gives the cost of one likelihood of so many rows, in units of 20 ns."""
    starts: int
    """How many starting points a search needs."""
    schedule: Callable[[int, np.random.Generator], Trials]
    """Makes up a task with that many trials."""
    respond: Callable[[Trials, Floats, Cells, np.random.Generator], Trials]
    """Adds one simulated person's responses to a schedule."""
    predict: Callable[[Trials, Floats, Cells, int, np.random.Generator], Floats]
    """Gives the mean RT and the accuracy over so many runs of some trials. Each row of values meets the same draws."""
    chances: Chances
    """Gives the chances of outcomes that trials could have had, which is all that the checks of fit need."""
    runs: int = 0
    """How many runs a fit's predictions average by default."""
    misses: bool = False
    """Whether a trial may have no timed response even without a deadline."""
    covariates: Callable[[Trials], dict[str, Floats]] = lambda trials: {}
    """Works out numbers from the schedule against which a fit should be checked, such as each trial's lag."""
    checked_by: tuple[str, ...] = ()
    """The roles or `covariates` by which the checks of a fit are split, unless a spec says otherwise."""
    rmse: Callable[[Trials, Cells], Callable[[Floats, np.random.Generator], float]] | None = None
    """Makes the distance between a participant's trials and one simulated run, if the model defines one."""
    responses: tuple[str, ...] = ()
    """The names of the responses of a choice model."""
    accumulators: int = 1
    """It is the number of responses if each has its own value of every parameter, and otherwise 1."""
    favours_responses: bool = False
    """Whether it may favour one named response even without a formula, and so must be told which was given."""
    figures: Mapping[str, Drawing] = field(default_factory=dict)
    """The figures that its fits have, besides those of every model."""
    tables: Callable[[Trials, Floats, Cells], dict[str, Trials]] | None = None
    """Makes the tables that its fits have besides the usual ones, from one participant's trials and values."""
    table_names: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """The names that those tables use."""
    times_errors: bool = True
    """Whether it predicts the RTs of errors."""
    history_effort: Callable[[pa.Table, Ints], Floats] | None = None
    """Adds to `effort` what depends on the trials themselves, given each fit's rows in turn and how many it has."""
    learned: Learned | None = None
    forecasts: Callable[[Trials, Floats, Floats, Cells], dict[str, Trials]] | None = None
    """It is like `tables`, but after the values it also takes the independent ways in which they may be off."""
    summarise: Callable[[Mapping[str, pa.Table]], dict[str, pa.Table]] = lambda tables: {}
    """Makes further tables from those of all a job's fits."""
    rates: tuple[str, ...] = ()
    """Its rates of forgetting, which get the status `trade_off` where another parameter leaves them open."""

    @property
    def built_in(self) -> set[str]:
        """The variables that formulas have without the data."""
        factors = {ACCUMULATOR, MATCH} if self.accumulators > 1 else set()
        return factors | {self.learned.name} if self.learned else factors

    @property
    def names(self) -> list[str]:
        """The names of the parameters, and then of the derived quantities."""
        return [p.name for p in self.parameters] + [d.name for d in self.derived]

    def alike(self, count: int) -> Cells:
        """Returns the cells of trials that all have one value of each parameter."""
        return Cells.single(count, self.accumulators, len(self.parameters))

    def simulate(self, values: Mapping[str, float], count: int, rng: np.random.Generator) -> Trials:
        schedule, row = self.schedule(count, rng), np.array([values[p.name] for p in self.parameters], dtype=float)
        return self.respond(schedule, row, self.alike(len(scored(schedule))), rng)
