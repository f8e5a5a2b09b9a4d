"""Linear algebra for a handful of parameters, where a call into LAPACK would cost more than the work."""

import math

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf


@inline
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inline
def copy_rows(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        copy(source[i], target[i])


@leaf
def factor(matrix: Floats, floors: Floats, held: Floats, lower: Floats) -> bool:
    """Cholesky's factor of `matrix` without its `held` rows and columns, and whether it has one.

    A pivot that is negative, or under its floor, is replaced: the factor is then that of a nearby
    positive definite matrix, which still gives a step downhill.
    """
    definite = True
    for j in range(len(matrix)):
        for i in range(j, len(matrix)):
            if held[i] or held[j]:
                lower[i, j] = i == j
                continue
            rest = matrix[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if i == j:
                floor = max(floors[j], 1e-12 * abs(matrix[j, j]))
                definite = definite and rest > floor
                lower[j, j] = math.sqrt(max(abs(rest), floor))
            else:
                lower[i, j] = rest / lower[j, j]
    return definite


@leaf
def solve(lower: Floats, vector: Floats) -> None:
    """Overwrite `vector` with its quotient by the matrix that `lower` is the factor of."""
    n = len(vector)
    for i in range(n):
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(n - 1, -1, -1):
        for k in range(i + 1, n):
            vector[i] -= lower[k, i] * vector[k]
        vector[i] /= lower[i, i]
