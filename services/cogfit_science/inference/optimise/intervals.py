"""Each quantity's interval and standard error, from the profiles and the curvature at the peak.

Without priors, the usual cut-off Z = 1.96 on the root of the deviance gives intervals that are too short in two ways.

1. With k free parameters and n trials, the deviance is too large by a share of order k / n (Bartlett, 1937). So Z^2 is
   multiplied by 1 + 2 k / n, where the 2 comes from simulations of the races.
2. The non-decision time is the edge of the RTs' range, so its estimate errs upwards. The deviance of such an edge is
   chi-squared with two degrees of freedom, not one, and the lower end takes its 97.5% point: Z^2 = -2 ln 0.025.

Priors keep a fit away from the extremes that cause both, and `map` needs neither.

The standard error is the longer arm of the interval, over 1.96. So the estimate give or take 1.96 of them covers the
truth at least as often as the interval does, however skewed the profile is.
"""

import math

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.optimise.objective import Objective, converted
from cogfit_science.inference.optimise.profile import SAME_PEAK, profile
from cogfit_science.inference.optimise.search import Peak, evaluate, search
from cogfit_science.inference.protocol import Z
from cogfit_science.models.shared_parameters import is_onset
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.links import Link

_LOWER, _UPPER = range(2)
_MOST_PROFILES = 6
_Z_OF_EDGE = math.sqrt(-2 * math.log(0.025))


class Intervals:
    """The quantities are the parameters that a search moves, and then all the design's derived quantities."""

    def __init__(self, design: Design, free: Ints, open_ends: Flags, calibrated: bool = True) -> None:
        """`free` gives the parameters' places in the design. `open_ends` is by parameter and side.

        Unless they are `calibrated`, the cut-off is always 1.96, and the standard errors are from the curvature.
        """
        parameters, n = [design.parameters[k] for k in free], len(free)
        self.open_ends = open_ends
        self.sources = [[j for j, p in enumerate(parameters) if p.name in d.of] for d in design.derived]
        # A monotone function of one free parameter takes that parameter's interval, and needs no profile.
        of_several = [n + d for d, sources in enumerate(self.sources) if len(sources) > 1]
        self.profiled = np.array([*range(n), *of_several], dtype=np.int64)
        self.forks = np.flatnonzero([p.forks for p in parameters])
        self.calibrated, self.cutoffs = calibrated, np.full((len(self.profiled), 2), Z)
        self.widens = calibrated and not any(setting.prior for setting in design.settings.values())
        self.cutoffs[np.flatnonzero([self.widens and is_onset(p.name) for p in parameters]), _LOWER] = _Z_OF_EDGE
        if calibrated and n:  # A derived quantity takes the most that any parameter needs.
            self.cutoffs *= np.pad([p.widening for p in parameters], (0, len(of_several)), "maximum")[:, None]

    def __call__(
        self, objective: Objective, peaks: Floats, costs: Floats, best: int, converged: bool, trials: int
    ) -> tuple[Floats, bool, Floats]:
        """Returns the highest peak, whether it converged, and the lower and upper ends of the intervals."""
        n = len(objective.free)
        cutoffs = self.cutoffs * math.sqrt(1 + self.widens * 2 * n / trials)
        ends, edges = np.empty((len(self.profiled), 2)), np.empty((len(self.profiled), 2, n))
        for tries_left in reversed(range(_MOST_PROFILES)):
            lowest_point = np.empty(n)
            lowest_cost = profile(
                objective, self.profiled, cutoffs, self.forks, peaks, costs, ends, edges, lowest_point
            )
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

    def standard_errors(self, peak: Peak, ends: Floats) -> Floats:
        """`ends` are the intervals', by side. The curvature stands in for an arm that is open, absent or 0."""
        arms = np.abs(ends - peak.estimates) / Z
        return np.fmax(*np.where(arms > 0, arms, peak.errors)) if self.calibrated else peak.errors
