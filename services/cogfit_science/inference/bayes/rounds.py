"""The course of a run: find the geometry, run the chains, and go on while that promises convergence.

The API plans the first round, so whatever loads Numba is imported only where a worker needs it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes.records import (
    Attempt,
    Draws,
    Geometry,
    ItemGeometry,
    Point,
    Reparameterisation,
    Sampled,
    Tuning,
)
from cogfit_science.inference.bayes.spec import MOST_STEPS, MOST_VALUES, WARM_UP, BayesSpec
from cogfit_science.inference.protocol import Findings, People, Solution

_HOPELESS = 1.2  # With this R-hat after a retry, more draws will not help.
_CLOSE = 600  # With this effective size, half as many draws again will do.
_NEARLY, _AMPLE = 0.1, 0.25
"""These are effective sizes, as shares of the draws: one that is worth adding to, and one to aim for."""


class Locating(NamedTuple):
    """The first round, which is also its one part."""

    evaluations: float = 3000
    stage: str = "warming up."

    def parts(self) -> list[Locating]:
        return [self]

    def run(self, spec: BayesSpec, people: People, rng: np.random.Generator) -> Tuning:
        from cogfit_science.inference.bayes.adaptation import warm_up

        return warm_up(spec, people, rng)

    def review(self, spec: BayesSpec, people: People, results: Sequence[Tuning]) -> Sampling:
        return Sampling(results[0], spec.draws, spec.target_accept, f"{spec.draws:,} draws for each chain.")


class OneChain(NamedTuple):
    tuning: Tuning
    number: int
    draws: int
    target_accept: float | None
    """A chain that goes on from an earlier round has none, and needs no warm-up."""

    def run(self, spec: BayesSpec, people: People, rng: np.random.Generator) -> Sampled:
        from cogfit_science.inference.bayes.chain import Chain
        from cogfit_science.inference.bayes.posterior import Posterior
        from cogfit_science.inference.bayes.target import Target

        geometry, sizes, starts, steps = self.tuning
        start = Point._make(array[self.number] for array in starts)
        chain = Chain(Target(Posterior(spec, people, geometry.condensed), geometry), start, sizes[self.number], rng)
        for _ in range(WARM_UP if self.target_accept else 0):
            chain.advance(steps, self.target_accept)
        return Sampled(chain.sample(self.draws, steps), chain.sizes)


class Sampling(NamedTuple):
    """A round with a part for each chain."""

    tuning: Tuning
    draws: int
    target_accept: float
    stage: str
    retries: int = 0
    earlier: Attempt | None = None
    extends: bool = False
    """Whether this round's draws will be added to the earlier ones, which they otherwise replace."""

    @property
    def evaluations(self) -> float:
        return 2 * (WARM_UP + self.draws) * self.tuning.steps

    def parts(self) -> list[OneChain]:
        target_accept = None if self.extends else self.target_accept
        return [OneChain(self.tuning, k, self.draws, target_accept) for k in range(len(self.tuning.sizes))]

    def so_far(self, spec: BayesSpec, people: People) -> Findings:
        from cogfit_science.inference.bayes import diagnostics, summary
        from cogfit_science.inference.bayes.posterior import Posterior

        if not self.earlier:
            return Findings()
        posterior = Posterior(spec, people)
        verdict = diagnostics.judge(posterior, self.earlier.chains, self.target_accept)
        return summary.findings(spec, posterior, *self.earlier, verdict)

    def review(self, spec: BayesSpec, people: People, results: Sequence[Sampled]) -> Sampling | Solution:
        from cogfit_science.inference.bayes import diagnostics, fidelity, summary
        from cogfit_science.inference.bayes.adaptation import relearn, with_moves
        from cogfit_science.inference.bayes.posterior import Posterior

        chains = Draws(*map(np.array, zip(*(result.draws for result in results), strict=True)))
        if self.earlier and self.extends:
            chains = Draws(*(np.concatenate(both, axis=1) for both in zip(self.earlier.chains, chains, strict=True)))
        geometry, _, _, steps = self.tuning
        posterior = Posterior(spec, people, geometry.condensed)
        whole = Posterior(spec, people) if posterior.condensed.any() else posterior
        faithful = fidelity.in_run(whole, posterior, chains)
        if not np.array_equal(faithful, posterior.condensed):
            tuning = self.tuning._replace(geometry=geometry._replace(condensed=faithful))
            stage = "starting again, since some participants' likelihoods have to be summed trial by trial."
            return Sampling(tuning, spec.draws, self.target_accept, stage, self.retries)
        verdict = diagnostics.judge(posterior, chains, self.target_accept)
        draws, is_promising = chains.logp.shape[1], not (self.retries and verdict.rhat > _HOPELESS)
        has_room = 2 * spec.chains * draws * posterior.population.values(posterior.count) <= MOST_VALUES
        if not (verdict.faults and self.retries < spec.retries and is_promising and has_room):
            return summary.summarise(spec, posterior, geometry, chains, verdict)

        sizes, starts = (
            np.array([result.sizes for result in results]),
            Point(chains.shared[:, -1], chains.us[:, -1], chains.items[:, -1]),
        )
        geometry, target_accept = with_moves(posterior, geometry, chains.shared, chains.us), self.target_accept
        tuning = self.tuning._replace(geometry=geometry, sizes=sizes, starts=starts)
        worth = verdict.ess / chains.logp.size
        if extends := not verdict.diverges and (worth >= _NEARLY or steps == MOST_STEPS):
            draws //= 2 if verdict.ess > _CLOSE else 1
            plan = f"{draws:,} more draws for each chain"
        else:
            steps = min(math.ceil(steps * np.clip(_AMPLE / worth, 1, 3)), MOST_STEPS)
            learned = relearn(posterior, geometry, chains)
            tuning, plan = tuning._replace(geometry=learned, steps=steps), f"starting again, with {steps} steps a draw"
            target_accept += (1 - target_accept) / 2 * verdict.diverges
        stage = f"{plan}, since the largest R-hat is {verdict.rhat:.3f}. {verdict.faults[0]}"
        return Sampling(tuning, draws, target_accept, stage, self.retries + 1, Attempt(geometry, chains), extends)


RECORDS = (
    Locating,
    Tuning,
    Geometry,
    ItemGeometry,
    Reparameterisation,
    Point,
    Sampling,
    OneChain,
    Sampled,
    Draws,
    Attempt,
)
