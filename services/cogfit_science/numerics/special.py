"""Special functions without branches or library calls, so that loops over trials vectorise.

    e^x = 2^k P(r),   where x = k ln 2 + r and |r| <= ln 2 / 2
    ln x = k ln 2 + 2 artanh(s) = k ln 2 + s Q(s^2),   where x = m 2^k and s = (m - 1) / (m + 1)
    Mills' ratio, (1 - Phi(x)) / phi(x) for x >= 0, is a polynomial of degree 8 over one of degree 9.
    sin(pi x) is its Taylor series, to the term in x^19.

The other coefficients are near-minimax fits made in 90-digit arithmetic; the tests hold them to mpmath.
"""

import math

import numpy as np

from cogfit_science.numerics.compiled import inline

LN2 = 0.6931471805599453
PHI_0 = 0.3989422804014327
"""The standard normal density at 0."""
SMALLEST_EXPONENT = -500.0
"""`exp` goes no lower, which leaves products of its results clear of the slow subnormal numbers."""

_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_ROUND = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD

# fmt: off
_EXP = (
    2.510520637395701e-08, 2.7626357241447223e-07, 2.7557255425746435e-06, 2.4801504346997686e-05,
    0.00019841269874800493, 0.0013888888932488599, 0.008333333333326141, 0.04166666666657314,
    0.1666666666666667, 0.5000000000000006, 1.0, 1.0,
)
_ATANH = (
    0.16837659970680488, 0.18121934431215214, 0.22223434547517906, 0.2857141602110767,
    0.40000000061741614, 0.6666666666655292, 2.0000000000000004,
)
_MILLS_ABOVE = (
    1.0, 21.65804182874519, 231.23236451663004, 1555.5108110135657, 7140.067238427512,
    22817.29522882508, 49665.193536065264, 67899.45891484575, 45596.35848490923,
)
_MILLS_BELOW = (
    1.0, 21.65804182876679, 232.23236450839556, 1577.168853914128, 7369.29953326802,
    24329.49264884338, 56352.727495655075, 87823.54266068012, 83203.47331453983, 36380.63046394181,
)
# fmt: on
_SINE = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in reversed(range(10)))


@inline
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Applies Horner's rule to the odd and the even terms apart, which halves the chain that the CPU waits on."""
    square, count = x * x, len(coefficients)
    first, second = coefficients[0], coefficients[1]
    for k in range(2, count - 1, 2):
        first, second = first * square + coefficients[k], second * square + coefficients[k + 1]
    if count % 2:
        return second * x + (first * square + coefficients[count - 1])
    return first * x + second


@inline
def exp(x: float) -> float:
    """It holds for x below 700."""
    x = x if x > SMALLEST_EXPONENT else SMALLEST_EXPONENT
    rounded = x * (1 / LN2) + _ROUND
    power = rounded - _ROUND
    value = _polynomial(_EXP, x - power * _LN2_HEAD - power * _LN2_TAIL)
    bits = np.float64(value).view(np.int64) + (np.float64(rounded).view(np.int64) << 52)
    return np.int64(bits).view(np.float64)


@inline
def split(x: float) -> tuple[float, np.int64]:
    """Splits a positive x into (m, k), where x = m 2^k and m is within a factor of sqrt(2) of 1."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _SQRT_HALF_BITS) >> 52
    return np.int64(bits - (power << 52)).view(np.float64), power


@inline
def log(x: float) -> float:
    """It holds for positive x."""
    mantissa, power = split(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    return np.float64(np.int32(power)) * LN2 + s * _polynomial(_ATANH, s * s)


@inline
def signed_mills(z: float) -> float:
    """Returns the m for which Phi(z) = [z > 0] + m phi(z): Mills' ratio at |z|, negated for positive z.

    In this form a normal tail keeps its 13 digits however far out it is.
    """
    x = abs(z)
    ratio = _polynomial(_MILLS_ABOVE, x) / _polynomial(_MILLS_BELOW, x)
    return -ratio if z > 0 else ratio


@inline
def sin_pi(x: float) -> float:
    """Returns sin(pi x). It holds for x from -1/2 to 1/2."""
    return x * _polynomial(_SINE, x * x)
