"""The rows in which a block of points of a Wiener process is evaluated, and the units that they are in.

Evidence moves between two bounds a apart, with unit noise. Measured in units of a, a point has

    u = t / a^2          the decision time
    w                    the distance from the start to the bound in question
    nu = v a             the mean drift towards that bound
    eta = (sv a)^2       the drift's variance between trials.

A drift multiplies the density of any path that has come a distance d by e^(nu d - nu^2 u / 2). Over normal drifts,
with D = 1 + eta u, the mean of that factor is (Blurton et al., 2017)

    h(d) = exp((eta d^2 + 2 nu d - nu^2 u) / (2 D)) / sqrt(D).

With m = (nu + eta d) / D and r = (d - nu u) / D, the derivatives of ln h in d, nu, eta and u are

    m,    r,    (r^2 - u / D) / 2,    -(m^2 + eta / D) / 2.

Each function of a point has one series that is quick for early times, and another for late ones.
"""

from typing import NamedTuple

from cogfit_science.likelihoods.block import BLOCK, VECTOR
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, select
from cogfit_science.numerics.special import sin_pi

LATE = 0.25
"""On either side of this u, four terms of the right series leave an error under 1e-11."""

# PER_TIME is 1 / u, or 0 at a point that will not be used. The terms go to the first six rows of the kernel's outputs,
# where they are then turned into its own. That keeps a block within the CPU's nearest cache.
TIME, PER_TIME, START, DRIFT, VARIANCE, SINE, COSINE, SCRATCH = range(0, 8 * BLOCK, BLOCK)
_ASIDE = SCRATCH + 13 * BLOCK
ROWS = _ASIDE + 6 * BLOCK


class Walk(NamedTuple):
    start: float
    drift: float
    variance: float
    sine: float
    """sin(pi w)."""
    cosine: float


class Terms(NamedTuple):
    """A density or a survivor. All but the exponent are to be multiplied by e^exponent."""

    exponent: float
    value: float
    d_time: float
    d_start: float
    d_drift: float
    d_variance: float


@inline
def walk(start: float, drift: float, variance: float) -> Walk:
    return Walk(start, drift, variance, sin_pi(select(start < 0.5, start, 1 - start)), sin_pi(0.5 - start))


@inline
def walk_at(shared: Walk | None, work: Floats, i: int) -> Walk:
    if shared is None:
        return Walk(work[START + i], work[DRIFT + i], work[VARIANCE + i], work[SINE + i], work[COSINE + i])
    return shared


@inline
def place(work: Floats, i: int, placed: Walk) -> None:
    work[START + i], work[DRIFT + i], work[VARIANCE + i], work[SINE + i], work[COSINE + i] = placed


@inline
def harmonics(at: Walk) -> tuple[tuple[float, float, float, float], tuple[float, float, float, float]]:
    """Returns sin(k pi w) and cos(k pi w), for k from 1 to 4."""
    twice = 2 * at.cosine
    sine_2, cosine_2 = twice * at.sine, twice * at.cosine - 1
    sine_3, cosine_3 = twice * sine_2 - at.sine, twice * cosine_2 - at.cosine
    sine_4, cosine_4 = twice * sine_3 - sine_2, twice * cosine_3 - cosine_2
    return (at.sine, sine_2, sine_3, sine_4), (at.cosine, cosine_2, cosine_3, cosine_4)


@inline
def decays(q: float) -> tuple[float, float, float]:
    """Returns q^(k^2 - 1), for k from 2 to 4."""
    square = q * q
    third, fourth = square * q, square * square
    return third, fourth * fourth, fourth * fourth * (fourth * third)


@inline
def read(rows: Floats, k: int) -> Terms:
    """Reads the terms that are in six rows, of which the first has its place at k."""
    return Terms(
        rows[k], rows[k + BLOCK], rows[k + 2 * BLOCK], rows[k + 3 * BLOCK], rows[k + 4 * BLOCK], rows[k + 5 * BLOCK]
    )


@inline
def write(rows: Floats, k: int, terms: Terms) -> None:
    rows[k], rows[k + BLOCK], rows[k + 2 * BLOCK] = terms.exponent, terms.value, terms.d_time
    rows[k + 3 * BLOCK], rows[k + 4 * BLOCK], rows[k + 5 * BLOCK] = terms.d_start, terms.d_drift, terms.d_variance


@inline
def whole_vectors(end: int, size: int) -> int:
    return min((end + VECTOR - 1) & -VECTOR, size)


@inline
def regimes(work: Floats, size: int) -> tuple[int, int]:
    """Returns where the early points end and where the late ones start. Trials are sorted, so these barely overlap."""
    early_end, late_start = 0, size
    for i in range(size):
        is_early, is_used = work[PER_TIME + i] > 1 / LATE, work[PER_TIME + i] > 0
        early_end = max(early_end, i + 1 if is_early else 0)
        late_start = min(late_start, i if is_used & (not is_early) else size)
    early_end = whole_vectors(early_end, size)
    late_start = min(late_start, early_end)
    return early_end, size if late_start == size else late_start & -VECTOR


@leaf
def set_early_aside(work: Floats, outputs: Floats, start: int, end: int) -> None:
    """Saves the early series' terms where the two overlap. A choice inside a series' loop would slow all of it."""
    for i in range(start, end):
        write(work, _ASIDE + i, read(outputs, i))


@leaf
def restore_early(work: Floats, outputs: Floats, start: int, end: int) -> None:
    for i in range(start, end):
        if work[PER_TIME + i] > 1 / LATE:
            write(outputs, i, read(work, _ASIDE + i))
