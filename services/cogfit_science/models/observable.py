"""A model's distribution of choices and RTs, as far as a group's window and deadlines let it be seen."""

import numpy as np

from cogfit_science.arrays import Flags, Floats, Trials
from cogfit_science.models.protocol import Model


class Observable:
    def __init__(self, model: Model, values: Floats, trials: Trials) -> None:
        assert model.distribution
        self.times, cumulative = model.distribution(values, trials)
        masses, middles = np.diff(cumulative), (self.times[1:] + self.times[:-1]) / 2
        if "rt_min" in trials:  # a step of the grid that an end of the window cuts counts in part
            masses *= np.diff(np.clip(self.times, trials["rt_min"][0], trials["rt_max"][0])) / np.diff(self.times)
        if "deadline" in trials:
            masses *= 1 - np.searchsorted(np.sort(trials["deadline"]), middles) / len(trials["deadline"])
        self.cumulative = np.zeros(cumulative.shape)
        """Of the errors and of the correct responses, which together reach 1."""
        self.cumulative[:, 1:] = np.cumsum(masses, axis=1) / max(masses.sum(), 1e-300)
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
