"""The quantities that are derived from actr_lba's parameters, with their gradients.

b = F / (1 - start_range / 2)      A = start_range b      mu_difference = mu_c - mu_f      speed = mu_c - ln F
"""

import math

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel

_MU_C, _MU_F, _SIGMA_C, _SIGMA_F, _F, _START_RANGE, _T_ER, _LAPSE, _PARAMETERS = range(9)
_A, _B, _MU_DIFFERENCE, _SPEED = range(4)


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    quantity, F, start_range = data[0], parameters[_F], parameters[_START_RANGE]
    for k in range(_PARAMETERS):
        gradient[k] = 0.0
    b = F / (1 - start_range / 2)
    if quantity == _A:
        gradient[_F], gradient[_START_RANGE] = start_range * b / F, b * b / F
        return float(start_range * b)
    if quantity == _B:
        gradient[_F], gradient[_START_RANGE] = b / F, b * b / F / 2
        return float(b)
    if quantity == _MU_DIFFERENCE:
        gradient[_MU_C], gradient[_MU_F] = 1.0, -1.0
        return float(parameters[_MU_C] - parameters[_MU_F])
    gradient[_MU_C], gradient[_F] = 1.0, -1 / F
    return float(parameters[_MU_C] - math.log(F))
