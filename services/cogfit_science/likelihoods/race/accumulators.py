"""The accumulators that a race can have: each one's kernel, and how its finishing times are drawn.

A ballistic accumulator starts at U(0, A) and climbs to b at a rate drawn for the trial, so it finishes after
(b - A u) / rate, where u is uniform. A rate is its distribution's quantile at Phi(z), for a standard normal z:

    normal              v + sv z
    truncated normal    v - sv Phi^-1(Phi(-z) Phi(v / sv))
    lognormal           e^(v + sv z)
    gamma               sv P^-1(v, Phi(z)), where P is the regularised incomplete gamma function
    Fréchet             v (-ln Phi(z))^-sv

Their parameters are v, sv, B = b - A and A, in that order, unless they say otherwise.

A diffusing accumulator that has the distance k to cover finishes at one of the two roots t of (k - v t)^2 = z^2 s^2 t.
It takes the earlier with the chance k / (k + v t) (Michael, Schucany & Haas, 1976).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from cogfit_science.likelihoods.process import kernels_in
from cogfit_science.likelihoods.race.race import Accumulator
from cogfit_science.numerics.arrays import Floats

Rates = Callable[[Floats, Floats, Floats], Floats]
_HALF_THE_DIGITS = 2.0**26


def _normal(z: Floats, v: Floats, sv: Floats) -> Floats:
    return v + sv * z


def _truncated_normal(z: Floats, v: Floats, sv: Floats) -> Floats:
    from scipy import special

    log_above = np.log(special.ndtr(-z))  # twice as fast as log_ndtr, whose reach no draw needs
    rates: Floats = v - sv * special.ndtri_exp(log_above + special.log_ndtr(v / sv))
    return rates


def _lognormal(z: Floats, v: Floats, sv: Floats) -> Floats:
    return np.exp(v + sv * z)


def _gamma(z: Floats, v: Floats, sv: Floats) -> Floats:
    from scipy import special

    rates: Floats = sv * special.gammaincinv(v, special.ndtr(z))
    return rates


def _frechet(z: Floats, v: Floats, sv: Floats) -> Floats:
    from scipy import special

    rates: Floats = v * (-special.log_ndtr(z)) ** -sv
    return rates


def _climb(rates: Rates, u: Floats, z: Floats, v: Floats, sv: Floats, b: Floats, start_range: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):  # a rate that is not positive never arrives
        return b * (1 - start_range * u) / np.maximum(rates(z, v, sv), 0)


def _from_least_distance(rates: Rates, u: Floats, z: Floats, v: Floats, sv: Floats, B: Floats, A: Floats) -> Floats:
    return _climb(rates, u, z, v, sv, B + A, A / (B + A))


def _from_mean_distance(u: Floats, z: Floats, mu: Floats, sigma: Floats, F: Floats, start_range: Floats) -> Floats:
    return _climb(_lognormal, u, z, mu, sigma, F / (1 - start_range / 2), start_range)


def _diffuse(u: Floats, z: Floats, v: Floats, s: Floats, B: Floats, A: Floats) -> Floats:
    # One uniform draw has enough digits for two: the first half set the start, and the rest choose the root.
    choice, start = np.modf(u * _HALF_THE_DIGITS)
    distance, noise = B + A * (1 - (start + 0.5) / _HALF_THE_DIGITS), (z * s) ** 2
    earlier = 2 * distance**2 / (2 * distance * v + noise + np.sqrt(noise * (noise + 4 * distance * v)))
    with np.errstate(divide="ignore", over="ignore"):  # without drift, the later root is infinite and never chosen
        return np.where(choice * (distance + v * earlier) <= distance, earlier, (distance / v) ** 2 / earlier)


def _ballistic(module: str, rates: Rates, *, option: bool = False, may_stall: bool = False) -> Accumulator:
    finish = partial(_from_least_distance, rates)
    return Accumulator(kernels_in(f"race.{module}"), option, finish, may_stall, takes_log_times=module != "normal")


NORMAL = _ballistic("normal", _normal, may_stall=True)
TRUNCATED_NORMAL = _ballistic("normal", _truncated_normal, option=True)
LOGNORMAL = _ballistic("lognormal", _lognormal)
GAMMA = _ballistic("gamma", _gamma)
FRECHET = _ballistic("frechet", _frechet)

ACTIVATION = Accumulator(kernels_in("race.lognormal"), True, _from_mean_distance)
"""Lognormal rates under ACT-R's parameters: mu, sigma, the mean distance F = b - A/2, and start_range = A / b."""

LOGNORMAL_TIME = Accumulator(kernels_in("race.lognormal_time"), False, lambda u, z, m, s: np.exp(m - s * z))
"""A finishing time whose log is normal, with the parameters m and s."""

WALD = Accumulator(kernels_in("race.wald"), False, _diffuse, takes_log_times=False)
"""Diffusion to a threshold, with the drift v, the noise s, B and A."""
