"""The quantity that is derived from lba's parameters."""

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    """b = A + B."""
    for j in range(6):
        gradient[j] = j in (2, 3)
    return float(parameters[2] + parameters[3])
