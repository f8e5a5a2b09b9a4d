"""A ballistic accumulator whose rates are Fréchet, with scale v and shape 1 / s, where s = sv (Terry et al., 2015).

In the terms of `ballistic`, with q = u^(-1/s) and Gamma(., q) for the upper incomplete gamma function, the two
functions to average have these antiderivatives:

    u g(u) = q e^-q / s:  Gamma(1 - s, q)            G(u) = e^-q:  u e^-q - Gamma(1 - s, q).
"""

import math

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.race import ballistic, gamma_ends
from cogfit_science.likelihoods.race.ballistic import NARROW, RATE, SPREAD, End, averaged, parameter
from cogfit_science.likelihoods.race.gamma_ends import (
    ARGUMENT,
    DIGAMMA,
    FAR,
    GAMMA,
    LOG_RATE,
    NEAR,
    SHAPE,
    WIDTH,
    WORK,
    GammaEnd,
    X,
)
from cogfit_science.likelihoods.race.incomplete_gamma import digamma, is_upper
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select, stack
from cogfit_science.numerics.special import exp

_FURTHEST = 25.0  # At this ln q, the log density is -7e10.


@inline
def _log_q(log_rate: float, per_s: float, most: float) -> float:
    return select(-log_rate * per_s < most, -log_rate * per_s, most)


@inline
def _end(wins: bool, s: float, end: GammaEnd, log_q: float, exponent: float, step: float, d_step: float) -> End:
    """`step` is how much of the step in `signed_tails` this end counts, and `d_step` its derivative in s."""
    u, q, tail, per_s = end.rate, end.argument, end.tail, 1 / s
    # A slow winner's q may underflow where q e^-q, once scaled, does not.
    scaled = exp(select(wins, log_q - q, -q) - exponent)
    density = select(wins, scaled, q * scaled) * per_s
    moment = step - tail * u * density * s
    d_moment = d_step + u * density * (s * (end.d_tail + tail * log_q) + log_q)
    if wins:
        return End(moment, density, density * (q - 1) * per_s / u, d_moment, density * ((q - 1) * log_q - 1) * per_s)
    return End(u * scaled - moment, scaled, density / u, u * density * log_q - d_moment, density * log_q)


@inline
def _fill(inputs: Floats, work: Floats, outputs: Floats) -> None:
    wins = inputs[block.FUNCTION] == ballistic.DENSITY
    for i in range(int(inputs[block.SIZE])):
        s, x, width = parameter(inputs, SPREAD, i), work[X + i], work[WIDTH + i]
        far, near = gamma_ends.end(work, FAR, i), gamma_ends.end(work, NEAR, i)
        log_q_far, log_q_near = _log_q(far.log_rate, 1 / s, _FURTHEST), _log_q(near.log_rate, 1 / s, _FURTHEST + 1)
        q = far.argument
        has_step = is_upper(1 - s, near.argument) & (not is_upper(1 - s, q))
        exponent = -q + select(wins & (log_q_near < 0), log_q_near, 0.0)
        step = select(has_step, work[GAMMA + i] * exp(q), 0.0)
        far_end = _end(wins, s, far, log_q_far, exponent, step, -step * work[DIGAMMA + i])
        near_end = _end(wins, s, near, log_q_near, exponent, 0.0, 0.0)
        terms = averaged(exponent, x, width, width * (1 + (1 + q) / s) < NARROW, far_end, near_end)
        d_scale = -terms.d_y / parameter(inputs, RATE, i)
        ballistic.store(outputs, i, terms, d_scale, terms.d_shape, ballistic.least_distance(inputs, i))


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    size, work = int(inputs[block.SIZE]), stack(WORK)
    gamma_ends.list_rates(inputs, times, RATE, work)
    s = whole = psi = math.nan
    for i in range(size):
        if parameter(inputs, SPREAD, i) != s:
            s = parameter(inputs, SPREAD, i)
            whole, psi = math.gamma(1 - s), digamma(1 - s)
        work[SHAPE + i], work[GAMMA + i], work[DIGAMMA + i] = 1 - s, whole, psi
    for i in range(size):
        per_s = 1 / parameter(inputs, SPREAD, i)
        work[ARGUMENT + FAR + i] = exp(_log_q(work[LOG_RATE + FAR + i], per_s, _FURTHEST))
        work[ARGUMENT + NEAR + i] = exp(_log_q(work[LOG_RATE + NEAR + i], per_s, _FURTHEST + 1))
    gamma_ends.sum_tails(work, size)
    _fill(inputs, work, outputs)
    return 0.0


shared = by_trial  # Most of the time goes to the tails, which gain nothing from parameters that stay the same.
