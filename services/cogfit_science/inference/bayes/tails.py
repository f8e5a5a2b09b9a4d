"""The posterior density of a weighted sum x of the means, out where the fit has no draws.

The way there is cut into stretches of about one posterior SD. For each, a short chain samples the posterior f times a
narrow normal *umbrella* U(x), which holds x near the stretch's middle (Torrie & Valleau, 1977). Each of its draws theta
is then moved to either end e of the stretch. For any density w,

    p(e | data) is proportional to the mean of f(theta moved to e) w(x) / (f(theta) U(x))

with the same constant at both ends (Chen, 1994). So the stretches' ratios lead from the draws out to the last end.

A move keeps each person's z, and so takes the people along. It shifts the population's coordinates, and the items' c,
along the posterior's regression on x, which has a Jacobian of 1. The line comes from the fit's draws alone: one fitted
to a short chain follows that chain's wandering, and biases the ratio. w is the normal that fits the chain's x.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes import kernel
from cogfit_science.inference.bayes.chain import Chain
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Geometry, Point
from cogfit_science.inference.bayes.spec import TARGET_ACCEPT
from cogfit_science.inference.bayes.target import Target
from cogfit_science.numerics.arrays import Floats

_WIDTH = 0.3
"""An umbrella's SD, as a share of its stretch."""
_FIRST_SIZE, _SETTLING, _STEPS = 0.4, 12, 4
_BATCHES = 8


class _Held(NamedTuple):
    """A chain under an umbrella. Each array is by draw."""

    points: Point
    zs: Floats
    log_densities: Floats


class Tails:
    def __init__(self, posterior: Posterior, geometry: Geometry, drawn: Point, count: int) -> None:
        """Takes the fit's draws, with one chain after another, and how many draws to make for each stretch."""
        self._posterior, self._geometry, self._drawn, self._count = posterior, geometry, drawn, count

    def log_ratios(
        self, weights: Floats, ends: Floats, guess: Floats, rng: np.random.Generator
    ) -> tuple[Floats, float]:
        """Returns ln p at each of the `ends` less that at the first, and the last one's Monte Carlo error.

        The `guess` at ln p there only places the umbrellas.
        """
        places, xs = self._places(self._drawn), self._xs(self._drawn, weights)
        centre, origin = places.mean(axis=0), xs.mean()
        direction = (xs - origin) @ (places - centre) / np.square(xs - origin).sum()
        point = Point._make(array[np.abs(xs - ends[:2].mean()).argmin()] for array in self._drawn)
        stretches, last, last_x = list[tuple[float, float]](), centre, origin
        sizes = np.full(self._posterior.count + 1 + bool(len(point.items)), _FIRST_SIZE)
        for (near, far), rise in zip(pairwise(ends), np.diff(guess), strict=True):
            middle, sd = (near + far) / 2, _WIDTH * abs(far - near)
            umbrella = np.array([middle - rise / (far - near) * sd**2, sd**-2, *weights])
            expected = (last + direction * (middle - last_x))[: self._posterior.shared]
            held, point, sizes = self._hold(umbrella, expected, point, sizes, rng)
            held_xs = self._xs(held.points, weights)
            last, last_x = self._places(held.points).mean(axis=0), held_xs.mean()
            stretches.append(self._rise(held, (near, far), held_xs, direction))
        rises, variances = np.transpose(stretches)
        return np.append(0, np.cumsum(rises)), float(np.sqrt(variances.sum()))

    def _places(self, points: Point) -> Floats:
        items = self._posterior.items
        return np.hstack([points.shared, items.split(points.items).effects @ items.span])

    def _xs(self, points: Point, weights: Floats) -> Floats:
        return (points.shared[:, : len(weights)] - self._posterior.items.absorbed(points.items)) @ weights

    def _hold(
        self, umbrella: Floats, centre: Floats, start: Point, sizes: Floats, rng: np.random.Generator
    ) -> tuple[_Held, Point, Floats]:
        """Runs a chain under the umbrella. Also returns its last point and its step sizes."""
        posterior, axes, rows = self._posterior, self._geometry.axes, []
        along = umbrella[kernel.UMBRELLA_WEIGHTS :] @ axes[: posterior.terms]
        narrowing = 1 - (1 + umbrella[kernel.UMBRELLA_PRECISION] * along @ along) ** -0.5
        axes = axes - narrowing * np.outer(axes @ along, along) / (along @ along)
        posterior.packed.umbrella[:] = umbrella
        chain = Chain(Target(posterior, self._geometry._replace(centre=centre, axes=axes)), start, sizes, rng)
        for _ in range(_SETTLING + self._count // 10):
            chain.advance(_STEPS, TARGET_ACCEPT)
        for _ in range(self._count):
            chain.advance(_STEPS)
            rows.append((*chain.point, chain.position.zs.copy(), chain.position.log_density))
        posterior.packed.umbrella[:] = 0
        *points, zs, log_densities = map(np.array, zip(*rows, strict=True))
        return _Held(Point._make(points), zs, log_densities), chain.point, chain.sizes

    def _rise(self, held: _Held, ends: tuple[float, float], xs: Floats, direction: Floats) -> tuple[float, float]:
        """Returns the change in ln p over a stretch, and its variance."""
        from scipy.special import logsumexp, softmax

        posterior, items, logs = self._posterior, self._posterior.items, np.empty((2, len(xs)))
        for side, k in np.ndindex(logs.shape):
            shift = (ends[side] - xs[k]) * direction
            effects, sds = items.split(held.points.items[k])
            moved = effects + items.span @ shift[posterior.shared :]
            posterior.set_items(np.append(moved, sds))
            shared = held.points.shared[k] + shift[: posterior.shared]
            logs[side, k] = posterior.at(self._geometry.reparameterisation, shared, held.zs[k]).log_density
            logs[side, k] -= (moved**2 - effects**2) @ sds[items.term_of_item] ** -2 / 2
        logs -= held.log_densities + (xs - xs.mean()) ** 2 / (2 * xs.var() + 1e-300)
        if not np.isfinite(logs).any(axis=1).all():  # The bounds rule this end out.
            return -np.inf, 0
        near, far = softmax(logs, axis=1)
        batches = np.array([batch.sum() for batch in np.array_split(far - near, _BATCHES)])
        return float(logsumexp(logs[1]) - logsumexp(logs[0])), float(batches @ batches * _BATCHES / (_BATCHES - 1))
