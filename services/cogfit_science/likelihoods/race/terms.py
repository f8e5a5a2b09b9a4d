"""What the families of rates share. Each one's kernel fills in an accumulator's terms for a block of trials:

    exponent, value, d/dy, d/dshape, d/dwidth

The last four are to be multiplied by e^exponent, which is how far tails escape underflow. The winner's value is the
density of ln t, and a loser's is its survivor function. With x = e^y, either is the mean of some function f(u) over
the rates u that are needed to arrive at t, which are uniform from x (1 - width/2) to x (1 + width/2).
"""

from cogfit_science.likelihoods.race import layout as at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, select

Terms = tuple[float, float, float, float, float]

End = tuple[float, float, float, float, float]
"""At one end of the rates needed: an antiderivative of f, f and f', and the first two's slopes in the shape."""

NARROW = 4e-3
"""Where f changes by less than this share between the ends, their antiderivatives cancel, and a series does better."""


@inline
def store(rows: Floats, i: int, terms: Terms) -> None:
    rows[at.EXPONENT + i], rows[at.VALUE + i], rows[at.BY_Y + i], rows[at.BY_SHAPE + i], rows[at.BY_WIDTH + i] = terms


@inline
def nearest(width: float) -> float:
    """The shortest distance to the threshold, kept off zero so that A = b needs no case of its own."""
    return max(1 - width / 2, 1e-60)


@inline
def averaged(x: float, width: float, narrow: bool, far: End, near: End) -> tuple[float, float, float, float]:
    """The mean of f and its three slopes. The series is Euler and Maclaurin's, which needs nothing but the ends."""
    span = x * width
    per_span, middle, bend = 1 / span, (far[1] + near[1]) / 2, (far[2] - near[2]) * (1 / 12)
    value = select(narrow, middle - span * bend, (far[0] - near[0]) * per_span)
    bend = select(narrow, bend, (middle - value) * per_span)
    slope = select(narrow, (far[2] + near[2]) / 2, (far[1] - near[1]) * per_span)
    by_shape = select(narrow, (far[4] + near[4]) / 2, (far[3] - near[3]) * per_span)
    return value, x * slope + span * bend, by_shape, x * bend
