"""Correlation matrices in the tangent space at a reference.

A correlation matrix is positive definite, which ties its edges to each other. The tangent space frees them, by taking
each person's matrix C as a departure from a reference R:

    T = log(R^(-1/2) C R^(-1/2))

where the power and the logarithm are the matrix's. An edge is an entry of T above the diagonal, and all are 0 for
someone whose matrix is R. The reference is the mean of the matrices of a training set, which unlike their geometric
mean takes no iteration.

Sources: Varoquaux, Baronnet, Kleinschmidt, Fillard & Thirion (2010), MICCAI, 200-208; Dadi et al. (2019), NeuroImage
192, 115-134.
"""

import math
from collections.abc import Callable

import numpy as np

from cogfit_science.numerics.arrays import Floats

_LEAST_EIGENVALUE = 1e-15


def embed(correlations: Floats, reference: Floats) -> Floats:
    """Return the edges of T for each row of `correlations`. Those, like the reference, are the edges of a matrix."""
    regions = (1 + math.isqrt(1 + 8 * len(reference))) // 2
    upper = np.triu_indices(regions, 1)
    # Each entry of a matrix is gathered from its edges, after which comes the diagonal's 1.
    places = np.full((regions, regions), len(reference))
    places[upper] = places.T[upper] = np.arange(len(reference))
    above = np.ravel_multi_index(upper, places.shape)
    whitening = _of_matrix(lambda values: values**-0.5, np.append(reference, 1)[places])
    embedded = np.empty(correlations.shape)
    for edges, row in zip(correlations, embedded, strict=True):
        row[:] = _of_matrix(np.log, whitening @ np.append(edges, 1)[places] @ whitening).take(above)
    return embedded


def _of_matrix(function: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    result: Floats = vectors * function(np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T
    return result
