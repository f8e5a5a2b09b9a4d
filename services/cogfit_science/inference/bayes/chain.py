"""One chain, which takes the steps of `moves`."""

from statistics import median

import numpy as np

from cogfit_science.inference.bayes import moves
from cogfit_science.inference.bayes.records import Draws, Point
from cogfit_science.inference.bayes.target import Target
from cogfit_science.numerics.arrays import Floats

_STUCK = 30
"""A chain has diverged while it has rejected this many of the population's moves in a row."""
_TUNING_RATE = 8
_MOST_STEPS_A_SWEEP = 4


class Chain:
    """Only one chain at a time can use a posterior, whose items it sets."""

    def __init__(self, target: Target, start: Point, sizes: Floats, rng: np.random.Generator) -> None:
        self.target, self._rng, posterior = target, rng, target.posterior
        q, blocks = target.whitened(start), posterior.count + 1
        (self.position, self._rest), (self._spare, _) = target.position(q), target.position(q)
        self.sizes = sizes.copy()
        """Each person's step size, then the population's, and then any of the items'."""
        momenta = rng.standard_normal(posterior.shared), rng.standard_normal(start.us.shape)
        levels, acceptance = rng.uniform(-1, 1, len(sizes)), np.ones(len(sizes))
        of_people, of_items = zip(*(np.split(each, [blocks]) for each in (levels, self.sizes, acceptance)), strict=True)
        self._motion, self._items = moves.Motion(q[: posterior.shared], *momenta, *of_people), start.items
        point = q[posterior.shared : target.common]
        self._item_motion = moves.Motion(point, rng.standard_normal(len(point)), momenta[1], *of_items)
        shifts = posterior.packed.expected @ target.geometry.axes[: posterior.terms]
        self._shifts, self._rejections, self._tunings = (shifts @ shifts.mT).mean(axis=0), 0, 0

    @property
    def point(self) -> Point:
        return Point(self.position.shared.copy(), self.position.us.copy(), self._items)

    def advance(self, steps: int, target_accept: float | None = None) -> int:
        """Takes about so many of the population's steps, in whole sweeps, and returns how many it took.

        A sweep has as many of those steps as one of a typical person's is long, since each costs a likelihood. With a
        target, this tunes the step sizes, by less and less.
        """
        motion, target = self._motion, self.target
        each = min(max(round(median(motion.sizes[:-1].tolist()) / motion.sizes[-1]), 1), _MOST_STEPS_A_SWEEP, steps)
        sweeps = round(steps / each)
        rate = _TUNING_RATE / (self._tunings + 2 * _TUNING_RATE + sweeps) if target_accept else 0.0
        (people, size), in_all, rng = motion.momenta.shape, target.geometry.moves.sum(), self._rng
        of_people = rng.standard_normal((sweeps, in_all, size)), rng.random((sweeps, in_all, moves.LOTS_A_MOVE))
        of_population = rng.standard_normal((sweeps, each, len(motion.q))), rng.random((sweeps, people + each))
        state = self.position, self._spare, motion, moves.Chance(*of_people, *of_population)
        accepted = moves.advance(
            target.posterior.packed, target.geometry, self._shifts, *state, rate, target_accept or 0.0
        )
        if accepted % 2:
            self.position, self._spare = self._spare, self.position
        if len(self._items):
            self._move_items(steps, rate, target_accept or 0.0)
        self._rejections, self._tunings = 0 if accepted else self._rejections + sweeps * each, self._tunings + sweeps
        return int(sweeps * each)

    def _move_items(self, steps: int, rate: float, target_accept: float) -> None:
        motion, target, rng = self._item_motion, self.target, self._rng
        (height, gradient), (end, turned) = target.given_people(motion.q, self.position), np.empty((2, len(motion.q)))
        for lot in rng.integers(len(moves.SHARES), size=steps):
            size, noise = motion.sizes[0] * moves.SHARES[lot], rng.standard_normal(len(end))
            moves.set_out(motion.q, gradient, size, noise, motion.momentum, end, turned, moves.FRICTION)
            with np.errstate(all="ignore"):  # An impossible point has no gradient, and is rejected.
                end_height, end_gradient = target.given_people(end, self.position)
            if moves.arrive(end, end_gradient, size, end_height - height, motion.momentum, turned, motion, 0):
                motion.q[:], height, gradient = end, end_height, end_gradient
            moves.tune(motion, rate, target_accept)
        placed = target.items.place(motion.q)
        self._items, self._rest = placed.values, target.log_jacobian + placed.log_density
        target.posterior.set_items(self._items)
        self.position = target.posterior.at(target.maps, self.position.shared, self.position.zs)

    def sample(self, draws: int, steps: int) -> Draws:
        """Keeps a draw after every so many steps."""
        rows = []
        for _ in range(draws):
            taken = self.advance(steps)
            stats = self._rejections >= _STUCK, taken, self._motion.sizes[-1], self.position.log_density + self._rest
            rows.append((*self.point, self.position.frame.root.copy(), *stats))
        return Draws(*map(np.array, zip(*rows, strict=True)))
