"""A model's kernels as functions of a design's basis."""

import math

from cogfit_science.design import layout as at
from cogfit_science.design.layout import Kind
from cogfit_science.numerics import link_kernels
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, inline, kernel, stack, view
from cogfit_science.numerics.link_kernels import natural, natural_derivative

_COEFFICIENT, _DERIVED = int(Kind.COEFFICIENT), int(Kind.DERIVED)
_MOST_PARAMETERS = at.MOST_PARAMETERS


@inline
def _record(data: Floats, parameter: int) -> tuple[float, int, int, int]:
    start = at.HEADER + parameter * at.RECORD
    first = int(data[start + at.FIRST_BASIS])
    return data[start + at.SCALE], first, first + int(data[start + at.BASES]), int(data[start + at.OWN_SLOTS])


@kernel
def loglik(basis: Floats, data: Floats, gradient: Floats) -> float:
    """Minus infinity if any cell is out of its parameter's bounds."""
    count, slots = int(data[at.PARAMETERS]), int(data[at.SLOTS])
    start = at.HEADER + count * at.RECORD
    values = start + int(data[at.WEIGHTS])
    weights, slot, possible = start, values, True
    for parameter in range(count):
        scale, first, end, size = _record(data, parameter)
        own, record = view(data, slot, (size,)), at.HEADER + parameter * at.RECORD
        for i in range(size):
            own[i] = 0.0
        for j in range(first, end):
            linked, column = link_kernels.linked(scale, basis[j]), view(data, weights + (j - first) * size, (size,))
            for i in range(size):
                own[i] += column[i] * linked
        for i in range(size):
            own[i] = natural(scale, own[i])
            possible &= data[record + at.LOWEST] <= own[i] <= data[record + at.HIGHEST]
        weights, slot = weights + (end - first) * size, slot + size
    if not possible:
        return -math.inf

    inner = view(data, values + 2 * slots, (1,))
    total = call(int(data[at.INNER]), view(data, values, (slots,)), inner, view(data, values + slots, (slots,)))
    weights, slot = start, values
    for parameter in range(count):
        scale, first, end, size = _record(data, parameter)
        for j in range(first, end):
            by_linked = 0.0
            for i in range(size):
                by_linked += data[weights + i] * data[slot + slots + i] * natural_derivative(scale, data[slot + i])
            gradient[j] = by_linked / natural_derivative(scale, basis[j])
            weights += size
        slot += size
    return total


@kernel
def derived(basis: Floats, data: Floats, gradient: Floats) -> float:
    count = int(data[at.PARAMETERS])
    record = at.HEADER + count * at.RECORD + int(data[at.QUANTITY]) * (2 + int(data[at.BASIS]))
    kind, which, weights = data[record], int(data[record + 1]), record + 2
    values, slopes = view(stack(_MOST_PARAMETERS), 0, (count,)), view(stack(_MOST_PARAMETERS), 0, (count,))
    for parameter in range(count):
        scale, first, end, _ = _record(data, parameter)
        linked = 0.0
        for j in range(first, end):
            linked += data[weights + j] * link_kernels.linked(scale, basis[j]) if data[weights + j] else 0.0
        values[parameter] = linked if kind == _COEFFICIENT else natural(scale, linked)
        slopes[parameter] = parameter == which
    value = (
        call(int(data[at.INNER]), values, view(data, record + 1, (1,)), slopes) if kind == _DERIVED else values[which]
    )
    for parameter in range(count):
        scale, first, end, _ = _record(data, parameter)
        by_linked = slopes[parameter] * (1.0 if kind == _COEFFICIENT else natural_derivative(scale, values[parameter]))
        for j in range(first, end):
            gradient[j] = (
                by_linked * data[weights + j] / natural_derivative(scale, basis[j]) if data[weights + j] else 0.0
            )
    return float(value)
