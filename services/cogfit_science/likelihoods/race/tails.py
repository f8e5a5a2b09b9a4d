"""The normal distribution at both ends of the rates needed, for a block of trials.

Its distribution function is kept as Phi(z) = [z > 0] + m(z) phi(z), where m is Mills' ratio with a sign, and its
density as phi(z) e^peak. The peak is z^2 / 2 at the z nearest to 0 that matters, and is given back as an exponent. So
no tail underflows, and no difference of two values of Phi cancels in their steps.

Each function has a loop to itself, which is short enough for the CPU to overlap its rounds.
"""

from typing import NamedTuple

from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, select
from cogfit_science.numerics.special import PHI_0, exp, signed_mills

_PEAK, _FAR, _NEAR, WORK = 0, BLOCK, 5 * BLOCK, 9 * BLOCK
_Z, _PHI, _MILLS, _SHIFTED = range(0, 4 * BLOCK, BLOCK)


class Tail(NamedTuple):
    z: float
    phi: float
    """The density, times e^peak."""
    mills: float
    shifted: float
    """Mills' ratio at z less a shift, once that has been asked for."""


class Ends(NamedTuple):
    peak: float
    far: Tail
    near: Tail


@inline
def place(work: Floats, i: int, z_far: float, z_near: float, z_peak: float) -> None:
    work[_PEAK + i], work[_FAR + _Z + i], work[_NEAR + _Z + i] = z_peak * z_peak / 2, z_far, z_near


@inline
def _densities(work: Floats, end: int, size: int) -> None:
    for i in range(size):
        work[end + _PHI + i] = PHI_0 * exp(work[_PEAK + i] - work[end + _Z + i] * work[end + _Z + i] / 2)


@inline
def _ratios(work: Floats, end: int, size: int) -> None:
    for i in range(size):
        work[end + _MILLS + i] = signed_mills(work[end + _Z + i])


@inline
def evaluate(work: Floats, size: int) -> None:
    _densities(work, _FAR, size)
    _densities(work, _NEAR, size)
    _ratios(work, _FAR, size)
    _ratios(work, _NEAR, size)


@inline
def shift_far(work: Floats, i: int, shift: float) -> None:
    work[_FAR + _SHIFTED + i] = signed_mills(work[_FAR + _Z + i] - shift)


@inline
def shift_near(work: Floats, i: int, shift: float) -> None:
    work[_NEAR + _SHIFTED + i] = signed_mills(work[_NEAR + _Z + i] - shift)


@inline
def _tail(work: Floats, start: int) -> Tail:
    return Tail(work[start + _Z], work[start + _PHI], work[start + _MILLS], work[start + _SHIFTED])


@inline
def ends(work: Floats, i: int) -> Ends:
    return Ends(work[_PEAK + i], _tail(work, _FAR + i), _tail(work, _NEAR + i))


@inline
def closest_to_zero(z_far: float, z_near: float) -> float:
    """Returns the z between the two ends that is closest to 0."""
    return select(z_far < 0, z_far, select(z_near > 0, z_near, 0.0))


@inline
def step_between(z_far: float, z_near: float) -> float:
    """Returns what the step [z > 0] adds to Phi(z_far) - Phi(z_near)."""
    return 1.0 if (z_far > 0) & (z_near <= 0) else 0.0
