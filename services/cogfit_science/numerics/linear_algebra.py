"""Linear algebra for a handful of parameters, where a call into LAPACK would cost more than the work.

Cholesky's factor of a symmetric positive definite matrix M is the lower triangle L for which M = L L':

    L_jj = sqrt(M_jj - sum_{k<j} L_jk^2)
    L_ij = (M_ij - sum_{k<j} L_ik L_jk) / L_jj      for i > j

Then M^-1 b takes one forward and one backward substitution, and ln det M = 2 sum_j ln L_jj.

Nothing here allocates, so the caller passes in room for results.

Source: Golub & Van Loan (2013), Matrix Computations.
"""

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


@inline
def matvec(matrix: Floats, vector: Floats, product: Floats) -> None:
    for i in range(len(product)):
        product[i] = dot(vector, matrix[i])


@inline
def matmul(a: Floats, b: Floats, product: Floats) -> None:
    """Multiplies two square matrices."""
    for i in range(len(a)):
        for j in range(len(a)):
            product[i, j] = 0.0
        for k in range(len(a)):
            for j in range(len(a)):
                product[i, j] += a[i, k] * b[k, j]


@leaf
def cholesky(matrix: Floats, floors: Floats, held: Floats, lower: Floats) -> bool:
    """Factors `matrix` without its `held` rows and columns, and returns whether it is positive definite.

    A pivot that is negative, or under its floor, is replaced: the factor is then that of a nearby
    positive definite matrix, which still gives a step downhill. Nothing above the diagonal is written.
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
    """Overwrites `vector` with (L L')^-1 times it."""
    n = len(vector)
    for i in range(n):
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(n - 1, -1, -1):
        for k in range(i + 1, n):
            vector[i] -= lower[k, i] * vector[k]
        vector[i] /= lower[i, i]


@inline
def log_determinant(lower: Floats) -> float:
    """Returns ln det L for a triangle L, which is half of ln det L L'."""
    total = 0.0
    for j in range(len(lower)):
        total += math.log(lower[j, j])
    return total


@inline
def invert(lower: Floats, inverse: Floats, transposed: Floats) -> None:
    """Writes both the inverse of a lower triangle and that inverse's transpose."""
    for i in range(len(lower)):
        for j in range(len(lower)):
            total = 1.0 if i == j else 0.0
            for k in range(j, i):
                total -= lower[i, k] * inverse[k, j]
            inverse[i, j] = transposed[j, i] = total / lower[i, i]
