"""A ballistic accumulator whose rates are gamma, with shape k = v and scale sv (Terry et al., 2015).

In the terms of `ballistic`, and with P for the regularised lower incomplete gamma function, the two functions to
average have these antiderivatives:

    u g(u) = u^k e^-u / Gamma(k):  k P(k + 1, u)            G(u) = P(k, u):  u P(k, u) - k P(k + 1, u).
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
    Terms,
    averaged,
    nearest,
    parameter,
)
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel, leaf, stack
from cogfit_science.numerics.incomplete_gamma import digamma, is_upper, signed_tail


@leaf
def _end(wins: bool, k: float, u: float, density: float, d_log_density: float, step: float) -> End:
    """`density` is u g(u), with its log's derivative in k. `step` is how much of `signed_tail`'s this end counts."""
    tail, d_tail = signed_tail(k + 1, u)
    moment, d_moment = k * step + tail * u * density, step + u * density * (d_tail + tail * d_log_density)
    if wins:
        return End(moment, density, density * (k / u - 1), d_moment, density * d_log_density)
    below = step + (tail * u + 1) * density / k
    d_below = (d_tail * u + (tail * u + 1) * (d_log_density - 1 / k)) * density / k
    return End(u * below - moment, below, density / u, u * d_below - d_moment, d_below)


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    wins, work = inputs[block.FUNCTION] == ballistic.DENSITY, stack(NEEDED_RATES)
    ballistic.list_needed_rates(inputs, times, SPREAD, work)
    k = log_gamma = psi = math.nan
    for i in range(int(inputs[block.SIZE])):
        if parameter(inputs, RATE, i) != k:
            k = parameter(inputs, RATE, i)
            log_gamma, psi = math.lgamma(k), digamma(k)
        x, width, log_far, log_near = ballistic.needed_rates(work, i)
        u_far, u_near = x * (1 + width / 2), x * nearest(width)
        at_far, at_near = k * log_far - u_far - log_gamma, k * log_near - u_near - log_gamma
        is_past = is_upper(k + 1, u_near)
        step = 1.0 if is_upper(k + 1, u_far) and not is_past else 0.0
        exponent = 0.0 if step or (is_past and not wins) else max(at_far, at_near)
        far = _end(wins, k, u_far, math.exp(at_far - exponent), log_far - psi, step)
        near = _end(wins, k, u_near, math.exp(at_near - exponent), log_near - psi, 0.0)
        terms = averaged(exponent, x, width, width * (1 + abs(k - x) + k**0.5) < NARROW, far, near)
        terms = Terms(exponent, terms.value + (is_past and not wins), terms.d_y, terms.d_shape, terms.d_width)
        d_scale = -terms.d_y / parameter(inputs, SPREAD, i)
        ballistic.store(outputs, i, terms, terms.d_shape, d_scale, ballistic.least_distance(inputs, i))
    return 0.0


shared = by_trial  # the loop does not vectorise, so it would gain nothing from parameters that stay the same
