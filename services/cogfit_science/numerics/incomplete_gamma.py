"""The incomplete gamma function with its derivative in the shape s, which SciPy does not have.

For small x the lower function is a series, and for large x the upper one is a continued fraction:

    gamma(s, x) = x^s e^-x sum_{n >= 0} x^n / (s (s + 1) ... (s + n))
    Gamma(s, x) = x^s e^-x / (x + 1 - s + 1 (s - 1) / (x + 3 - s + 2 (s - 2) / (x + 5 - s + ...)))

(Press et al., Numerical Recipes). Each step is differentiated in s as it is taken.
"""

import math

from cogfit_science.numerics.compiled import inline, leaf

_MOST_TERMS = 2000


@inline
def is_upper(s: float, x: float) -> bool:
    """Says whether the continued fraction takes over from the series."""
    return x > s + 4


@leaf
def signed_tail(s: float, x: float) -> tuple[float, float]:
    """Returns the m for which gamma(s, x) = [is_upper] Gamma(s) + m x^s e^-x, and its derivative in s."""
    if not is_upper(s, x):
        term, d_log_term = 1 / s, -1 / s
        total, d_total = term, term * d_log_term
        for n in range(1, _MOST_TERMS):
            reciprocal = 1 / (s + n)
            term, d_log_term = term * x * reciprocal, d_log_term - reciprocal
            total, d_total = total + term, d_total + term * d_log_term
            if term < 1e-17 * total:
                break
        return total, d_total

    # Lentz's method, in which C and D are the ratios of successive numerators and denominators.
    b = x + 1 - s
    per_C, d_C, D = 0.0, 0.0, 1 / b
    d_D, total, d_log_total = D * D, D, D
    for n in range(1, _MOST_TERMS):
        a, b = n * (s - n), b + 2
        d_C, C = (n - a * d_C * per_C) * per_C - 1, b + a * per_C
        fall, D = 1 - n * D - a * d_D, 1 / (b + a * D)
        d_D, per_C = D * D * fall, 1 / C
        change = d_C * per_C + D * fall
        total, d_log_total = total * C * D, d_log_total + change
        if abs(C * D - 1) < 5e-16 and abs(change) < 1e-13:
            break
    return -total, -total * d_log_total


@leaf
def digamma(s: float) -> float:
    """Steps up by psi(s) = psi(s + 1) - 1 / s to where the asymptotic series is good to eleven digits."""
    steps = 0.0
    while s < 8:
        steps, s = steps + 1 / s, s + 1
    r = 1 / (s * s)
    return math.log(s) - 0.5 / s - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132)))) - steps
