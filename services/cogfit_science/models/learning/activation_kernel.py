"""Activations from a practice history, and the log-likelihood's gradient through them.

Before showing t of an item, each earlier showing j lies back by lag_j = (time within sessions) + h (time between them).
The activation is the base level B plus `offset`, less `w_item` times the item's score. `likelihoods.base_level` has the
variants of (Anderson, 2007)

    B = ln strength,   strength = sum_j lag_j^-d_j.

Every trace has the decay d, except with spacing (Pavlik & Anderson, 2005), where d_j = a + c strength_j.

The activations go to the likelihood layer as a row, which gives back each one's adjoint: the log-likelihood's
derivative in it. With spacing, a showing's strength also bears on every later one through its trace's decay, so the
adjoints of the decays are gathered backwards in time.
"""

import math

from cogfit_science.likelihoods import base_level
from cogfit_science.likelihoods.base_level import SHORTEST_LAG
from cogfit_science.models.learning import activation as at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, inline, kernel, leaf, reduction, select, view
from cogfit_science.numerics.special import log

_D, _C, _H, _OFFSET, _WEIGHT = range(at.PLACES, at.FIELDS)
_OPTIMISED, _HYBRID, _SPACING, _CONSTANT = (
    int(at.Kind[name]) for name in ("OPTIMISED", "HYBRID", "SPACING", "CONSTANT")
)
_VECTOR = 4
_FASTEST_DECAY = 20.0  # massed practice could otherwise feed on itself until it overflowed


@inline
def _value(values: Floats, fields: Floats, parameter: int, t: int) -> float:
    return values[int(fields[parameter, t])] if fields[parameter, t] >= 0 else 0.0


@inline
def _add(gradient: Floats, fields: Floats, parameter: int, t: int, derivative: float) -> None:
    if fields[parameter, t] >= 0:
        gradient[int(fields[parameter, t])] += derivative


@inline
def _lag(fields: Floats, t: int, j: int, h: float) -> tuple[float, float]:
    """Returns the time from showing j to showing t, and its derivative in h."""
    between = fields[at.BETWEEN, t] - fields[at.BETWEEN, j]
    lag = fields[at.WITHIN, t] - fields[at.WITHIN, j] + h * between
    return select(lag > SHORTEST_LAG, lag, SHORTEST_LAG), select(lag > SHORTEST_LAG, between, 0.0)


@reduction
def _traces(fields: Floats, t: int, first: int, d: float, h: float, spacing: bool) -> tuple[float, float, float]:
    """Returns the sum of the traces from the showing `first` on, and its derivatives in d and h."""
    within, between, decays = fields[at.WITHIN, first:], fields[at.BETWEEN, first:], fields[at.DECAY, first:]
    total, d_decay, d_h = 0.0, 0.0, 0.0
    for j in range((t - first + _VECTOR - 1) & -_VECTOR):  # whole vectors, of which the end is passed over
        gap = fields[at.BETWEEN, t] - between[j]
        lag = fields[at.WITHIN, t] - within[j] + h * gap
        is_past, decay = j < t - first, select(spacing, decays[j], d)
        trace, d_trace = base_level.trace(lag, select(is_past, decay, 0.0))
        total += select(is_past, trace, 0.0)
        d_decay += select(is_past, d_trace, 0.0)
        d_h -= select(is_past & (lag > SHORTEST_LAG), decay * trace * gap / lag, 0.0)
    return total, d_decay, d_h


@leaf
def _base_level(kind: int, recent: int, values: Floats, fields: Floats, t: int) -> float:
    """Returns the base level before showing t, and leaves its derivatives in d and h among the fields."""
    first, d, h = int(fields[at.FIRST, t]), _value(values, fields, _D, t), _value(values, fields, _H, t)
    fields[at.DECAY, t], fields[at.STRENGTH, t], fields[at.ADJOINT, t] = d, 0.0, 0.0
    fields[at.D_DECAY, t], fields[at.D_SCALE, t] = 0.0, 0.0
    if first == t or kind == _CONSTANT:
        return -math.inf if first == t else 0.0
    age, d_age = _lag(fields, t, first, h)
    if kind == _OPTIMISED:
        level, fields[at.D_DECAY, t] = base_level.optimised(math.log(t - first), base_level.log_of_lag(age), d)
        fields[at.D_SCALE, t] = -d * d_age / age
        return level
    start = max(first, t - recent) if kind == _HYBRID else first
    strength, d_decay, d_h = _traces(fields, t, start, d, h, kind == _SPACING)
    if start > first:
        newest, d_newest = _lag(fields, t, start, h)
        tail = base_level.tail(newest, age, d)
        strength += (start - first) * tail.mean
        d_decay += (start - first) * tail.d_decay
        d_h += (start - first) * (tail.d_newest * d_newest + tail.d_oldest * d_age)
    fields[at.STRENGTH, t], fields[at.D_DECAY, t], fields[at.D_SCALE, t] = strength, d_decay / strength, d_h / strength
    fields[at.DECAY, t] = min(d + _value(values, fields, _C, t) * strength, _FASTEST_DECAY)
    return log(strength)


@leaf
def _differentiate_spacing(values: Floats, fields: Floats, gradient: Floats) -> None:
    """Goes back through the showings, with the adjoint of each one's decay in the row D_DECAY."""
    for t in range(fields.shape[1]):
        fields[at.D_DECAY, t] = 0.0
    for t in range(fields.shape[1] - 1, -1, -1):
        d_decay, strength = fields[at.D_DECAY, t] * (fields[at.DECAY, t] < _FASTEST_DECAY), fields[at.STRENGTH, t]
        _add(gradient, fields, _D, t, d_decay)
        _add(gradient, fields, _C, t, d_decay * strength)
        if strength > 0:
            adjoint = fields[at.ADJOINT, t] + d_decay * _value(values, fields, _C, t) * strength
            h = _value(values, fields, _H, t)
            _add(gradient, fields, _H, t, adjoint * fields[at.D_SCALE, t])
            for j in range(int(fields[at.FIRST, t]), t):
                _, d_trace = base_level.trace(_lag(fields, t, j, h)[0], fields[at.DECAY, j])
                fields[at.D_DECAY, j] += adjoint / strength * d_trace


@leaf
def _likelihood(values: Floats, data: Floats, fields: Floats, gradient: Floats) -> float:
    """Returns the log-likelihood at the activations, and leaves their adjoints among the fields."""
    slots, count, start = int(data[at.SLOTS]), int(data[at.SOURCES]), at.HEADER + fields.size
    sources, inputs = view(data, start, (count,)), view(data, start + count, (count,))
    adjoints, first_activation = view(data, start + 2 * count, (count,)), slots + at.HEADER - at.CONSTANTS
    for k in range(count):
        source = int(sources[k])
        inputs[k] = values[source] if source < slots else data[at.CONSTANTS + source - slots]
    total = call(int(data[at.INNER]), inputs, view(data, start + 3 * count, (1,)), adjoints)
    for k in range(count):
        source = int(sources[k])
        if source < slots:
            gradient[source] += adjoints[k]
        elif source >= first_activation:
            fields[at.ADJOINT, source - first_activation] += adjoints[k]
    return total


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    """It also leaves every showing's activation among the fields."""
    fields, kind = view(data, at.HEADER, (at.FIELDS, int(data[at.COUNT]))), int(data[at.KIND])
    for k in range(int(data[at.SLOTS])):
        gradient[k] = 0.0
    for t in range(fields.shape[1]):
        level = _base_level(kind, int(data[at.RECENT]), values, fields, t)
        known = _value(values, fields, _WEIGHT, t) * fields[at.SCORE, t]
        fields[at.ACTIVATION, t] = level + _value(values, fields, _OFFSET, t) - known
    if not data[at.INNER]:
        return 0.0
    total = _likelihood(values, data, fields, gradient)
    for t in range(fields.shape[1]):
        _add(gradient, fields, _OFFSET, t, fields[at.ADJOINT, t])
        _add(gradient, fields, _WEIGHT, t, -fields[at.ADJOINT, t] * fields[at.SCORE, t])
        if kind != _SPACING:
            _add(gradient, fields, _D, t, fields[at.ADJOINT, t] * fields[at.D_DECAY, t])
            _add(gradient, fields, _H, t, fields[at.ADJOINT, t] * fields[at.D_SCALE, t])
    if kind == _SPACING:
        _differentiate_spacing(values, fields, gradient)
    return total
