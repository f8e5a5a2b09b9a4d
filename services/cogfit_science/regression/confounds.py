"""Regressing out the intercept and the confounds, by a fit to the training set alone.

Z has a row for each person, and holds a 1 and their standardised confounds. Its rows in the training set have the
singular value decomposition Z_train = U S Vᵀ, from which directions with a vanishing singular value are dropped, so
that confounds may be collinear. Then

    B = S⁻¹ Vᵀ Zᵀ                   the basis: orthonormal over the training set, and defined for everyone
    v' = v - Bᵀ B_train v_train     any vector v, less what least squares on the training set predicts of it

A penalised fit to such residuals has the same weights as one in which Z has free weights, as for least squares in
Frisch & Waugh (1933), Econometrica 1, 387-401. Snoek, Miletić & Scholte (2019), NeuroImage 184, 741-760, show why the
confounds must be fitted within each training set.
"""

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats


def orthonormal(confounds: Floats, trains: Flags) -> Floats:
    """Return the basis B of each training set. A direction that is dropped has a row of zeros."""
    centred = confounds - confounds.mean(axis=0)
    terms = np.column_stack([np.ones(len(centred)), centred / np.maximum(centred.std(axis=0), 1e-300)])
    _, lengths, axes = np.linalg.svd(trains[:, :, None] * terms, full_matrices=False)
    inverse = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-9 * lengths[:, :1])
    basis: Floats = inverse[:, :, None] * axes @ terms.T
    return basis


def adjusted(outcome: Floats, confounds: Floats) -> Floats:
    """Return the outcome less what the confounds explain over everyone, with its mean put back."""
    (basis,) = orthonormal(confounds, np.ones((1, len(outcome)), dtype=bool))
    rest: Floats = outcome - basis @ outcome @ basis + outcome.mean()
    return rest if confounds.size else outcome
