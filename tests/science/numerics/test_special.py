import mpmath
import numba
import numpy as np
import pytest

from cogfit_science.numerics.special import exp, log, signed_mills, sin_pi


@numba.njit
def compiled(x):
    return exp(x), log(abs(x)), signed_mills(x), sin_pi(x)


def mills(z):
    with mpmath.workdps(60):
        return -mpmath.sign(z) * mpmath.ncdf(-abs(z)) / mpmath.npdf(z)


@pytest.mark.parametrize(
    ("index", "reference", "points", "tolerance"),
    [
        (0, mpmath.exp, np.linspace(-499, 300, 1500), 5e-16),
        (1, mpmath.log, np.geomspace(1e-200, 1e200, 1500), 1e-15),
        (1, mpmath.log, np.linspace(0.5, 2, 500), 1e-15),
        (2, mills, np.geomspace(1e-9, 1e7, 600) * np.resize([1, -1], 600), 3e-14),
        (3, mpmath.sinpi, np.linspace(-0.5, 0.5, 200), 1e-15),
    ],
)
def test_special_functions_match_mpmath(index, reference, points, tolerance):
    computed = [compiled(x)[index] for x in points]
    np.testing.assert_allclose(computed, [float(reference(mpmath.mpf(x))) for x in points], rtol=tolerance)
