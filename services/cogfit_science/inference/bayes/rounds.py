"""The course of a run: find the geometry, run the chains, and go on while that promises convergence.

The API plans the first round, so whatever loads Numba is imported only where a worker needs it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes.population import Population
from cogfit_science.inference.bayes.records import Draws, Geometry, Located, Reparameterisation, Sampled
from cogfit_science.inference.bayes.spec import DEEPEST, MOST_VALUES, WARM_UP, BayesSpec
from cogfit_science.inference.protocol import People, Solution
from cogfit_science.numerics.arrays import Floats

_HOPELESS = 1.2  # With this R-hat after a retry, more draws will not help.
_FIRST_STEPS = 15


class Locating(NamedTuple):
    """The first round, which is also its one part."""

    evaluations: float = 1500

    def parts(self) -> list[Locating]:
        return [self]

    def run(self, spec: BayesSpec, people: People, rng: np.random.Generator) -> Located:
        from cogfit_science.inference.bayes.geometry import locate
        from cogfit_science.inference.bayes.posterior import Posterior

        return locate(Posterior(spec, people), rng)

    def review(self, spec: BayesSpec, people: People, results: Sequence[Located]) -> Sampling:
        ((geometry, start),) = results
        return Sampling(geometry, np.tile(start, (spec.chains, 1)), spec.draws, spec.target_accept, _FIRST_STEPS)


class Chain(NamedTuple):
    geometry: Geometry
    start: Floats
    draws: int
    target_accept: float
    is_fresh: bool

    def run(self, spec: BayesSpec, people: People, rng: np.random.Generator) -> Sampled:
        from cogfit_science.inference.bayes.chain import sample
        from cogfit_science.inference.bayes.posterior import Posterior, Target

        target = Target(Posterior(spec, people), self.geometry)
        return sample(target, self.start, self.draws, self.target_accept, self.is_fresh, rng)


class Sampling(NamedTuple):
    """A round with a part for each chain."""

    geometry: Geometry
    starts: Floats
    draws: int
    target_accept: float
    steps: float
    """How many steps a draw is expected to take."""
    retries: int = 0
    kept: Draws | None = None
    """The draws of earlier rounds, which this round's will be added to."""

    @property
    def evaluations(self) -> float:
        return (WARM_UP + self.draws) * self.steps

    def parts(self) -> list[Chain]:
        return [Chain(self.geometry, start, self.draws, self.target_accept, not self.retries) for start in self.starts]

    def review(self, spec: BayesSpec, people: People, results: Sequence[Sampled]) -> Sampling | Solution:
        from cogfit_science.inference.bayes import diagnostics, summary
        from cogfit_science.inference.bayes.posterior import Posterior

        chains = Draws(*map(np.array, zip(*(result.draws for result in results), strict=True)))
        if self.kept:
            chains = Draws(*(np.concatenate(both, axis=1) for both in zip(self.kept, chains, strict=True)))
        population = Population(people.design, spec)
        verdict = diagnostics.judge(population, chains, self.target_accept)
        draws, steps = chains.diverging.shape[1], float(chains.n_steps.mean())
        is_promising = not (self.retries and verdict.rhat > _HOPELESS) and steps < 0.75 * 2**DEEPEST
        has_room = 2 * spec.chains * draws * len(people.names) * len(population.all_names) <= MOST_VALUES
        if not (verdict.faults and self.retries < spec.retries and is_promising and has_room):
            return summary.summarise(spec, Posterior(spec, people), self.geometry, chains, verdict)
        retry = self._replace(starts=np.array([r.last for r in results]), draws=draws, retries=self.retries + 1)
        if verdict.diverges:  # Those draws cannot be trusted.
            return retry._replace(target_accept=1 - (1 - self.target_accept) / 3, steps=2 * steps, kept=None)
        return retry._replace(steps=steps, kept=chains)


RECORDS = Locating, Located, Geometry, Reparameterisation, Sampling, Chain, Sampled, Draws
