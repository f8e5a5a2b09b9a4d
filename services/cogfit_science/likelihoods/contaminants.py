"""When contaminant trials come, and whether a study has more of them than a model allows for.

Their times are half-Cauchy, with the participant's median RT m for a scale, which no single trial can move. That tail
covers any outlier, but is thin where most real guesses fall. So a fit that infers its limits from the data spreads a
share w = 3/4 of them evenly instead, as Ratcliff and Tuerlinckx (2002) do, up to U = m + 2 s:

    g(t) = (1 - w) 2 m / (pi (m^2 + t^2)) + w [t <= U] / U
    G(t) = (1 - w) (2 / pi) arctan(t / m) + w min(t / U, 1)
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from cogfit_science.numerics.arrays import Floats, Trials

_EVEN_SHARE, _EVEN_BEYOND = 0.75, 2.0
_ANTICIPATION = 0.1
"""A guess that is faster than this, in seconds, is so far from any decision that it biases nothing."""
_EXCESS = 1.5


class Contaminants(NamedTuple):
    typical_rt: float
    even_share: float = 0

    @classmethod
    def of(cls, trials: Trials, rts: Floats | None = None) -> Self:
        """The median is that of the `rts`, or else of all the trials, with each omission at its deadline."""
        if rts is None:
            times = np.fmin(trials["rt"], trials["deadline"]) if "deadline" in trials else trials["rt"]
            median = np.partition(times, len(times) // 2)[len(times) // 2]
        else:
            median = np.median(rts) if len(rts) else 1.0
        return cls(float(median), _EVEN_SHARE * ("sets_cut" in trials))

    @property
    def reach(self) -> float:
        """U, at which the density has a step."""
        return self.typical_rt + _EVEN_BEYOND

    def density(self, times: Floats) -> Floats:
        (m, w), reach = self, self.reach
        return (1 - w) * 2 / (np.pi * m) / (1 + (times / m) ** 2) + w / reach * (times <= reach)

    def cumulative(self, times: Floats) -> Floats:
        (m, w), reach = self, self.reach
        return (1 - w) * (2 / np.pi) * np.arctan(times / m) + w * np.minimum(times / reach, 1)


def contaminant_rts(typical_rt: float, count: int, rng: np.random.Generator) -> Floats:
    """Simulated trials have no inferred limits, so theirs are all half-Cauchy."""
    return typical_rt * np.abs(rng.standard_cauchy(count))


def has_more_guesses(each: Iterable[Trials], lapse: float, level: float) -> bool:
    """Says whether the fits have clearly more RTs that are too fast for a decision than that rate of lapses gives.

    Too fast is below Q(0.05) - 2.5 (Q(0.15) - Q(0.05)) for a fit's quantiles Q, which under 0.1% of a normal sample is.
    Their count is tested as a Poisson variable, at that significance `level`.
    """
    from scipy.special import pdtrc

    observed, expected = 0, 0.0
    for trials in each:
        if len(rts := np.sort(trials["rt"][~np.isnan(trials["rt"])])) >= 60:
            fifth, fifteenth, median = rts[np.array([1, 3, 10]) * len(rts) // 20]
            earliest = max(_ANTICIPATION, trials["rt_min"][0])
            ends = np.array([earliest, max(fifth - 2.5 * (fifteenth - fifth), earliest)])
            observed += int(np.ptp(np.searchsorted(rts, ends)))
            expected += lapse * len(rts) * np.ptp(Contaminants(median).cumulative(ends))
    return observed > _EXCESS * expected and bool(pdtrc(observed - 1, expected) < level)
