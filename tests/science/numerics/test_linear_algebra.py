import numba
import numpy as np
import pytest

from cogfit_science.numerics.linear_algebra import cholesky, invert, log_determinant, matmul, matvec, solve


@numba.njit
def factored(matrix, held, vector):
    lower, inverse, transposed, product = np.zeros((4, *matrix.shape))
    definite = cholesky(matrix, np.zeros(len(matrix)), held, lower)
    invert(lower, inverse, transposed)
    matmul(transposed, inverse, product)
    applied, solved = np.empty_like(vector), vector.copy()
    matvec(product, vector, applied)
    solve(lower, solved)
    return definite, lower, log_determinant(lower), product, applied, solved


def test_the_factor_and_what_follows_from_it_are_numpys():
    rng = np.random.default_rng(0)
    matrix, vector = np.cov(rng.standard_normal((5, 9))), rng.standard_normal(5)
    definite, lower, half, inverse, applied, solved = factored(matrix, np.zeros(5), vector)
    assert definite
    assert lower == pytest.approx(np.linalg.cholesky(matrix))
    assert 2 * half == pytest.approx(np.linalg.slogdet(matrix).logabsdet)
    assert inverse == pytest.approx(np.linalg.inv(matrix))
    assert applied == pytest.approx(np.linalg.solve(matrix, vector))
    assert solved == pytest.approx(applied)


def test_an_indefinite_matrix_is_reported_unless_the_row_at_fault_is_held():
    matrix = np.array([[4.0, 3], [3, 1]])
    definite, lower, *_ = factored(matrix, np.zeros(2), np.ones(2))
    assert not definite
    assert np.linalg.eigvalsh(lower @ lower.T).min() > 0
    definite, lower, *_ = factored(matrix, np.array([0.0, 1]), np.ones(2))
    assert (definite, lower.tolist()) == (True, [[2, 0], [0, 1]])
