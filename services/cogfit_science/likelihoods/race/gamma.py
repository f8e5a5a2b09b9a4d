"""A ballistic accumulator whose rates are gamma, with shape k = v and scale sv (Terry et al., 2015).

In the terms of `ballistic`, and with P for the regularised lower incomplete gamma function, the two functions to
average have these antiderivatives:

    u g(u) = u^k e^-u / Gamma(k):  k P(k + 1, u)            G(u) = P(k, u):  u P(k, u) - k P(k + 1, u).
"""

import math

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.race import ballistic, gamma_ends
from cogfit_science.likelihoods.race.ballistic import NARROW, RATE, SPREAD, End, Terms, averaged, parameter
from cogfit_science.likelihoods.race.gamma_ends import (
    ARGUMENT,
    DIGAMMA,
    FAR,
    GAMMA,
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


@inline
def _end(wins: bool, k: float, psi: float, end: GammaEnd, density: float, step: float) -> End:
    """`density` is u g(u), and `step` is how much of the step in `signed_tails` this end counts."""
    u, tail, d_tail, d_log_density = end.rate, end.tail, end.d_tail, end.log_rate - psi
    moment, d_moment = k * step + tail * u * density, step + u * density * (d_tail + tail * d_log_density)
    if wins:
        return End(moment, density, density * (k / u - 1), d_moment, density * d_log_density)
    per_k = 1 / k
    below = step + (tail * u + 1) * density * per_k
    d_below = (d_tail * u + (tail * u + 1) * (d_log_density - per_k)) * density * per_k
    return End(u * below - moment, below, density / u, u * d_below - d_moment, d_below)


@inline
def _fill(inputs: Floats, work: Floats, outputs: Floats) -> None:
    wins = inputs[block.FUNCTION] == ballistic.DENSITY
    for i in range(int(inputs[block.SIZE])):
        k, log_gamma, psi = parameter(inputs, RATE, i), work[GAMMA + i], work[DIGAMMA + i]
        x, width, far, near = work[X + i], work[WIDTH + i], gamma_ends.end(work, FAR, i), gamma_ends.end(work, NEAR, i)
        at_far, at_near = k * far.log_rate - far.rate - log_gamma, k * near.log_rate - near.rate - log_gamma
        past = select(is_upper(k + 1, near.argument), 1.0, 0.0)
        step = select(is_upper(k + 1, far.argument), 1 - past, 0.0)
        whole = select(wins, 0.0, past)
        exponent = select(step + whole > 0, 0.0, select(at_far > at_near, at_far, at_near))
        far_end = _end(wins, k, psi, far, exp(at_far - exponent), step)
        near_end = _end(wins, k, psi, near, exp(at_near - exponent), 0.0)
        terms = averaged(exponent, x, width, width * (1 + abs(k - x) + math.sqrt(k)) < NARROW, far_end, near_end)
        terms = Terms(exponent, terms.value + whole, terms.d_y, terms.d_shape, terms.d_width)
        d_scale = -terms.d_y / parameter(inputs, SPREAD, i)
        ballistic.store(outputs, i, terms, terms.d_shape, d_scale, ballistic.least_distance(inputs, i))


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    size, work = int(inputs[block.SIZE]), stack(WORK)
    gamma_ends.list_rates(inputs, times, SPREAD, work)
    k = log_gamma = psi = math.nan
    for i in range(size):
        if parameter(inputs, RATE, i) != k:
            k = parameter(inputs, RATE, i)
            log_gamma, psi = math.lgamma(k), digamma(k)
        work[SHAPE + i], work[GAMMA + i], work[DIGAMMA + i] = k + 1, log_gamma, psi
    for i in range(size):
        work[ARGUMENT + FAR + i] = gamma_ends.rate(work, FAR, i)
        work[ARGUMENT + NEAR + i] = gamma_ends.rate(work, NEAR, i)
    gamma_ends.sum_tails(work, size)
    _fill(inputs, work, outputs)
    return 0.0


shared = by_trial  # Most of the time goes to the tails, which gain nothing from parameters that stay the same.
