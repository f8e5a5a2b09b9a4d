"""Correlation matrices in the tangent space at a reference.

A correlation matrix is positive definite, which ties its edges to each other. The tangent space frees them, by taking
each person's matrix C as a departure from a reference R:

    T = log(R^(-1/2) C R^(-1/2))

where the power and the logarithm are the matrix's. An edge is an entry of T above the diagonal, and all are 0 for
someone whose matrix is R. The reference is the mean of the matrices of a training set, which unlike their geometric
mean takes no iteration.

With C = L Lᵀ, the argument of the logarithm is (R^(-1/2) L)(R^(-1/2) L)ᵀ, which takes half the usual work.

Sources: Varoquaux, Baronnet, Kleinschmidt, Fillard & Thirion (2010), MICCAI, 200-208; Dadi et al. (2019), NeuroImage
192, 115-134.
"""

import math
from itertools import batched

import numpy as np

from cogfit_science.numerics.arrays import Floats

_VALUES_AT_ONCE = 600_000


def embed(correlations: Floats, reference: Floats) -> Floats:
    """Return the edges of T for each row of `correlations`. Those, like the reference, are the edges of a matrix."""
    from scipy.linalg import blas, lapack

    from cogfit_science.brain.matrix_logarithm import shifted_logarithms

    regions = (1 + math.isqrt(1 + 8 * len(reference))) // 2
    upper = np.triu_indices(regions, 1)
    above, matrix = np.ravel_multi_index(upper, (regions, regions)), np.eye(regions)
    # LAPACK reads the lower triangle of the transpose, which is the upper triangle here, and needs no copy.
    matrix.put(above, reference)
    values, vectors = np.linalg.eigh(matrix, UPLO="U")
    whitening, embedded = np.asfortranarray(vectors / np.sqrt(values) @ vectors.T), np.empty(correlations.shape)

    def whitened(edges: Floats) -> Floats:
        matrix.put(above, edges)
        half = blas.dtrmm(1, lapack.dpotrf(matrix.T, lower=True, clean=False)[0], whitening, side=1, lower=True)
        product: Floats = blas.dsyrk(1, half, lower=True)
        return product

    for people in batched(range(len(correlations)), max(_VALUES_AT_ONCE // regions**2, 1), strict=False):
        for person, logarithm in zip(
            people, shifted_logarithms(whitened(correlations[k]) for k in people), strict=True
        ):
            logarithm.T.take(above, out=embedded[person])
    return embedded
