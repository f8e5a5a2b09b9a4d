"""The normal density and Mills' ratio at both ends of the rates needed, for a block of trials.

Each function has a loop to itself, which is short enough for the CPU to overlap its rounds.
"""

from typing import NamedTuple

from cogfit_science.likelihoods.race.layout import BLOCK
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
    """Mills' ratio at z less a shift, once `shift` has been called."""


@inline
def place(work: Floats, i: int, z_far: float, z_near: float, centre: float) -> None:
    """`centre` is the z at which the density is taken out as a factor, so that the rest does not underflow."""
    work[_PEAK + i], work[_FAR + _Z + i], work[_NEAR + _Z + i] = centre * centre / 2, z_far, z_near


@inline
def _densities(work: Floats, end: int, size: int) -> None:
    for i in range(size):
        work[end + _PHI + i] = PHI_0 * exp(work[_PEAK + i] - work[end + _Z + i] * work[end + _Z + i] / 2)


@inline
def _ratios(work: Floats, end: int, row: int, by: float, size: int) -> None:
    for i in range(size):
        work[end + row + i] = signed_mills(work[end + _Z + i] - by)


@inline
def evaluate(work: Floats, size: int) -> None:
    _densities(work, _FAR, size)
    _densities(work, _NEAR, size)
    _ratios(work, _FAR, _MILLS, 0.0, size)
    _ratios(work, _NEAR, _MILLS, 0.0, size)


@inline
def shift(work: Floats, by: float, size: int) -> None:
    _ratios(work, _FAR, _SHIFTED, by, size)
    _ratios(work, _NEAR, _SHIFTED, by, size)


@inline
def _tail(work: Floats, start: int) -> Tail:
    return Tail(work[start + _Z], work[start + _PHI], work[start + _MILLS], work[start + _SHIFTED])


@inline
def ends(work: Floats, i: int) -> tuple[float, Tail, Tail]:
    """A trial's peak, its far end and its near one."""
    return work[_PEAK + i], _tail(work, _FAR + i), _tail(work, _NEAR + i)


@inline
def closest(z_far: float, z_near: float) -> float:
    """To 0, of the z between the ends."""
    return select(z_far < 0, z_far, select(z_near > 0, z_near, 0.0))


@inline
def crosses(z_far: float, z_near: float) -> float:
    """The step in Phi = [z > 0] + m phi, if it lies between the ends."""
    return 1.0 if (z_far > 0) & (z_near <= 0) else 0.0
