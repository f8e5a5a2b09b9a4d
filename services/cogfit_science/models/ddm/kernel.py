"""The quantity that is derived from ddm's parameters: the mean non-decision time, t0 + st0 / 2."""

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel

_V, _A, _W, _T0, _SV, _SW, _ST0, _DRIFT_BIAS, _LAPSE, _PARAMETERS = range(10)


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    for k in range(_PARAMETERS):
        gradient[k] = (k == _T0) + (k == _ST0) / 2
    return float(parameters[_T0] + parameters[_ST0] / 2)
