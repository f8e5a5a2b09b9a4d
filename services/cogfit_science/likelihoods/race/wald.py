"""An accumulator that diffuses to its threshold, with the drift v >= 0 and the noise s (Tillman et al., 2020).

Its distance is uniform from B to B + A. At the time t, measure that distance and the drift's progress in units of the
noise's SD, as u = distance / (s sqrt t) and c = v sqrt(t) / s. With z = u - c, and M for Mills' ratio, one distance has

    t f(t) = u phi(z)        S(t) = Phi(z) - T,   where T = e^(2 u c) Phi(-u - c) = phi(z) M(u + c).

`ballistic` averages both over u, and the density is the same function of u and c as that of `normal`. The survivor has

    dS/du = 2 phi(z) - 2 c T        dS/dc = -2 u T
    the antiderivative z Phi(z) + phi(z) - Q,   where Q = (T + Phi(z) - 1) / (2 c)
    dQ/dc = (phi(z) (u M - 1) - Q) / c.

Those quotients cancel as c nears 0. There, with M and its derivatives at u + c, for which M'(y) = y M - 1,

    Q = phi(z) (M' - c M'' + 2 c^2 M''' / 3 - c^3 M'''' / 3)
    dQ/dc = phi(z) (M'' - M - 2 c M''' / 3 + c^2 M'''' / 3).
"""

import math
from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.race import ballistic, tails
from cogfit_science.likelihoods.race.ballistic import NARROW, RATE, SPREAD, Distances, End, Terms, averaged, parameter
from cogfit_science.likelihoods.race.normal import density_end
from cogfit_science.likelihoods.race.tails import Tail, closest_to_zero, step_between
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select, stack

# These rows follow those of `tails`. They hold sqrt(t) / s, and 1 / c unless c is small, in which case they hold 0.
_ROOT, _MEAN_DISTANCE, _PROGRESS, _PER_PROGRESS, _WORK = range(tails.WORK, tails.WORK + 5 * BLOCK, BLOCK)
_SMALL_PROGRESS = 2e-3


class Wald(NamedTuple):
    drift: float
    per_noise: float
    distances: Distances


@inline
def _at(shared: Wald | None, inputs: Floats, i: int) -> Wald:
    if shared is None:
        return Wald(parameter(inputs, RATE, i), 1 / parameter(inputs, SPREAD, i), ballistic.least_distance(inputs, i))
    return shared


@inline
def _q_by_series(u: float, c: float, end: Tail) -> tuple[float, float]:
    y, mills = u + c, -end.shifted
    first = y * mills - 1
    second = y * first + mills
    third = y * second + 2 * first
    rest = c * (2 / 3 * third - c / 3 * (y * third + 3 * second))
    return end.phi * (first - c * (second - rest)), end.phi * (second - mills - rest)


@inline
def _survivor_end(u: float, c: float, per_c: float, end: Tail, step: float, any_small: bool) -> End:
    """`step` is how much of the step in Phi this end counts. Q may lack a constant that both ends share."""
    below, returned = step + end.phi * end.mills, -end.phi * end.shifted
    q = (returned + below) * per_c / 2
    d_q = (u * returned - end.phi - q) * per_c
    if any_small:
        q_series, d_q_series = _q_by_series(u, c, end)
        q, d_q = select(per_c > 0, q, q_series), select(per_c > 0, d_q, d_q_series)
    antiderivative = end.z * below + end.phi - q
    return End(antiderivative, below - returned, 2 * (end.phi - c * returned), -below - d_q, -2 * u * returned)


@inline
def _store(outputs: Floats, work: Floats, i: int, terms: Terms, wald: Wald) -> None:
    d_log_c = terms.d_shape * work[_PROGRESS + i]
    d_noise = -(terms.d_y + d_log_c) * wald.per_noise
    ballistic.store(outputs, i, terms, terms.d_shape * work[_ROOT + i], d_noise, wald.distances)
    outputs[block.D_LOG_TIME + i] = (d_log_c - terms.d_y) / 2  # unlike a ballistic one's, u falls as sqrt(t)


@inline
def _survivors(inputs: Floats, outputs: Floats, work: Floats, shared: Wald | None, any_small: bool) -> None:
    for i in range(int(inputs[block.SIZE])):
        wald, (peak, far, near) = _at(shared, inputs, i), tails.ends(work, i)
        x, c, per_c = work[_MEAN_DISTANCE + i], work[_PROGRESS + i], work[_PER_PROGRESS + i]
        width = wald.distances.width
        far_end = _survivor_end(x * (1 + width / 2), c, per_c, far, step_between(far.z, near.z), any_small)
        near_end = _survivor_end(x * (1 - width / 2), c, per_c, near, 0.0, any_small)
        terms = averaged(-peak, x, width, x * width * (1 + abs(far.z)) < NARROW, far_end, near_end)
        value = terms.value + select(near.z > 0, 1.0, 0.0)
        _store(outputs, work, i, Terms(-peak, value, terms.d_y, terms.d_shape, terms.d_width), wald)


@inline
def _fill(inputs: Floats, times: Floats, outputs: Floats, shared: Wald | None) -> None:
    size, wins, work = int(inputs[block.SIZE]), inputs[block.FUNCTION] == ballistic.DENSITY, stack(_WORK)
    for i in range(size):
        wald = _at(shared, inputs, i)
        work[_ROOT + i] = root = math.sqrt(times[block.TIME + i]) * wald.per_noise
        work[_MEAN_DISTANCE + i] = x = wald.distances.mean * root * times[block.PER_TIME + i]
        work[_PROGRESS + i] = c = wald.drift * root
        z_far, z_near = x * (1 + wald.distances.width / 2) - c, x * (1 - wald.distances.width / 2) - c
        tails.place(work, i, z_far, z_near, closest_to_zero(z_far, select(wins, z_near, -math.inf)))
    tails.evaluate(work, size)

    if wins:
        for i in range(size):
            wald, (peak, far, near) = _at(shared, inputs, i), tails.ends(work, i)
            x, c, width = work[_MEAN_DISTANCE + i], work[_PROGRESS + i], wald.distances.width
            far_end = density_end(x * (1 + width / 2), c, far, step_between(far.z, near.z))
            near_end = density_end(x * (1 - width / 2), c, near, 0.0)
            terms = averaged(-peak, x, width, x * width * (1 + abs(far.z)) < NARROW, far_end, near_end)
            _store(outputs, work, i, terms, wald)
        return

    small = 0
    for i in range(size):
        c = work[_PROGRESS + i]
        work[_PER_PROGRESS + i] = select(c < _SMALL_PROGRESS, 0.0, 1 / c)
        small += c < _SMALL_PROGRESS
    for i in range(size):
        tails.shift_far(work, i, -2 * work[_PROGRESS + i])
    for i in range(size):
        tails.shift_near(work, i, -2 * work[_PROGRESS + i])
    if small:  # as a constant, the flag spares the usual loop the series
        _survivors(inputs, outputs, work, shared, True)
    else:
        _survivors(inputs, outputs, work, shared, False)


@kernel
def shared(inputs: Floats, times: Floats, outputs: Floats) -> float:
    _fill(inputs, times, outputs, _at(None, inputs, 0))
    return 0.0


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    _fill(inputs, times, outputs, None)
    return 0.0
