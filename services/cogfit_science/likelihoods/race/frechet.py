"""A ballistic accumulator whose rates are Fréchet, with scale v and shape 1 / s, where s = sv (Terry et al., 2015).

In the terms of `ballistic`, with q = u^(-1/s) and Gamma(., q) for the upper incomplete gamma function, the two
functions to average have these antiderivatives:

    u g(u) = q e^-q / s:  Gamma(1 - s, q)            G(u) = e^-q:  u e^-q - Gamma(1 - s, q).
"""

import math

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.race import ballistic
from cogfit_science.likelihoods.race.ballistic import (
    NARROW,
    NEEDED_RATES,
    RATE,
    SPREAD,
    End,
    averaged,
    nearest,
    parameter,
)
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel, leaf, stack
from cogfit_science.numerics.incomplete_gamma import digamma, is_upper, signed_tail

_FURTHEST = 25.0  # of ln q, by which the log density is -7e10


@leaf
def _end(wins: bool, s: float, u: float, log_q: float, exponent: float, step: float, d_step: float) -> End:
    """`step` is how much of the step in `signed_tail` this end counts, and `d_step` its derivative in s."""
    q = math.exp(log_q)
    below, (tail, d_tail) = math.exp(-q - exponent), signed_tail(1 - s, q)
    density = q * below / s
    moment, d_moment = step - tail * q * u * below, d_step + u * density * (s * (d_tail + tail * log_q) + log_q)
    if wins:
        return End(moment, density, density * (q - 1) / (s * u), d_moment, density * ((q - 1) * log_q - 1) / s)
    return End(u * below - moment, below, density / u, u * density * log_q - d_moment, density * log_q)


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    wins, work = inputs[block.FUNCTION] == ballistic.DENSITY, stack(NEEDED_RATES)
    ballistic.list_needed_rates(inputs, times, RATE, work)
    s = whole = psi = math.nan
    for i in range(int(inputs[block.SIZE])):
        if parameter(inputs, SPREAD, i) != s:
            s = parameter(inputs, SPREAD, i)
            whole, psi = math.gamma(1 - s), digamma(1 - s)
        x, width, log_far, log_near = ballistic.needed_rates(work, i)
        log_q_far, log_q_near = min(-log_far / s, _FURTHEST), min(-log_near / s, _FURTHEST + 1)
        q = math.exp(log_q_far)
        has_step = is_upper(1 - s, math.exp(log_q_near)) and not is_upper(1 - s, q)
        exponent, step = -q + (log_q_near if wins and log_q_near < 0 else 0.0), whole * math.exp(q) if has_step else 0.0
        far = _end(wins, s, x * (1 + width / 2), log_q_far, exponent, step, -step * psi)
        near = _end(wins, s, x * nearest(width), log_q_near, exponent, 0.0, 0.0)
        terms = averaged(exponent, x, width, width * (1 + (1 + q) / s) < NARROW, far, near)
        d_scale = -terms.d_y / parameter(inputs, RATE, i)
        ballistic.store(outputs, i, terms, d_scale, terms.d_shape, ballistic.least_distance(inputs, i))
    return 0.0


shared = by_trial  # the loop does not vectorise, so it would gain nothing from parameters that stay the same
