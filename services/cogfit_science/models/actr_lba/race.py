"""The race of actr_lba's two chunks, and the RTs that it gives at one set of values."""

from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods import cumulative
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.race import accumulators
from cogfit_science.likelihoods.race.race import Race
from cogfit_science.numerics.arrays import Floats


class Values(NamedTuple):
    """The model's parameters, in order."""

    mu_c: float
    mu_f: float
    sigma_c: float
    sigma_f: float
    F: float
    start_range: float
    t_er: float
    lapse: float = 0

    @property
    def b(self) -> float:
        return self.F / (1 - self.start_range / 2)

    @property
    def A(self) -> float:
        return self.start_range * self.b

    def densities(self, rts: Floats) -> Floats:
        """Returns the densities of an error and of a correct response, without contaminants."""
        return cumulative.densities(RACE, np.array(self, dtype=float), _CELL, rts)

    def cumulative(self) -> tuple[Floats, Floats]:
        """Returns times, and the chance of an error and of a correct response by each."""
        return cumulative.cumulative(RACE, np.array(self, dtype=float), {"rt": np.ones(1)}, _CELL)


RACE = Race.of(
    accumulators.ACTIVATION,
    Values._fields,
    [("t_er", "mu_c", "sigma_c", "F", "start_range"), ("t_er", "mu_f", "sigma_f", "F", "start_range")],
)
_CELL = Cells.single(1, 1, len(Values._fields))
