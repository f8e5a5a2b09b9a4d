"""Each quantity's interval and standard error, from the profiles and the curvature at the peak."""

import math

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.optimise.objective import Objective, converted
from cogfit_science.inference.optimise.profile import SAME_PEAK, profile
from cogfit_science.inference.optimise.search import Peak, evaluate, search
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.links import Link

_LOWER, _UPPER = range(2)
_MOST_PROFILES = 6


class Intervals:
    """The quantities are the parameters that a search moves, and then all the design's derived quantities."""

    def __init__(self, design: Design, free: Ints, open_ends: Flags) -> None:
        """`free` gives the parameters' places in the design. `open_ends` is by parameter and side."""
        parameters, n = [design.parameters[k] for k in free], len(free)
        self.open_ends = open_ends
        self.sources = [[j for j, p in enumerate(parameters) if p.name in d.of] for d in design.derived]
        # A monotone function of one free parameter takes that parameter's interval, and needs no profile.
        of_several = [n + d for d, sources in enumerate(self.sources) if len(sources) > 1]
        self.profiled = np.array([*range(n), *of_several], dtype=np.int64)
        self.forks = np.flatnonzero([p.forks for p in parameters])

    def __call__(
        self, objective: Objective, peaks: Floats, costs: Floats, best: int, converged: bool
    ) -> tuple[Floats, bool, Floats]:
        """Returns the highest peak, whether it converged, and the lower and upper ends of the intervals."""
        n = len(objective.free)
        ends, edges = np.empty((len(self.profiled), 2)), np.empty((len(self.profiled), 2, n))
        for tries_left in reversed(range(_MOST_PROFILES)):
            lowest_point = np.empty(n)
            lowest_cost = profile(objective, self.profiled, self.forks, peaks, costs, ends, edges, lowest_point)
            if lowest_cost > costs[best] - SAME_PEAK or not tries_left:
                break
            # A profile has come upon a higher peak than any start did.
            better, cost = np.array([lowest_point]), np.empty(1)
            _, converged = search(objective, better, cost)
            peaks, costs, best = np.vstack([peaks, better]), np.append(costs, cost), len(costs)
        return peaks[best], converged, self._natural_ends(objective, peaks[best], ends, edges)

    def _natural_ends(self, objective: Objective, peak: Floats, ends: Floats, edges: Floats) -> Floats:
        """Turns the profiles' ends into those of every quantity, by side and quantity, with NaN for an open end."""
        n = len(objective.free)
        natural = np.full((2, n + len(self.sources)), math.nan)
        ends[:n] = np.clip(ends[:n], objective.lower[:, None], objective.upper[:, None])
        natural[:, self.profiled] = ends.T
        natural[:, :n] = converted(Link.natural, objective.links, natural[:, :n])
        # An end is open if a parameter that the quantity depends on ran into the limit of the search.
        stopped = (edges <= objective.lower) & self.open_ends[:, _LOWER]
        stopped |= (edges >= objective.upper) & self.open_ends[:, _UPPER]
        for d, sources in enumerate(self.sources):
            if len(sources) == 1:
                (j,) = sources
                values = [evaluate(objective, n + d, np.where(np.arange(n) == j, end, peak)) for end in ends[j]]
                natural[:, n + d] = np.where(stopped[j, :, j], math.nan, values)[np.argsort(values)]
        if stopped.any():
            for row, index in enumerate(self.profiled):
                parameters = [index] if index < n else self.sources[index - n]
                natural[stopped[row][:, parameters].any(axis=1), index] = math.nan
        return natural


def standard_errors(peak: Peak, ends: Floats) -> Floats:
    """Gives each quantity's `se`. `ends` are its interval's, by side, and are NaN where open or not asked for."""
    return peak.errors
