"""Activations from a practice history, and the log-likelihood's gradient through them."""

import math

from cogfit_science.likelihoods import base_level
from cogfit_science.likelihoods.base_level import SHORTEST_LAG
from cogfit_science.models.actr_memory import layout as at
from cogfit_science.models.actr_memory.recall import observe
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, kernel, leaf, reduction, select, view
from cogfit_science.numerics.special import log

_D, _C, _H, _OFFSET = range(at.PLACES, at.PLACES + 4)
_OPTIMISED, _HYBRID, _SPACING, _CONSTANT = (
    int(at.Kind[name]) for name in ("OPTIMISED", "HYBRID", "SPACING", "CONSTANT")
)
_LANES = 4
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
    return select(lag > SHORTEST_LAG, lag, SHORTEST_LAG), select(lag > SHORTEST_LAG, between, 0.0)


@reduction
def _traces(fields: Floats, t: int, first: int, d: float, h: float, spacing: bool) -> tuple[float, float, float]:
    """Their sum from the showing `first` on, and its slopes in d and h. With spacing, each has a decay of its own."""
    within, between, decays = fields[at.WITHIN, first:], fields[at.BETWEEN, first:], fields[at.DECAY, first:]
    total, by_d, by_h = 0.0, 0.0, 0.0
    for j in range((t - first + _LANES - 1) & -_LANES):  # whole vectors, of which the end is passed over
        gap = fields[at.BETWEEN, t] - between[j]
        lag = fields[at.WITHIN, t] - within[j] + h * gap
        is_past, decay = j < t - first, select(spacing, decays[j], d)
        left, slope = base_level.trace(lag, select(is_past, decay, 0.0))
        total += select(is_past, left, 0.0)
        by_d += select(is_past, slope, 0.0)
        by_h -= select(is_past & (lag > SHORTEST_LAG), decay * left * gap / lag, 0.0)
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
    return log(total)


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
            worth = fields[at.WORTH, t] + by_decay * _value(values, fields, _C, t) * strength
            h = _value(values, fields, _H, t)
            _add(gradient, fields, _H, t, worth * fields[at.BY_SCALE, t])
            for j in range(int(fields[at.FIRST, t]), t):
                fields[at.BY_DECAY, j] += (
                    worth / strength * base_level.trace(_lag(fields, t, j, h)[0], fields[at.DECAY, j])[1]
                )


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    """It also leaves every showing's activation among the fields."""
    fields, kind = view(data, at.HEADER, (at.FIELDS, int(data[at.COUNT]))), int(data[at.KIND])
    for k in range(int(data[at.VALUES])):
        gradient[k] = 0.0
    for t in range(fields.shape[1]):
        fields[at.ACTIVATION, t] = _base_level(kind, int(data[at.RECENT]), values, fields, t) + _value(
            values, fields, _OFFSET, t
        )
    if not data[at.OBSERVED]:
        return 0.0
    total = observe(values, fields, gradient)
    for t in range(fields.shape[1]):
        _add(gradient, fields, _OFFSET, t, fields[at.WORTH, t])
        if kind != _SPACING:
            _add(gradient, fields, _D, t, fields[at.WORTH, t] * fields[at.BY_DECAY, t])
            _add(gradient, fields, _H, t, fields[at.WORTH, t] * fields[at.BY_SCALE, t])
    if kind == _SPACING:
        _look_back(values, fields, gradient)
    return total
