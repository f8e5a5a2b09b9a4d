"""How one model's parameters drive the race."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.race import layout, rates
from cogfit_science.likelihoods.race.layout import Distances, Rates
from cogfit_science.numerics.arrays import Floats, Ints, Trials


def right_or_wrong(trials: Trials) -> Ints:
    return (~trials["correct"]).astype(np.int64)


class Form(NamedTuple):
    """In every cell, the first accumulator is that of the right answer."""

    rates: Rates
    distances: Distances
    fields: tuple[tuple[int, ...], ...]
    """For each accumulator, which of the model's parameters gives each of the layout's FIELDS."""
    winners: Callable[[Trials], Ints] = right_or_wrong

    def lineups(self, cells: Cells) -> Ints:
        """Places, by cell, accumulator and field."""
        own = np.arange(len(self.fields))[:, None] % cells.places.shape[1]
        return cells.places[:, own, self.fields]

    def pack(self, lineups: Ints, cells: Ints, winners: Ints, trials: Trials, typical: float) -> Floats:
        header = rates.address(self.rates), self.rates, self.distances
        return layout.pack(header, lineups, cells, winners, trials, typical)

    def times(self, values: Floats, lineups: Ints, which: Ints | slice, starts: Floats, scores: Floats) -> Floats:
        """Decision times in some cells, from uniform starting points and the rates' normal scores."""
        fields = layout.RATE, layout.SPREAD, layout.DISTANCE, layout.RANGE
        rate, spread, distance, extent = (values[lineups[..., field]][which] for field in fields)
        b, start_range = rates.threshold_and_range(self.distances, distance, extent)
        with np.errstate(divide="ignore", over="ignore"):  # a rate that is not positive never arrives
            return b * (1 - start_range * starts) / np.maximum(rates.at_scores(self.rates, rate, spread, scores), 0)
