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

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats

_VALUES_AT_ONCE = 1 << 16
"""A block of so many values stays in the CPU's cache."""
_ROUNDING = 1e-12


class Block(NamedTuple):
    """A run of features, less the training set's fit of the confounds."""

    rows: slice
    residuals: Floats
    sds: Floats
    """These are over the training set, with divisor n. A feature that is constant there has residuals of 0 and SD 1."""


def orthonormal(confounds: Floats, trains: Flags) -> Floats:
    """Return the basis B of each training set. A direction that is dropped has a row of zeros."""
    centred = confounds - confounds.mean(axis=0)
    terms = np.column_stack([np.ones(len(centred)), centred / np.maximum(centred.std(axis=0), 1e-300)])
    numbers = dict[bytes, int]()  # A training set recurs for each of its outcomes.
    places = [numbers.setdefault(train.tobytes(), len(numbers)) for train in trains]
    distinct = np.array([np.frombuffer(key, dtype=bool) for key in numbers])
    _, lengths, axes = np.linalg.svd(distinct[:, :, None] * terms, full_matrices=False)
    inverse = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-9 * lengths[:, :1])
    basis: Floats = (inverse[:, :, None] * axes @ terms.T)[places]
    return basis


def basis_of(confounds: Floats, train: Flags | None = None) -> Floats:
    """Return the basis B of one training set, by default everyone, without the directions that are dropped."""
    (basis,) = orthonormal(confounds, np.ones((1, len(confounds)), dtype=bool) if train is None else train[None])
    kept: Floats = basis[basis.any(axis=1)]
    return kept


def regress_out(vectors: Floats, basis: Floats, train: Flags | bool = True) -> Floats:
    """Return v' for a vector, or for each row."""
    residuals: Floats = vectors - vectors @ (basis * train).T @ basis
    return residuals


def adjusted(outcome: Floats, confounds: Floats) -> Floats:
    """Return the outcome less what the confounds explain over everyone, with its mean put back."""
    return regress_out(outcome, basis_of(confounds)) + outcome.mean() if confounds.size else outcome


def feature_blocks(features: Floats, basis: Floats, train: Flags) -> Iterator[Block]:
    """Yield the features' residuals a block at a time, so that no second copy of them all is held."""
    size, shares = max(_VALUES_AT_ONCE // len(train), 256), train / train.sum()
    for first in range(0, len(features), size):
        block = features[first : first + size]
        fits = block @ (basis * train).T
        residuals = np.dot(fits, basis)
        np.subtract(block, residuals, out=residuals)
        variances = np.square(residuals) @ shares
        is_constant = variances * train.sum() <= _ROUNDING**2 * np.vecdot(fits, fits)
        residuals[is_constant], variances[is_constant] = 0, 1
        yield Block(slice(first, first + size), residuals, np.sqrt(variances))


def free_weights(remainders: Floats, confounds: Floats) -> Floats:
    """Fit each row by least squares over everyone. A row of the result has the intercept and the confounds' weights."""
    means, sds, levels = confounds.mean(axis=0), np.maximum(confounds.std(axis=0), 1e-300), remainders.mean(axis=1)
    per_sd, *_ = np.linalg.lstsq((confounds - means) / sds, remainders.T - levels, rcond=1e-9)
    weights = per_sd.T / sds
    return np.column_stack([levels - weights @ means, weights])
