"""The incomplete gamma function with its slope in the shape, which SciPy does not have."""

import math

from cogfit_science.numerics.compiled import inline, leaf

_MOST_TERMS = 2000


@inline
def is_upper(s: float, x: float) -> bool:
    """Where the continued fraction takes over from the series."""
    return x > s + 4


@leaf
def signed_tail(s: float, x: float) -> tuple[float, float]:
    """The m for which the lower function is [is_upper] Gamma(s) + m x^s e^-x, and its slope in s."""
    if not is_upper(s, x):
        term, by_log = 1 / s, -1 / s
        total, slope = term, term * by_log
        for n in range(1, _MOST_TERMS):
            per = 1 / (s + n)
            term, by_log = term * x * per, by_log - per
            total, slope = total + term, slope + term * by_log
            if term < 1e-17 * total:
                break
        return total, slope

    # Lentz's method, carrying each quantity's slope along.
    b = x + 1 - s
    per_c, by_c, d = 0.0, 0.0, 1 / b
    by_d, total, by_log = d * d, d, d
    for n in range(1, _MOST_TERMS):
        a, b = n * (s - n), b + 2
        by_c, c = (n - a * by_c * per_c) * per_c - 1, b + a * per_c
        falls, d = 1 - n * d - a * by_d, 1 / (b + a * d)
        by_d, per_c = d * d * falls, 1 / c
        change = by_c * per_c + d * falls
        total, by_log = total * c * d, by_log + change
        if abs(c * d - 1) < 5e-16 and abs(change) < 1e-13:
            break
    return -total, -total * by_log


@leaf
def digamma(s: float) -> float:
    """To about nine digits."""
    step = 5e-5 * s
    return (math.lgamma(s + step) - math.lgamma(s - step)) / (2 * step)
