"""Activations from a practice history, and the log-likelihood of recalls and their RTs, with its gradient."""

import math

from cogfit_science.arrays import Floats
from cogfit_science.compiled import inline, kernel, leaf, reduction, view
from cogfit_science.models import base_level
from cogfit_science.models.actr_memory import layout as at
from cogfit_science.models.base_level import SHORTEST_LAG
from cogfit_science.models.race.layout import SHORTEST_DECISION

_D, _C, _H, _OFFSET, _TAU, _S, _LAPSE, _F, _EXPONENT, _S_RT, _T_ER = range(at.PLACES, at.FIELDS)
_OPTIMISED, _HYBRID, _SPACING, _CONSTANT = (
    int(at.Kind[name]) for name in ("OPTIMISED", "HYBRID", "SPACING", "CONSTANT")
)
_FASTEST_DECAY = 20.0  # massed practice could otherwise feed on itself until it overflowed


@inline
def _value(values: Floats, fields: Floats, which: int, t: int) -> float:
    return values[int(fields[which, t])] if fields[which, t] >= 0 else 0.0


@inline
def _add(gradient: Floats, fields: Floats, which: int, t: int, slope: float) -> None:
    if fields[which, t] >= 0:
        gradient[int(fields[which, t])] += slope


@inline
def _lag(fields: Floats, t: int, j: int, h: float) -> tuple[float, float]:
    """And its slope in h."""
    between = fields[at.BETWEEN, t] - fields[at.BETWEEN, j]
    lag = fields[at.WITHIN, t] - fields[at.WITHIN, j] + h * between
    return (lag, between) if lag > SHORTEST_LAG else (SHORTEST_LAG, 0.0)


@reduction
def _traces(fields: Floats, t: int, first: int, d: float, h: float, spacing: bool) -> tuple[float, float, float]:
    """Their sum from the showing `first` on, and its slopes in d and h. With spacing, each has a decay of its own."""
    total, by_d, by_h = 0.0, 0.0, 0.0
    for j in range(first, t):
        (lag, between), decay = _lag(fields, t, j, h), fields[at.DECAY, j] if spacing else d
        left, slope = base_level.trace(lag, decay)
        total += left
        by_d += slope
        by_h -= decay * left * between / lag
    return total, by_d, by_h


@leaf
def _base_level(kind: int, recent: int, values: Floats, fields: Floats, t: int) -> float:
    """It leaves its slopes among the fields."""
    first, d, h = int(fields[at.FIRST, t]), _value(values, fields, _D, t), _value(values, fields, _H, t)
    fields[at.DECAY, t], fields[at.STRENGTH, t], fields[at.WORTH, t] = d, 0.0, 0.0
    fields[at.BY_DECAY, t], fields[at.BY_SCALE, t] = 0.0, 0.0
    if first == t or kind == _CONSTANT:
        return -math.inf if first == t else 0.0
    age, between = _lag(fields, t, first, h)
    if kind == _OPTIMISED:
        level, fields[at.BY_DECAY, t] = base_level.optimised(math.log(t - first), age, d)
        fields[at.BY_SCALE, t] = -d * between / age
        return level
    start = max(first, t - recent) if kind == _HYBRID else first
    total, by_d, by_h = _traces(fields, t, start, d, h, kind == _SPACING)
    if start > first:
        newest, since = _lag(fields, t, start, h)
        mean, by_decay, by_newest, by_oldest = base_level.tail(newest, age, d)
        total += (start - first) * mean
        by_d += (start - first) * by_decay
        by_h += (start - first) * (by_newest * since + by_oldest * between)
    fields[at.STRENGTH, t], fields[at.BY_DECAY, t], fields[at.BY_SCALE, t] = total, by_d / total, by_h / total
    fields[at.DECAY, t] = min(d + _value(values, fields, _C, t) * total, _FASTEST_DECAY)
    return math.log(total)


@inline
def _logistic(z: float) -> tuple[float, float]:
    """And its log."""
    small = math.exp(-abs(z))
    return (1.0 if z > 0 else small) / (1 + small), min(z, 0.0) - math.log1p(small)


@leaf
def _observe(values: Floats, fields: Floats, t: int, gradient: Floats) -> float:
    """Leaves the trial's log-likelihood among the fields, and returns its slope in the activation."""
    activation, s, lapse = fields[at.ACTIVATION, t], _value(values, fields, _S, t), _value(values, fields, _LAPSE, t)
    sign = 2 * fields[at.CORRECT, t] - 1
    z = sign * (activation - _value(values, fields, _TAU, t)) / s
    chance, log_modelled = _logistic(z)
    F, f, s_rt = _value(values, fields, _F, t), _value(values, fields, _EXPONENT, t), _value(values, fields, _S_RT, t)
    time, y, by_y, by_log_time = fields[at.RT, t] - _value(values, fields, _T_ER, t), 0.0, 0.0, 0.0
    is_timed = fields[at.RT, t] > 0
    if is_timed and time > 0:
        y = (math.log(time / F) / f + activation) / s_rt
        below, log_below = _logistic(y)
        ramp = min(time / SHORTEST_DECISION, 1.0)  # as in the race, so that no single trial's density can soar
        log_modelled += 2 * log_below - y + math.log(ramp * ramp * (3 - 2 * ramp) / (f * s_rt * time))
        by_y, by_log_time = 1 - 2 * below, 6 * (1 - ramp) / (3 - 2 * ramp) - 1
    elif is_timed:
        log_modelled = -math.inf

    share, fields[at.TERM, t] = 1.0, log_modelled
    if lapse > 0:
        modelled = math.exp(log_modelled)
        density = (1 - lapse) * modelled + lapse * fields[at.STRAY, t]
        share, fields[at.TERM, t] = (1 - lapse) * modelled / density, math.log(density)
        _add(gradient, fields, _LAPSE, t, (fields[at.STRAY, t] - modelled) / density)
    else:
        _add(gradient, fields, _LAPSE, t, fields[at.STRAY, t] * math.exp(min(-log_modelled, 300.0)) - 1)
    by_z = share * (1 - chance)
    _add(gradient, fields, _TAU, t, -by_z * sign / s)
    _add(gradient, fields, _S, t, -by_z * z / s)
    if not (is_timed and time > 0):
        return float(by_z * sign / s)
    by_y *= share
    _add(gradient, fields, _F, t, -by_y / (f * s_rt * F))
    _add(gradient, fields, _EXPONENT, t, -(by_y * (y - activation / s_rt) + share) / f)
    _add(gradient, fields, _S_RT, t, -(by_y * y + share) / s_rt)
    _add(gradient, fields, _T_ER, t, -(by_y / (f * s_rt) + share * by_log_time) / time)
    return float(by_z * sign / s + by_y / s_rt)


@leaf
def _look_back(values: Floats, fields: Floats, gradient: Floats) -> None:
    """With spacing, a showing's strength sets its trace's decay, and so bears on every later one."""
    for t in range(fields.shape[1]):
        fields[at.BY_DECAY, t] = 0.0
    for t in range(fields.shape[1] - 1, -1, -1):
        by_decay, strength = fields[at.BY_DECAY, t] * (fields[at.DECAY, t] < _FASTEST_DECAY), fields[at.STRENGTH, t]
        _add(gradient, fields, _D, t, by_decay)
        _add(gradient, fields, _C, t, by_decay * strength)
        if strength > 0:
            worth, h = (
                fields[at.WORTH, t] + by_decay * _value(values, fields, _C, t) * strength,
                _value(values, fields, _H, t),
            )
            _add(gradient, fields, _H, t, worth * fields[at.BY_SCALE, t])
            for j in range(int(fields[at.FIRST, t]), t):
                fields[at.BY_DECAY, j] += (
                    worth / strength * base_level.trace(_lag(fields, t, j, h)[0], fields[at.DECAY, j])[1]
                )


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    """It also leaves every showing's activation among the fields."""
    fields, kind, total = view(data, at.HEADER, (at.FIELDS, int(data[at.COUNT]))), int(data[at.KIND]), 0.0
    for k in range(int(data[at.VALUES])):
        gradient[k] = 0.0
    for t in range(fields.shape[1]):
        fields[at.ACTIVATION, t] = _base_level(kind, int(data[at.RECENT]), values, fields, t) + _value(
            values, fields, _OFFSET, t
        )
        if fields[at.SCORED, t]:
            fields[at.WORTH, t] = worth = _observe(values, fields, t, gradient)
            total += fields[at.TERM, t]
            _add(gradient, fields, _OFFSET, t, worth)
            if kind != _SPACING:
                _add(gradient, fields, _D, t, worth * fields[at.BY_DECAY, t])
                _add(gradient, fields, _H, t, worth * fields[at.BY_SCALE, t])
    if kind == _SPACING and total:
        _look_back(values, fields, gradient)
    return total
