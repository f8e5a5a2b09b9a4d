"""The race: each response has an accumulator, and the first to finish gives the response and its time.

`likelihoods.kernel` has its likelihood. A trial is simulated from a uniform and a normal draw for each accumulator.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from cogfit_science.likelihoods.process import FIRST_PARAMETER, ONSET, ChoiceProcess, Decisions, Distribution, Sampler
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.responses import accuracy_codes
from cogfit_science.numerics.arrays import Flags, Floats, Ints

_SCORES = np.linspace(5.5, -5.5, 70)[:, None]
_STEPS = np.linspace(0, 1, 30)[:, None]
_RATE = slice(FIRST_PARAMETER, FIRST_PARAMETER + 2)


@dataclass(frozen=True)
class Accumulator(Distribution):
    """The distribution of one accumulator's finishing time. Its first two parameters are those of its rate."""

    finish: Callable[..., Floats]
    """Gives finishing times from uniform draws for the start, normal draws for the rate, and then each parameter."""
    may_stall: bool = False
    """Whether it may never finish."""


@dataclass(frozen=True)
class Race(ChoiceProcess):
    distribution: Accumulator

    @classmethod
    def of(cls, distribution: Accumulator, names: Sequence[str], accumulators: Sequence[Sequence[str]]) -> Self:
        return cls(distribution, names, accumulators, len(accumulators), len(accumulators))

    def sampler(self, cells: Cells, rng: np.random.Generator, order: Literal["C", "F"]) -> Sampler:
        shape, lineups = (len(cells.of), self.responses), self.lineups(cells.places)
        starts, scores = (
            draw(shape[0] * shape[1]).reshape(shape, order=order) for draw in (rng.random, rng.standard_normal)
        )
        if cells.by_name:  # so that a seed gives the same trials however the responses are coded
            codes = accuracy_codes(np.arange(self.responses), cells.answers[cells.of, None])
            starts, scores = (np.take_along_axis(draws, codes, axis=1) for draws in (starts, scores))
        rows = cells.of if len(lineups) > 1 else slice(None)

        def sample(values: Floats) -> Decisions:
            fields = [values[lineups[..., field]][rows] for field in range(ONSET, lineups.shape[2])]
            arrivals = self.distribution.finish(starts, scores, *fields[1:])
            arrivals += fields[0]
            rts, winners = arrivals[:, 0], np.zeros(len(arrivals), dtype=np.int8)
            for response in range(1, self.responses):  # This has no branches, so it is much quicker than argmin.
                winners = np.maximum(winners, (arrivals[:, response] < rts) * np.int8(response))
                rts = np.minimum(rts, arrivals[:, response])
            return Decisions(rts, winners.astype(np.int64))

        return sample

    def likely_rts(self, values: Floats, cell: Cells) -> Floats:
        """Returns sorted RTs that follow the densities in one cell closely enough to integrate them.

        Each accumulator adds its times from the lowest start, and some from starts just below the threshold.
        """
        fields = values[self.lineups(cell.places)[0]].T
        starts, scores = np.zeros((len(_SCORES) + 1, 1)), np.vstack([_SCORES, _SCORES[:1]])
        starts[-1] = 1 - 1e-4
        logs = np.log(np.clip(self.distribution.finish(starts, scores, *fields[FIRST_PARAMETER:]), 1e-8, 1e8))
        fastest, medians, from_near = logs[0], logs[len(_SCORES) // 2], logs[-1]
        early = from_near + _STEPS * (np.minimum(medians, fastest + 6) - from_near)
        # A rate that passes through 0 between two scores leaves the slow tail without points.
        late = medians.min() + 8 * _STEPS * self.distribution.may_stall + 0 * fastest
        rts: Floats = np.unique(fields[ONSET] + np.exp(np.vstack([logs, early, late]).round(6)))
        return rts

    def uninformed(self, cells: Cells, responses: Ints, free: Flags) -> Flags:
        """A rate's free parameters need as many wins as there are of them."""
        rates = self.lineups(cells.places)[..., _RATE]
        pairs = rates.reshape(-1, 2)
        wins = np.bincount(rates[cells.of, responses].ravel(), minlength=len(free))[pairs]
        scarce, uninformed = free[pairs] & (wins < 2), np.zeros(len(free), dtype=bool)
        uninformed[pairs[scarce & (wins < scarce.sum(axis=1, keepdims=True))]] = True
        return uninformed
