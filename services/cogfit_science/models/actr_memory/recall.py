"""The chance and the time of recalling an item that has the activation A (Anderson, 2007).

With logistic(x) = 1 / (1 + e^-x), recall succeeds with the chance p, and then takes the time F e^(-f (A + noise)),
where the noise is logistic with the scale s_rt. So that time has the distribution function G:

    p = logistic(z),   z = (A - tau) / s            G = logistic(y),   y = (ln(t / F) / f + A) / s_rt.

The density of ln t is p G (1 - G) / (f s_rt), and the chance of a recall by t is p G. A failure is not timed, and so
counts as no response: the survivor is 1 - p G.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK, NEVER, Function
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, select
from cogfit_science.numerics.special import exp, log

_ACTIVATION, _TAU, _S, _F, _EXPONENT, _S_RT = range(0, 6 * BLOCK, BLOCK)
_DENSITY, _SURVIVOR = int(Function.DENSITY), int(Function.SURVIVOR)


class Logistic(NamedTuple):
    """logistic(x), in parts that cannot underflow: it is `scale` e^min(x, 0)."""

    x: float
    scale: float
    value: float
    complement: float


@inline
def _logistic(x: float) -> Logistic:
    small = exp(-abs(x))
    scale = 1 / (1 + small)
    return Logistic(x, scale, select(x > 0, 1.0, small) * scale, select(x > 0, small, 1.0) * scale)


@inline
def _parameter(inputs: Floats, row: int, i: int) -> float:
    return float(inputs[block.PARAMETERS + row + i])


@inline
def _success(inputs: Floats, i: int) -> Logistic:
    return _logistic(
        (_parameter(inputs, _ACTIVATION, i) - _parameter(inputs, _TAU, i)) * (1 / _parameter(inputs, _S, i))
    )


@inline
def _timing(inputs: Floats, times: Floats, i: int) -> Logistic:
    log_time = (times[block.LOG_TIME + i] - log(_parameter(inputs, _F, i))) * (1 / _parameter(inputs, _EXPONENT, i))
    y = (log_time + _parameter(inputs, _ACTIVATION, i)) * (1 / _parameter(inputs, _S_RT, i))
    return _logistic(select(times[block.TIME + i] < NEVER, y, 1e3))


@inline
def _store(
    inputs: Floats, outputs: Floats, i: int, z: float, y: float, d_z: float, d_y: float, d_log_scales: float
) -> None:
    """Stores the derivatives, given those in z and y, and that in ln f or ln s_rt where they stand outside y."""
    per_s, per_f = 1 / _parameter(inputs, _S, i), 1 / _parameter(inputs, _EXPONENT, i)
    per_s_rt, derivatives = 1 / _parameter(inputs, _S_RT, i), block.D_PARAMETERS + i
    outputs[block.D_LOG_TIME + i] = d_log_time = d_y * per_f * per_s_rt
    outputs[derivatives + _ACTIVATION] = d_z * per_s + d_y * per_s_rt
    outputs[derivatives + _TAU], outputs[derivatives + _S] = -d_z * per_s, -d_z * z * per_s
    outputs[derivatives + _F] = -d_log_time / _parameter(inputs, _F, i)
    outputs[derivatives + _EXPONENT] = (
        d_log_scales - d_y * (y - _parameter(inputs, _ACTIVATION, i) * per_s_rt)
    ) * per_f
    outputs[derivatives + _S_RT] = (d_log_scales - d_y * y) * per_s_rt


@kernel
def by_trial(inputs: Floats, times: Floats, outputs: Floats) -> float:
    size, is_survivor = int(inputs[block.SIZE]), inputs[block.FUNCTION] == _SURVIVOR
    if inputs[block.FUNCTION] == _DENSITY:
        for i in range(size):
            p, G = _success(inputs, i), _timing(inputs, times, i)
            per_scales = (1 / _parameter(inputs, _EXPONENT, i)) * (1 / _parameter(inputs, _S_RT, i))
            value = p.scale * G.scale * G.scale * per_scales
            outputs[block.EXPONENT + i], outputs[block.VALUE + i] = select(p.x < 0, p.x, 0.0) - abs(G.x), value
            _store(inputs, outputs, i, p.x, G.x, value * p.complement, value * (G.complement - G.value), -value)
        return 0.0
    for i in range(size):
        p, G = _success(inputs, i), _timing(inputs, times, i)
        # Without a deadline the survivor is 1 - p, whose tail goes into the exponent as that of p G does.
        is_endless, sign = times[block.TIME + i] >= NEVER, select(is_survivor, -1.0, 1.0)
        exponent = select(is_survivor, select(is_endless & (p.x > 0), -p.x, 0.0), select(p.x < 0, p.x, 0.0))
        survivor = select(is_endless, p.scale, p.complement + p.value * G.complement)
        d_z = select(is_survivor, select(is_endless, p.scale * p.value, p.value * p.complement), p.scale * p.complement)
        d_y = select(is_survivor, p.value, p.scale) * G.value * select(is_endless, 0.0, G.complement)
        outputs[block.EXPONENT + i], outputs[block.VALUE + i] = (
            exponent,
            select(is_survivor, survivor, p.scale * G.value),
        )
        _store(inputs, outputs, i, p.x, G.x, sign * d_z * G.value, sign * d_y, 0.0)
    return 0.0
