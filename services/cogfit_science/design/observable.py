"""A model's distribution of choices and RTs, as far as a group's window and deadlines let it be seen."""

import numpy as np

from cogfit_science.design.design import CELL, Design
from cogfit_science.numerics.arrays import Flags, Floats, Trials

_MOST_CELLS = 32


class Observable:
    def __init__(self, design: Design, values: Floats, trials: Trials, among: Flags | None = None) -> None:
        """Over the group's responses, or those `among` some. With many cells, an even sample stands for them."""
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
        """Of the errors and of the correct responses, which together reach 1."""
        if len(parts) > 1:
            self.times = np.unique(np.concatenate([times for _, times, _ in parts]))
            each = [[share * np.interp(self.times, times, row) for row in rows] for share, times, rows in parts]
            self.cumulative = np.sum(each, axis=0)
        self.accuracy = float(self.cumulative[1, -1])

    def places(self, rts: Floats, correct: Flags) -> Floats:
        """Uniform from 0 to 1, if the model is right."""
        errors, corrects = (np.interp(rts, self.times, row) for row in self.cumulative)
        places: Floats = np.where(correct, 1 - self.accuracy + corrects, errors)
        return places

    def quantiles(self, correct: bool | None, shares: Floats | float) -> Floats:
        """Of one kind of response, or of both."""
        own = self.cumulative.sum(axis=0) if correct is None else self.cumulative[int(correct)]
        found: Floats = np.interp(shares * own[-1], own, self.times)
        return found


def _seen(design: Design, slots: Floats, trials: Trials, cell: int) -> tuple[Floats, Floats]:
    assert design.model.distribution
    times, cumulative = design.model.distribution(slots, trials, design.places[cell])
    masses, middles = np.diff(cumulative), (times[1:] + times[:-1]) / 2
    if "rt_min" in trials:  # a step of the grid that an end of the window cuts counts in part
        masses *= np.diff(np.clip(times, trials["rt_min"][0], trials["rt_max"][0])) / np.diff(times)
    if "deadline" in trials:
        deadlines = np.sort(trials["deadline"][trials[CELL] == cell])
        masses *= 1 - np.searchsorted(deadlines, middles) / len(deadlines)
    seen = np.zeros(cumulative.shape)
    seen[:, 1:] = np.cumsum(masses, axis=1) / max(masses.sum(), 1e-300)
    return times, seen
