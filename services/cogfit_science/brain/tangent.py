"""Correlation matrices in the tangent space at a reference.

A correlation matrix is positive definite, which ties its edges to each other. The tangent space frees them, by taking
each person's matrix C as a departure from a reference R:

    T = log(R^(-1/2) C R^(-1/2))

where the power and the logarithm are the matrix's. An edge is an entry of T above the diagonal, and all are 0 for
someone whose matrix is R. The reference is the mean of the matrices of a training set, which unlike their geometric
mean takes no iteration.

Each product is computed in half the usual work, as a matrix times its own transpose. With C = L Lᵀ, the argument of the
logarithm is (R^(-1/2) L)(R^(-1/2) L)ᵀ. Its eigenvalues' logarithms are then shifted to be positive, which changes only
the diagonal of T.

Sources: Varoquaux, Baronnet, Kleinschmidt, Fillard & Thirion (2010), MICCAI, 200-208; Dadi et al. (2019), NeuroImage
192, 115-134.
"""

import math

import numpy as np

from cogfit_science.numerics.arrays import Floats

_LEAST_EIGENVALUE = 1e-15


def embed(correlations: Floats, reference: Floats) -> Floats:
    """Return the edges of T for each row of `correlations`. Those, like the reference, are the edges of a matrix."""
    from scipy.linalg import blas, lapack

    regions = (1 + math.isqrt(1 + 8 * len(reference))) // 2
    upper = np.triu_indices(regions, 1)
    above, matrix = np.ravel_multi_index(upper, (regions, regions)), np.eye(regions)
    # LAPACK reads the lower triangle of the transpose, which is the upper triangle here, and needs no copy.
    matrix.put(above, reference)
    values, vectors = np.linalg.eigh(matrix, UPLO="U")
    whitening, embedded = np.asfortranarray(vectors / np.sqrt(values) @ vectors.T), np.empty(correlations.shape)
    for edges, row in zip(correlations, embedded, strict=True):
        matrix.put(above, edges)
        half = blas.dtrmm(1, lapack.dpotrf(matrix.T, lower=True, clean=False)[0], whitening, side=1, lower=True)
        values, vectors, _ = lapack.dsyevd(blas.dsyrk(1, half, lower=True), lower=True, overwrite_a=True)
        logs = np.log(np.maximum(values, _LEAST_EIGENVALUE))
        vectors *= np.sqrt(logs - logs[0])
        blas.dsyrk(1, vectors, lower=True).T.take(above, out=row)
    return embedded
