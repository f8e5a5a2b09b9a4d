"""The log-likelihood as a function of the slots and of a rule's states. `rows` has the equations."""

from typing import NamedTuple

import numpy as np

from cogfit_science.models.learning import rows as at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, inline, kernel, reduction, view
from cogfit_science.numerics.link_kernels import IDENTITY, LOG, LOGIT, linked, natural, natural_derivative


class Stretch(NamedTuple):
    """Some columns of the fields."""

    row: Floats
    adjoints: Floats
    variable: Floats
    plus: Floats
    minus: Floats


@inline
def _index(place: float) -> int:
    """An unsigned index is spared the test for counting from the end."""
    return np.uint32(int(place))  # type: ignore[return-value]


@inline
def _stretch(data: Floats, start: int, end: int) -> Stretch:
    first, count, shape = at.HEADER + start, int(data[at.COUNT]), (end - start,)
    return Stretch(
        view(data, first + at.VALUE * count, shape),
        view(data, first + at.ADJOINT * count, shape),
        view(data, first + at.VARIABLE * count, shape),
        view(data, first + at.PLUS * count, shape),
        view(data, first + at.MINUS * count, shape),
    )


@inline
def _line(values: Floats, data: Floats, segment: Floats) -> tuple[float, float]:
    """Returns g(theta_0) and b."""
    low, high = (
        linked(segment[at.LINK], values[int(segment[at.LOW])]),
        linked(segment[at.LINK], values[int(segment[at.HIGH])]),
    )
    return low, (high - low) * data[at.PER_SPAN] + data[at.UNIT]


@inline
def _evaluate(values: Floats, data: Floats, segment: Floats, start: int) -> None:
    end, link, origin = int(segment[at.END]), segment[at.LINK], data[at.ORIGIN]
    row, _, variable, plus, minus = _stretch(data, start, end)
    if link == at.COPY:
        for i in range(len(row)):
            row[i] = values[int(plus[i])]
        return
    low, coefficient = _line(values, data, segment)
    for i in range(len(row)):
        variable[i] = x = values[_index(plus[i])] - values[_index(minus[i])] - origin
        row[i] = low + coefficient * x
    for i in range(len(row) if link == LOG else 0):
        row[i] = natural(LOG, row[i])
    for i in range(len(row) if link == LOGIT else 0):
        row[i] = natural(LOGIT, row[i])


@reduction
def _sums(adjoints: Floats, variable: Floats) -> tuple[float, float]:
    total, moment = 0.0, 0.0
    for i in range(len(adjoints)):
        total += adjoints[i]
        moment += adjoints[i] * variable[i]
    return total, moment


@inline
def _differentiate(values: Floats, data: Floats, segment: Floats, start: int, gradient: Floats) -> None:
    end, link = int(segment[at.END]), segment[at.LINK]
    row, adjoints, variable, plus, minus = _stretch(data, start, end)
    if link == at.COPY:
        for i in range(len(row)):
            gradient[int(plus[i])] += adjoints[i]
        return
    for i in range(0 if link == IDENTITY else len(row)):
        adjoints[i] *= natural_derivative(link, row[i])
    coefficient = _line(values, data, segment)[1]
    for i in range(len(row)):
        gradient[_index(plus[i])] += coefficient * adjoints[i]
    for i in range(len(row) if data[at.SUBTRACTS] else 0):
        gradient[_index(minus[i])] -= coefficient * adjoints[i]
    total, moment = _sums(adjoints, variable)
    low, high, d_high = int(segment[at.LOW]), int(segment[at.HIGH]), moment * data[at.PER_SPAN]
    gradient[low] += (total - d_high) / natural_derivative(link, values[low])
    gradient[high] += d_high / natural_derivative(link, values[high])


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    count, first, segments = int(data[at.COUNT]), at.HEADER + at.FIELDS * int(data[at.COUNT]), int(data[at.SEGMENTS])
    for k in range(int(data[at.INPUTS])):
        gradient[k] = 0.0
    start = 0
    for k in range(segments):
        segment = view(data, first + k * at.SEGMENT, (at.SEGMENT,))
        _evaluate(values, data, segment, start)
        start = int(segment[at.END])
    if not data[at.INNER]:
        return 0.0
    row, adjoints, _, _, _ = _stretch(data, 0, count)
    total, start = call(int(data[at.INNER]), row, view(data, first + segments * at.SEGMENT, (1,)), adjoints), 0
    for k in range(segments):
        segment = view(data, first + k * at.SEGMENT, (at.SEGMENT,))
        _differentiate(values, data, segment, start, gradient)
        start = int(segment[at.END])
    return total
