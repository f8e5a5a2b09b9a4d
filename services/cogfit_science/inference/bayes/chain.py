"""One chain, which takes the steps of `moves`."""

import numpy as np

from cogfit_science.inference.bayes import moves
from cogfit_science.inference.bayes.posterior import Target
from cogfit_science.inference.bayes.records import Draws, Point
from cogfit_science.numerics.arrays import Floats

_STUCK = 30
"""A chain has diverged while it has rejected this many of the population's moves in a row."""
_TUNING_RATE = 8


class Chain:
    def __init__(self, target: Target, start: Point, sizes: Floats, rng: np.random.Generator) -> None:
        self.target, self._rng, posterior = target, rng, target.posterior
        q, self._coordinates = target.whitened(*start), posterior.shared + start.us.size
        self.position, self._spare = target.position(q), target.position(q)
        self.sizes = sizes.copy()
        """Each person's step size, and then the population's."""
        momenta = rng.standard_normal(posterior.shared), rng.standard_normal(start.us.shape)
        levels = rng.uniform(-1, 1, len(sizes))
        self._motion = moves.Motion(q[: posterior.shared], *momenta, levels, self.sizes, np.ones(len(sizes)))
        shifts = posterior.packed.expected @ target.geometry.axes[: posterior.terms]
        self._shifts, self._rejections, self._tunings = (shifts @ shifts.mT).mean(axis=0), 0, 0

    @property
    def point(self) -> Point:
        return Point(self.position.shared.copy(), self.position.us.copy())

    def advance(self, steps: int, target_accept: float | None = None) -> None:
        """With a target, this tunes the step sizes, by less and less."""
        rate = _TUNING_RATE / (self._tunings + 2 * _TUNING_RATE + steps) if target_accept else 0.0
        noise = self._rng.standard_normal((steps, self._coordinates))
        lots, target = self._rng.random((steps, 2, len(self.sizes))), self.target
        state = self.position, self._spare, self._motion
        accepted = moves.advance(
            target.posterior.packed, target.geometry, self._shifts, *state, noise, lots, rate, target_accept or 0.0
        )
        if accepted % 2:
            self.position, self._spare = self._spare, self.position
        self._rejections, self._tunings = 0 if accepted else self._rejections + steps, self._tunings + steps

    def sample(self, draws: int, steps: int) -> Draws:
        """Keeps a draw after every so many steps."""
        rows = []
        for _ in range(draws):
            self.advance(steps)
            log_density = self.position.log_density + self.target.log_jacobian
            stats = self._rejections >= _STUCK, steps, self.sizes[-1], log_density
            rows.append((*self.point, self.position.frame.root.copy(), *stats))
        return Draws(*map(np.array, zip(*rows, strict=True)))
