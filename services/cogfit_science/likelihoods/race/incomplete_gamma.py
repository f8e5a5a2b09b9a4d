"""The incomplete gamma function with its derivative in the shape s, which SciPy does not have.

For small x the lower function is a series, and for large x the upper one is a continued fraction:

    gamma(s, x) = x^s e^-x sum_{n >= 0} x^n / (s (s + 1) ... (s + n))
    Gamma(s, x) = x^s e^-x / (x + 1 - s + 1 (s - 1) / (x + 3 - s + 2 (s - 2) / (x + 5 - s + ...)))

(Press et al., Numerical Recipes). Steed's method sums the fraction, whose numerators are a_n and denominators b_n, as a
series of terms T_n:

    T_0 = D_0 = 1 / b_0,        D_n = 1 / (b_n + a_n D_(n-1)),        T_n = -a_n D_n D_(n-1) T_(n-1)

Each step is differentiated in s as it is taken. A batch of points takes its steps together, so that they vectorise.
"""

import math

from cogfit_science.likelihoods.block import VECTOR
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, reduction, select, stack

_MOST_TERMS, _TERMS_A_PASS = 2000, 4
_BATCH = 4 * VECTOR
# These are the rows of a batch. PLACE is each point's index among all those given.
_PLACE, _SHAPE, _X, _TERM, _D_TERM, _TOTAL, _D_TOTAL, _D, _D_D, _ROWS = range(0, 10 * _BATCH, _BATCH)


@inline
def is_upper(s: float, x: float) -> bool:
    """Says whether the continued fraction takes over from the series."""
    return x > s + 4


@reduction
def _add_terms(batch: Floats, size: int, first: int, upper: bool) -> float:
    """Adds a few terms to each point's sum, from the one numbered `first`. Returns how many points need more."""
    unfinished = 0.0
    for i in range(size):
        s, x, term, d_term = batch[_SHAPE + i], batch[_X + i], batch[_TERM + i], batch[_D_TERM + i]
        total, d_total, D, d_D = batch[_TOTAL + i], batch[_D_TOTAL + i], batch[_D + i], batch[_D_D + i]
        for step in range(_TERMS_A_PASS):
            n = float(first + step)
            if upper:
                a = n * (s - n)
                product, d_product = a * D, n * D + a * d_D
                D = 1 / (x + (2 * n + 1 - s) + product)
                d_D = D * D * (1 - d_product)
                ratio, d_ratio = -product * D, -d_product * D - product * d_D
            else:
                reciprocal = 1 / (s + n)
                ratio, d_ratio = x * reciprocal, -x * reciprocal * reciprocal
            term, d_term = term * ratio, d_term * ratio + term * d_ratio
            total, d_total = total + term, d_total + d_term
        batch[_TERM + i], batch[_D_TERM + i], batch[_TOTAL + i], batch[_D_TOTAL + i] = term, d_term, total, d_total
        if upper:
            batch[_D + i], batch[_D_D + i] = D, d_D
        unfinished += select(abs(term) + abs(d_term) / 64 > 1e-16 * total, 1.0, 0.0)
    return unfinished


@inline
def _sum_batch(batch: Floats, count: int, upper: bool, tails: Floats, d_tails: Floats) -> None:
    size = (count + VECTOR - 1) & -VECTOR
    for i in range(count, size):
        batch[_SHAPE + i], batch[_X + i] = batch[_SHAPE], batch[_X]
    for i in range(size):
        term = 1 / select(upper, batch[_X + i] + 1 - batch[_SHAPE + i], batch[_SHAPE + i])
        batch[_TERM + i] = batch[_TOTAL + i] = batch[_D + i] = term
        batch[_D_TERM + i] = batch[_D_TOTAL + i] = batch[_D_D + i] = select(upper, term, -term) * term
    for first in range(1, _MOST_TERMS, _TERMS_A_PASS):
        if not _add_terms(batch, size, first, upper):
            break
    for i in range(count):
        place, sign = int(batch[_PLACE + i]), select(upper, -1.0, 1.0)
        tails[place], d_tails[place] = sign * batch[_TOTAL + i], sign * batch[_D_TOTAL + i]


@inline
def _one_side(shapes: Floats, xs: Floats, upper: bool, tails: Floats, d_tails: Floats) -> None:
    batch, count = stack(_ROWS), 0
    for i in range(len(xs)):
        batch[_PLACE + count], batch[_SHAPE + count], batch[_X + count] = i, shapes[i], xs[i]
        count += is_upper(shapes[i], xs[i]) == upper
        if count == _BATCH or (count and i == len(xs) - 1):
            _sum_batch(batch, count, upper, tails, d_tails)
            count = 0


@leaf
def signed_tails(shapes: Floats, xs: Floats, tails: Floats, d_tails: Floats) -> None:
    """Fills in each m for which gamma(s, x) = [is_upper] Gamma(s) + m x^s e^-x, and its derivative in s."""
    _one_side(shapes, xs, False, tails, d_tails)
    _one_side(shapes, xs, True, tails, d_tails)


@leaf
def digamma(s: float) -> float:
    """Steps up by psi(s) = psi(s + 1) - 1 / s to where the asymptotic series is good to eleven digits."""
    steps = 0.0
    while s < 8:
        steps, s = steps + 1 / s, s + 1
    r = 1 / (s * s)
    return math.log(s) - 0.5 / s - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132)))) - steps
