"""What a model tells the tasks and the methods about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored
from cogfit_science.reporting.drawing import Drawing
from cogfit_science.reporting.references import Reference
from cogfit_science.trials.roles import TrialFormat

ACCUMULATOR, MATCH = "accumulator", "match"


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
