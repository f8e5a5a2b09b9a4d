"""Gamma rates, in units of their scale."""

import math

from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race.terms import NARROW, End, averaged, nearest, store
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel, leaf
from cogfit_science.numerics.incomplete_gamma import digamma, is_upper, signed_tail


@leaf
def _end(wins: bool, k: float, u: float, f: float, by_log_f: float, step: float) -> End:
    """`f` is u times the rates' density at u, and `step` how much of the step in `signed_tail` this end counts."""
    m, by_m = signed_tail(k + 1, u)
    moment, by_moment = k * step + m * u * f, step + u * f * (by_m + m * by_log_f)
    if wins:
        return moment, f, f * (k / u - 1), by_moment, f * by_log_f
    below, by_below = step + (m * u + 1) * f / k, (by_m * u + (m * u + 1) * (by_log_f - 1 / k)) * f / k
    return u * below - moment, below, f / u, u * by_below - by_moment, by_below


@kernel
def terms(racer: Floats, times: Floats, rows: Floats) -> float:
    k, width, wins = racer[at.SHAPE], racer[at.WIDTH], racer[at.WINS] > 0
    far, near, log_gamma, psi = 1 + width / 2, nearest(width), math.lgamma(k), digamma(k)
    log_far, log_near = math.log(far), math.log(near)
    for i in range(int(racer[at.SIZE])):
        y = -racer[at.SPEED] - times[at.LOG_TIME + i]
        x = math.exp(y)
        high, low = k * (y + log_far) - x * far - log_gamma, k * (y + log_near) - x * near - log_gamma
        passed = is_upper(k + 1, x * near)
        step = 1.0 if is_upper(k + 1, x * far) and not passed else 0.0
        exponent = 0.0 if step or (passed and not wins) else max(high, low)
        ends = (
            _end(wins, k, x * far, math.exp(high - exponent), y + log_far - psi, step),
            _end(wins, k, x * near, math.exp(low - exponent), y + log_near - psi, 0.0),
        )
        value, by_y, by_shape, by_width = averaged(x, width, width * (1 + abs(k - x) + k**0.5) < NARROW, *ends)
        store(rows, i, (exponent, value + (passed and not wins), by_y, by_shape, by_width))
    return 0.0
