"""Fréchet rates, in units of their scale. With s for 1 / shape and q = u^(-1/s), a rate is under u with chance e^-q."""

import math

from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race.terms import NARROW, End, averaged, nearest, store
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel, leaf
from cogfit_science.numerics.incomplete_gamma import digamma, is_upper, signed_tail

_FURTHEST = 25.0  # of ln q, by which the log density is -7e10


@leaf
def _end(wins: bool, s: float, u: float, log_q: float, exponent: float, step: float, by_step: float) -> End:
    """`step` is how much of the step in `signed_tail` this end counts."""
    q = math.exp(log_q)
    below, (m, by_m) = math.exp(-q - exponent), signed_tail(1 - s, q)
    f = q * below / s
    moment, by_moment = step - m * q * u * below, by_step + u * f * (s * (by_m + m * log_q) + log_q)
    if wins:
        return moment, f, f * (q - 1) / (s * u), by_moment, f * ((q - 1) * log_q - 1) / s
    return u * below - moment, below, f / u, u * f * log_q - by_moment, f * log_q


@kernel
def terms(racer: Floats, times: Floats, rows: Floats) -> float:
    s, width, wins = racer[at.SHAPE], racer[at.WIDTH], racer[at.WINS] > 0
    far, near, whole, psi = 1 + width / 2, nearest(width), math.exp(math.lgamma(1 - s)), digamma(1 - s)
    log_far, log_near = math.log(far), math.log(near)
    for i in range(int(racer[at.SIZE])):
        y = -racer[at.SPEED] - times[at.LOG_TIME + i]
        high, low = min(-(y + log_far) / s, _FURTHEST), min(-(y + log_near) / s, _FURTHEST + 1)
        x, q, q_near = math.exp(y), math.exp(high), math.exp(low)
        step = whole if is_upper(1 - s, q_near) and not is_upper(1 - s, q) else 0.0
        exponent = -q + (low if wins and low < 0 else 0.0)
        scaled = step * math.exp(q) if step else 0.0
        ends = (
            _end(wins, s, x * far, high, exponent, scaled, -scaled * psi),
            _end(wins, s, x * near, low, exponent, 0.0, 0.0),
        )
        value, by_y, by_shape, by_width = averaged(x, width, width * (1 + (1 + q) / s) < NARROW, *ends)
        store(rows, i, (exponent, value, by_y, by_shape, by_width))
    return 0.0
