"""A model's kernels as functions of a design's basis.

Let x_j be the basis of a parameter whose formula has the link g. Each of the parameter's values, for a cell or for a
single trial, is

    theta_i = g^-1(sum_j W_ij g(x_j) + the effects of its items),

where W is the design matrix times the inverse of its rows for the basis. With h(x) for the derivative of g^-1 at g(x),

    d loglik / d x_j = sum_i W_ij h(theta_i) (d loglik / d theta_i) / h(x_j).
"""

import math

from cogfit_science.design import layout as at
from cogfit_science.design.layout import MOST_PARAMETERS, TILE, Kind
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, inline, kernel, reduction, select, stack, view
from cogfit_science.numerics.link_kernels import IDENTITY, LOG, LOGIT, linked, natural, natural_derivative

_COEFFICIENT, _DERIVED = int(Kind.COEFFICIENT), int(Kind.DERIVED)


@inline
def _column(data: Floats, tile: int, k: int) -> tuple[int, Floats]:
    """Returns the index in the basis and the weights of one of a tile's columns."""
    size = int(data[tile + at.SIZE])
    start = tile + at.TILE_RECORD + k * (1 + size)
    return int(data[start]), view(data, start + 1, (size,))


@inline
def _item_row(data: Floats, tile: int, k: int) -> int:
    size = data[tile + at.SIZE]
    return tile + at.TILE_RECORD + int(data[tile + at.COLUMNS] * (1 + size) + k * size)


@inline
def _next(data: Floats, tile: int) -> int:
    return _item_row(data, tile, int(data[tile + at.ITEM_ROWS]))


@reduction
def _count_outside(values: Floats, lowest: float, highest: float) -> float:
    count = 0.0
    for i in range(len(values)):
        count += select((values[i] >= lowest) & (values[i] <= highest), 0.0, 1.0)
    return count


@reduction
def _dot(weights: Floats, adjoints: Floats) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * adjoints[i]
    return total


@inline
def _invert_link(link: float, sums: Floats, values: Floats) -> None:
    for i in range(len(values)):
        values[i] = natural(link, sums[i])


@inline
def _evaluate_tile(data: Floats, tile: int, linked_basis: Floats, sums: Floats, values: Floats) -> None:
    for i in range(len(values)):
        sums[i] = 0.0
    for k in range(int(data[tile + at.COLUMNS])):
        j, weights = _column(data, tile, k)
        coefficient = linked_basis[j]
        for i in range(len(values)):
            sums[i] += weights[i] * coefficient
    for k in range(int(data[tile + at.ITEM_ROWS])):
        row, effects = _item_row(data, tile, k), at.HEADER + 2 * int(data[at.BASIS])
        for i in range(len(values)):
            sums[i] += data[effects + int(data[row + i])]
    if data[tile + at.LINK] == IDENTITY:  # each link gets a loop of its own, which can then vectorise
        _invert_link(IDENTITY, sums, values)
    elif data[tile + at.LINK] == LOG:
        _invert_link(LOG, sums, values)
    else:
        _invert_link(LOGIT, sums, values)


@inline
def _differentiate_tile(data: Floats, tile: int, values: Floats, adjoints: Floats, gradient: Floats) -> None:
    if data[tile + at.LINK] == LOG:
        for i in range(len(values)):
            adjoints[i] *= natural_derivative(LOG, values[i])
    elif data[tile + at.LINK] == LOGIT:
        for i in range(len(values)):
            adjoints[i] *= natural_derivative(LOGIT, values[i])
    for k in range(int(data[tile + at.COLUMNS])):
        j, weights = _column(data, tile, k)
        gradient[j] += _dot(weights, adjoints)
    for k in range(int(data[tile + at.ITEM_ROWS])):
        row, d_effects = _item_row(data, tile, k), at.HEADER + int(2 * data[at.BASIS] + data[at.ITEMS])
        for i in range(len(values)):
            data[d_effects + int(data[row + i])] += adjoints[i]


@kernel
def loglik(basis: Floats, data: Floats, gradient: Floats) -> float:
    """Returns minus infinity if any value is out of its parameter's bounds."""
    size, count = int(data[at.BASIS]), int(data[at.VALUES])
    links, linked_basis = view(data, at.HEADER, (size,)), view(data, at.HEADER + size, (size,))
    first_tile = at.HEADER + 2 * (size + int(data[at.ITEMS]))
    for j in range(first_tile - int(data[at.ITEMS]), first_tile):
        data[j] = 0.0
    values = first_tile + int(data[at.TILES_LENGTH])
    for j in range(size):
        linked_basis[j], gradient[j] = linked(links[j], basis[j]), 0.0
    tile, start, sums = first_tile, values, stack(TILE)
    for _ in range(int(data[at.TILES])):
        row = view(data, start, (int(data[tile + at.SIZE]),))
        _evaluate_tile(data, tile, linked_basis, sums, row)
        if _count_outside(row, data[tile + at.LOWEST], data[tile + at.HIGHEST]):
            return -math.inf
        tile, start = _next(data, tile), start + len(row)

    inner_data, adjoints = view(data, values + 2 * count, (1,)), view(data, values + count, (count,))
    total = call(int(data[at.INNER]), view(data, values, (count,)), inner_data, adjoints)
    tile, start = first_tile, values
    for _ in range(int(data[at.TILES])):
        row = view(data, start, (int(data[tile + at.SIZE]),))
        _differentiate_tile(data, tile, row, view(data, start + count, (len(row),)), gradient)
        tile, start = _next(data, tile), start + len(row)
    for j in range(size):
        gradient[j] /= natural_derivative(links[j], basis[j])
    return total


@kernel
def derived(basis: Floats, data: Floats, gradient: Floats) -> float:
    """Returns a parameter's value in a cell, a formula's coefficient, or a model's derived quantity in a cell."""
    count = int(data[at.PARAMETERS])
    links, sizes = view(data, at.DERIVED_HEADER, (count,)), view(data, at.DERIVED_HEADER + count, (count,))
    record = at.DERIVED_HEADER + 2 * count + int(data[at.QUANTITY]) * (at.WEIGHTS + int(data[at.DERIVED_BASIS]))
    kind, index, weights = data[record + at.KIND], int(data[record + at.INDEX]), record + at.WEIGHTS
    values, adjoints = view(stack(MOST_PARAMETERS), 0, (count,)), view(stack(MOST_PARAMETERS), 0, (count,))
    first = 0
    for k in range(count):
        total = 0.0
        for j in range(first, first + int(sizes[k])):
            total += data[weights + j] * linked(links[k], basis[j]) if data[weights + j] else 0.0
        values[k], adjoints[k] = total if kind == _COEFFICIENT else natural(links[k], total), k == index
        first += int(sizes[k])
    value = values[index]
    if kind == _DERIVED:
        value = call(int(data[at.DERIVED_INNER]), values, view(data, record + at.INDEX, (1,)), adjoints)
    first = 0
    for k in range(count):
        d_linked = adjoints[k] * (1.0 if kind == _COEFFICIENT else natural_derivative(links[k], values[k]))
        for j in range(first, first + int(sizes[k])):
            gradient[j] = (
                d_linked * data[weights + j] / natural_derivative(links[k], basis[j]) if data[weights + j] else 0.0
            )
        first += int(sizes[k])
    return float(value)
