"""An accumulator whose log finishing time is normal, with mean m and SD s (Heathcote & Love, 2012).

With z = (m - ln t) / s,

    t f(t) = phi(z) / s            S(t) = Phi(z),

and dz/dm = -dz/d ln t = 1 / s, dz/ds = -z / s.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select
from cogfit_science.numerics.special import PHI_0, exp, signed_mills

_M, _S = 0, block.BLOCK
_DENSITY = int(block.Function.DENSITY)


class LogTime(NamedTuple):
    m: float
    per_s: float


@inline
def _at(shared: LogTime | None, inputs: Floats, i: int) -> LogTime:
    if shared is None:
        return LogTime(inputs[block.PARAMETERS + _M + i], 1 / inputs[block.PARAMETERS + _S + i])
    return shared


@inline
def _store(outputs: Floats, i: int, exponent: float, value: float, d_m: float, d_s: float) -> None:
    outputs[block.EXPONENT + i], outputs[block.VALUE + i], outputs[block.D_LOG_TIME + i] = exponent, value, -d_m
    outputs[block.D_PARAMETERS + _M + i], outputs[block.D_PARAMETERS + _S + i] = d_m, d_s


@inline
def _fill(inputs: Floats, times: Floats, outputs: Floats, shared: LogTime | None) -> None:
    if inputs[block.FUNCTION] == _DENSITY:
        for i in range(int(inputs[block.SIZE])):
            m, per_s = _at(shared, inputs, i)
            z, height = (m - times[block.LOG_TIME + i]) * per_s, PHI_0 * per_s
            _store(outputs, i, -z * z / 2, height, -height * per_s * z, height * per_s * (z * z - 1))
        return
    for i in range(int(inputs[block.SIZE])):
        m, per_s = _at(shared, inputs, i)
        z = (m - times[block.LOG_TIME + i]) * per_s
        phi = PHI_0 * select(z > 0, exp(-z * z / 2), 1.0)  # past the median, that factor is in the exponent
        value = select(z > 0, 1.0, 0.0) + phi * signed_mills(z)
        _store(outputs, i, select(z > 0, 0.0, -z * z / 2), value, phi * per_s, -phi * per_s * z)


@kernel
def shared(inputs: Floats, times: Floats, outputs: Floats) -> float:
    _fill(inputs, times, outputs, _at(None, inputs, 0))
    return 0.0


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    _fill(inputs, times, outputs, None)
    return 0.0
