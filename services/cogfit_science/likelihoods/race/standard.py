"""An accumulator's parameters in the form that all families of rates share, and the way back for their slopes.

With F for the mean distance to the threshold, the form is: speed, the log of the rates' scale over F; the rates'
shape; and width, A / F. The density at a decision time t then depends on y = -speed - ln t, the shape and the width.
"""

from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race.layout import Distances, Rates
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import leaf
from cogfit_science.numerics.special import log

_LOGNORMAL, _TIMES, _GAMMA, _FRECHET = map(int, (Rates.LOGNORMAL, Rates.LOGNORMAL_TIMES, Rates.GAMMA, Rates.FRECHET))
_MEAN, _LEAST = int(Distances.MEAN), int(Distances.LEAST)


@leaf
def _rates(kind: float, rate: float, spread: float) -> tuple[float, float, float, float, float, float]:
    """The log scale and the shape, each followed by its slopes in the two parameters."""
    if kind in (_LOGNORMAL, _TIMES):
        sign = 1.0 if kind == _LOGNORMAL else -1.0
        return sign * rate, sign, 0.0, spread, 0.0, 1.0
    if kind == _FRECHET:
        return log(rate), 1 / rate, 0.0, spread, 0.0, 1.0
    if kind == _GAMMA:
        return log(spread), 0.0, 1 / spread, rate, 1.0, 0.0
    return log(spread), 0.0, 1 / spread, rate / spread, 1 / spread, -rate / (spread * spread)


@leaf
def _distances(kind: float, distance: float, extent: float) -> tuple[float, float, float, float, float, float]:
    """ln F and the width, each followed by its slopes in the two parameters."""
    if kind == _MEAN:
        per_share = 1 / (1 - extent / 2)
        return log(distance), 1 / distance, 0.0, extent * per_share, 0.0, per_share * per_share
    if kind == _LEAST:
        per_F = 1 / (distance + extent / 2)
        return -log(per_F), per_F, per_F / 2, extent * per_F, -extent * per_F * per_F, distance * per_F * per_F
    return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0


@leaf
def standardise(values: Floats, data: Floats, places: int, racer: Floats, chain: Floats) -> None:
    """Fill in the `racer` whose places start there, and keep in `chain` the eight slopes that `pull_back` needs."""
    rates = _rates(data[at.RATES], values[int(data[places + at.RATE])], values[int(data[places + at.SPREAD])])
    distance, extent = values[int(data[places + at.DISTANCE])], values[int(data[places + at.RANGE])]
    distances = _distances(data[at.DISTANCES], distance, extent)
    racer[at.SPEED], racer[at.SHAPE], racer[at.WIDTH] = rates[0] - distances[0], rates[3], distances[3]
    chain[0], chain[1], chain[2], chain[3] = rates[1], rates[2], rates[4], rates[5]
    chain[4], chain[5], chain[6], chain[7] = distances[1], distances[2], distances[4], distances[5]


@leaf
def pull_back(data: Floats, places: int, chain: Floats, by: tuple[float, float, float, float], found: Floats) -> None:
    """Add to a gradient what the slopes in y, the shape, the width and t0 make of it."""
    by_y, by_shape, by_width, by_t0 = by
    found[int(data[places + at.RATE])] += by_shape * chain[2] - by_y * chain[0]
    found[int(data[places + at.SPREAD])] += by_shape * chain[3] - by_y * chain[1]
    found[int(data[places + at.DISTANCE])] += by_width * chain[6] + by_y * chain[4]
    found[int(data[places + at.RANGE])] += by_width * chain[7] + by_y * chain[5]
    found[int(data[places + at.T0])] += by_t0
