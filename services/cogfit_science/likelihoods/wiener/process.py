"""One walk between two bounds, each of which is a response (Ratcliff & McKoon, 2008).

A trial draws its drift, its start and its non-decision time, and then its first passage from `passage`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from cogfit_science.likelihoods.process import ONSET, ChoiceProcess, Decisions, Distribution, Sampler, kernels_in
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Floats

ARGUMENTS = ("v", "a", "w", "sv", "st0", "sw", "drift_bias")
"""Those that are most often fixed come last, where they cost nothing."""
RESPONSES = 2
MARGIN = 1e-9
"""A start is kept this far inside the bounds, on which a decision would take no time."""


@dataclass(frozen=True)
class Wiener(ChoiceProcess):
    @classmethod
    def of(cls, names: Sequence[str], upper: int) -> Self:
        """`upper` is the index of the response at the upper bound."""
        distribution = Distribution(kernels_in("wiener.kernel"), upper, takes_log_times=False)
        return cls(distribution, names, [("t0", *ARGUMENTS)], RESPONSES, RESPONSES)

    def sampler(self, cells: Cells, rng: np.random.Generator, order: Literal["C", "F"]) -> Sampler:
        from cogfit_science.likelihoods.wiener.passage import first_passages

        upper, places = int(self.distribution.option), self.lineups(cells.places)[cells.of, 0, ONSET:].T
        scores, uniforms = rng.standard_normal(len(cells.of)), rng.random((4, len(cells.of)))
        towards_answer = np.where(cells.answers[cells.of] == upper, 1, -1)

        def sample(values: Floats) -> Decisions:
            t0, v, a, w, sv, st0, sw, drift_bias = values[places]
            starts = w + np.minimum(sw, 2 * np.minimum(w, 1 - w)) * (uniforms[0] - 0.5)
            drifts = (towards_answer * v + drift_bias + sv * scores) * a
            times, is_upper = first_passages(starts.clip(MARGIN, 1 - MARGIN), drifts, uniforms[2:])
            return Decisions(t0 + st0 * uniforms[1] + times * a**2, np.where(is_upper, upper, 1 - upper))

        return sample
