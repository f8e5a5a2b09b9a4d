"""Exact first passages of a Wiener process with a known drift, in the units of `points`.

The bound at the distance w, towards which the drift is nu, is reached first with the chance

    P = (1 - e^(-2 nu (1 - w))) / (1 - e^(-2 nu)).

Given the bound, the time does not depend on the drift's sign. It is the u at which F(u) / P equals a uniform draw,
where F is the distribution function: that of `survivor` for early times, and for late ones

    P - F = sum_k pi k sin(k pi w) e^(nu w - lambda_k u) / lambda_k,    lambda_k = (nu^2 + k^2 pi^2) / 2.

Newton's method finds it, on the log odds of F / P against ln u, where the curve is nearly straight. A time that is
found by inversion moves smoothly with the parameters, which methods that compare runs on the same draws need.
"""

import math

import numpy as np

from cogfit_science.likelihoods.wiener import points, survivor
from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.numerics.compiled import entry, inline, leaf
from cogfit_science.numerics.special import exp, log

_MOST_STEPS = 100
_LAST_STEP = 1e-6  # Newton's method squares its error, so the time is then good to about 12 digits.
_TINY = 1e-300


@inline
def _chance(w: float, drift: float) -> float:
    speed = max(abs(drift), 1e-100)
    return math.expm1(-2 * speed * (1 - w)) / math.expm1(-2 * speed) * exp(2 * min(drift, 0.0) * w)


@inline
def _at_time(u: float, walk: points.Walk, chance: float) -> tuple[float, float, float]:
    """Returns F, P - F and the density."""
    total, density, w, drift = 0.0, 0.0, walk.start, walk.drift
    if u < points.LATE:
        for k in range(survivor.IMAGES):
            if k * k - w * w < 64 * u:  # the image is at least k away
                terms = survivor.image(k, u, w, drift, 0.0)
                total, density = total + terms.value, density + terms.d_time
        return total, chance - total, density
    for index, sine in enumerate(points.harmonics(walk)[0]):
        frequency = (index + 1) * math.pi
        rate = (drift**2 + frequency**2) / 2
        term = frequency * sine * exp(drift * w - rate * u)
        total, density = total + term / rate, density + term
    return chance - total, total, density


@leaf
def _quantile(share: float, w: float, speed: float) -> float:
    walk, chance, target = points.walk(w, speed, 0.0), _chance(w, speed), log(max(share, _TINY) / (1 - share))
    lowest, highest = -math.inf, math.inf
    log_time = log(0.8 * w * (2 - w) / (3 + speed * (2 - w))) + target / math.sqrt(5 + 3 * speed * w)
    for _ in range(_MOST_STEPS):
        u = exp(log_time)
        before, after, density = _at_time(u, walk, chance)
        before, after = max(before, _TINY), max(after, _TINY)
        excess = log(before / after) - target
        lowest, highest = (lowest, log_time) if excess > 0 else (log_time, highest)
        step = min(max(-excess * before * after / max(u * density * chance, _TINY), -2.0), 2.0)
        if min(before, after) < 1e-100:  # so far out, the curve has no gradient left to follow
            step = -2.0 if excess > 0 else 2.0
        if abs(step) < _LAST_STEP:
            return exp(log_time + step)
        log_time = log_time + step if lowest < log_time + step < highest else (lowest + highest) / 2
    return exp(log_time)


@entry
def first_passages(starts: Floats, drifts: Floats, uniforms: Floats) -> tuple[Floats, Flags]:
    """Takes each walk's distance from the lower bound, its drift upwards, and two rows of uniform draws.

    Returns the times, and whether each ended at the upper bound.
    """
    times, is_upper = np.empty(len(starts)), np.empty(len(starts), dtype=np.bool_)
    for i in range(len(starts)):
        is_upper[i] = uniforms[0, i] < _chance(1 - starts[i], drifts[i])
        times[i] = _quantile(uniforms[1, i], 1 - starts[i] if is_upper[i] else starts[i], abs(drifts[i]))
    return times, is_upper
