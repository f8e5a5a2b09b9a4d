"""The quantities that are derived from actr_lba's parameters."""

import math

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    """A, b, mu_difference or speed."""
    mu_c, mu_f, F, start_range = parameters[0], parameters[1], parameters[4], parameters[5]
    for j in range(8):
        gradient[j] = 0.0
    b = F / (1 - start_range / 2)
    if data[0] == 0:
        gradient[4], gradient[5] = start_range * b / F, b * b / F
        return float(start_range * b)
    if data[0] == 1:
        gradient[4], gradient[5] = b / F, b * b / F / 2
        return float(b)
    if data[0] == 2:
        gradient[0], gradient[1] = 1.0, -1.0
        return float(mu_c - mu_f)
    gradient[0], gradient[4] = 1.0, -1 / F
    return float(mu_c - math.log(F))
