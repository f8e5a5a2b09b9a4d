"""Logarithms of matrices whose eigenvalues and eigenvectors are known."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_science.brain.matrix_logarithm import shifted_logarithms


@settings(max_examples=40)
@given(size=st.integers(2, 40), decades=st.lists(st.floats(0, 7), min_size=1, max_size=3), scale=st.floats(-5, 5))
def test_the_logarithm_is_that_of_the_eigenvalues_but_for_a_shift(size, decades, scale):
    rng = np.random.default_rng(size)
    axes = np.linalg.qr(rng.standard_normal((len(decades), size, size))).Q
    logs = np.log(10) * (scale + np.outer(decades, rng.random(size)))[:, None]
    matrices, expected = axes * np.exp(logs) @ axes.mT, axes * logs @ axes.mT
    for errors in np.tril(list(shifted_logarithms(matrices)) - expected):
        assert np.abs(errors - errors[0, 0] * np.eye(size)).max() < 1e-8


def test_a_singular_matrix_has_a_finite_result():
    (logarithm,) = shifted_logarithms([np.ones((5, 5))])
    assert np.isfinite(logarithm).all()
