"""A model's distribution of choices and RTs, as far as a participant's window and deadlines let it be seen.

With dF(r, t) for a cell's chance of response r at the time t, what is seen is in proportion to

    dF(r, t) [t is in the window] P(deadline > t).

Each cell's is scaled to add up to 1, and the cells are mixed by their shares of the responses.
"""

import numpy as np

from cogfit_science.design.design import CELL, Design
from cogfit_science.likelihoods.observation import window_of
from cogfit_science.numerics.arrays import Flags, Floats, Trials

_MOST_CELLS = 32


class Observable:
    def __init__(self, design: Design, values: Floats, trials: Trials, among: Flags | None = None) -> None:
        """It covers all the responses, or those `among` some. With many cells, an even sample stands for them."""
        responded = ~np.isnan(trials["rt"]) if among is None else ~np.isnan(trials["rt"]) & among
        counts = np.bincount(trials[CELL][responded])
        if np.count_nonzero(counts) > _MOST_CELLS:
            ranks = (np.arange(_MOST_CELLS) + 0.5) * counts.sum() / _MOST_CELLS
            counts = np.bincount(np.searchsorted(counts.cumsum(), ranks))
        slots = design.slots_at(values)
        parts = [
            (counts[cell] / counts.sum(), *_seen(design, slots, trials, cell)) for cell in counts.nonzero()[0].tolist()
        ]
        _, self.times, self.cumulative = parts[0]
        """The chance of an error and of a correct response by each time. The two together reach 1."""
        if len(parts) > 1:
            self.times = np.unique(np.concatenate([times for _, times, _ in parts]))
            weighted = [[share * np.interp(self.times, times, row) for row in rows] for share, times, rows in parts]
            self.cumulative = np.sum(weighted, axis=0)
        self.accuracy = float(self.cumulative[1, -1])

    def places(self, rts: Floats, correct: Flags) -> Floats:
        """Gives each response a place that is uniform from 0 to 1 if the model is right, with the errors first."""
        errors, corrects = (np.interp(rts, self.times, row) for row in self.cumulative)
        places: Floats = np.where(correct, 1 - self.accuracy + corrects, errors)
        return places

    def quantiles(self, correct: bool | None, shares: Floats | float) -> Floats:
        """Returns quantiles of the correct RTs, of the errors', or of all."""
        chances = self.cumulative.sum(axis=0) if correct is None else self.cumulative[int(correct)]
        rts: Floats = np.interp(shares * chances[-1], chances, self.times)
        return rts


def _seen(design: Design, slots: Floats, trials: Trials, cell: int) -> tuple[Floats, Floats]:
    assert design.model.distribution
    times, cumulative = design.model.distribution(slots, trials, design.cells(trials).only(cell))
    masses, middles = np.diff(cumulative), (times[1:] + times[:-1]) / 2
    if window := window_of(trials):  # a step of the grid that an end of the window cuts counts in part
        masses *= np.diff(np.clip(times, *window)) / np.diff(times)
    if "deadline" in trials:
        deadlines = np.sort(trials["deadline"][trials[CELL] == cell])
        masses *= 1 - np.searchsorted(deadlines, middles) / len(deadlines)
    seen = np.zeros(cumulative.shape)
    seen[:, 1:] = np.cumsum(masses, axis=1) / max(masses.sum(), 1e-300)
    return times, seen
