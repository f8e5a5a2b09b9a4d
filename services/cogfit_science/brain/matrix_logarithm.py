"""Logarithms of positive definite matrices, without their eigenvectors, which would be over half the work.

Householder reflections give A = Q B Qᵀ with B tridiagonal, so that log A = Q log(B) Qᵀ. Once B is divided by the
geometric mean of its eigenvalues' two bounds, whose ratio is κ, Gauss-Legendre nodes t_k and weights w_k give

    log B = ∫₀¹ (I - G(t)) / t dt ≈ Σ_k (w_k / t_k) (I - G(t_k)),    G(t) = (t B + (1 - t) I)⁻¹

with an error that falls by exp(-4 / κ^¼) or more for each node. If t B + (1 - t) I has the diagonal a and the
off-diagonal b, its inverse takes one product an entry:

    d_i = a_i - b_(i-1)² / d_(i-1),    m_i = -b_i / d_i
    G_ii = 1 / d_i + m_i² G_(i+1,i+1),    G_ij = m_i G_(i+1,j) for j > i

A multiple of I is added to make log B positive definite, as L Lᵀ, so that the result is one product, (Q L)(Q L)ᵀ.

Source: for the quadrature, Higham (2008), Functions of Matrices, chapter 11.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigvalsh_tridiagonal, lapack
from scipy.special import roots_sh_legendre

from cogfit_science.numerics.arrays import Floats

_LARGEST_CONDITION = 1e10
"""Beyond this the least eigenvalues are largely rounding, and the diagonal is raised to keep κ here."""
_LOG_ERROR = -25
_BLOCK = 32
"""LAPACK is given room to work on so many columns at once."""
_SPARE = 64 * 65
"""`dormqr` also keeps a block's triangular factor in its workspace."""


class _Reduced(NamedTuple):
    reflections: Floats
    factors: Floats
    """These two are Q, as LAPACK keeps it."""
    diagonal: Floats
    off_diagonal: Floats
    condition: float


def shifted_logarithms(matrices: Iterable[Floats]) -> Iterator[Floats]:
    """Yield each matrix's logarithm, plus some multiple of I. Only lower triangles count, and inputs are overwritten.

    The matrices go through the recurrences together, which shares out NumPy's cost for each call.
    """
    reduced = list(map(_reduce, matrices))
    for (reflections, factors, *_), upper in zip(reduced, _of_tridiagonals(reduced), strict=True):
        half = lapack.dpotrf(upper.T, lower=True, overwrite_a=True)[0]
        half[1:] = lapack.dormqr("L", "N", reflections[1:, :-1], factors, half[1:], _BLOCK * len(half) + _SPARE)[0]
        yield blas.dsyrk(1, half, lower=True)


def _reduce(matrix: Floats) -> _Reduced:
    size = len(matrix)
    reflections, diagonal, off, factors, _ = lapack.dsytrd(matrix, lower=True, lwork=_BLOCK * size, overwrite_a=True)
    (least,) = eigvalsh_tridiagonal(diagonal, off, "i", (0, 0), check_finite=False)
    most = diagonal.max() + 2 * np.abs(off).max()  # This is Gershgorin's bound, which is near enough.
    floor = max(least, most / _LARGEST_CONDITION)
    centre = math.sqrt(floor * most)
    return _Reduced(reflections, factors, (diagonal + (floor - least)) / centre, off / centre, most / floor)


def _of_tridiagonals(reduced: list[_Reduced]) -> Floats:
    """Return the upper triangle of each log B, shifted to be positive definite."""
    condition = max(each.condition for each in reduced)
    nodes, weights = roots_sh_legendre(math.ceil(-_LOG_ERROR / 4 * condition**0.25))
    # The axes are the place on the diagonal, the matrix and the node.
    pivots = np.transpose([each.diagonal for each in reduced])[:, :, None] * nodes + (1 - nodes)
    off = np.transpose([each.off_diagonal for each in reduced])[:, :, None] * nodes
    size, squares, coefficients = len(pivots), off**2, -weights / nodes
    for i in range(1, size):
        pivots[i] -= squares[i - 1] / pivots[i - 1]
    multipliers, row = -off / pivots[:-1], np.ascontiguousarray(1 / pivots)
    logarithms = np.zeros((len(reduced), size, size))
    for i in reversed(range(size)):
        if i < size - 1:
            row[i + 1 :] *= multipliers[i]
            row[i] += multipliers[i] * row[i + 1]
        logarithms[:, i, i:] = (row[i:].reshape(-1, len(nodes)) @ coefficients).reshape(size - i, -1).T
    logarithms[:, range(size), range(size)] += 1 + math.log(condition) / 2 - coefficients.sum()
    return logarithms
