"""The quantity that is derived from the parameters of lba and of rdm: the threshold, b = A + B."""

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel

_V, _SV, _A, _B, _T0, _LAPSE, _PARAMETERS = range(7)


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    for k in range(_PARAMETERS):
        gradient[k] = k in (_A, _B)
    return float(parameters[_A] + parameters[_B])
