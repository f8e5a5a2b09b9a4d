"""Regressing out the intercept and the confounds."""

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats


def orthonormal(confounds: Floats, trains: Flags) -> Floats:
    """For each training set, rows that span the intercept and the confounds, and are orthonormal over that set."""
    centred = confounds - confounds.mean(axis=0)
    terms = np.column_stack([np.ones(len(centred)), centred / np.maximum(centred.std(axis=0), 1e-300)])
    _, lengths, axes = np.linalg.svd(trains[:, :, None] * terms, full_matrices=False)
    inverse = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-9 * lengths[:, :1])
    basis: Floats = inverse[:, :, None] * axes @ terms.T
    return basis


def adjusted(outcome: Floats, confounds: Floats) -> Floats:
    """Less what the confounds explain, about the same mean."""
    (basis,) = orthonormal(confounds, np.ones((1, len(outcome)), dtype=bool))
    rest: Floats = outcome - basis @ outcome @ basis + outcome.mean()
    return rest if confounds.size else outcome
