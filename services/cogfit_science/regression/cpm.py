"""Connectome-based predictive modelling (CPM).

Over the n people of a training set, the intercept and the confounds, k terms in all, are regressed out of the outcome
and of every feature. That leaves y' and x'_j, whose correlation r_j is tested with n - k - 1 degrees of freedom:

    t_j = r_j √((n - k - 1) / (1 - r_j²))

The features whose two-sided p is under the threshold form a positive and a negative network, by the sign of r_j. A
person's strength in a network is the sum of its features, and least squares gives the two strengths their weights:

    y' = b₊ Σ_{j positive} x'_j  +  b₋ Σ_{j negative} x'_j

Sources: Finn et al. (2015), Nature Neuroscience 18, 1664-1671; Shen et al. (2017), Nature Protocols 12, 506-518.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression.confounds import basis_of, feature_blocks, regress_out
from cogfit_science.regression.estimator import FinalModel, HeldOut, Settings


class _Fits(NamedTuple):
    errors: Floats
    """Each outcome has a row, with everyone's value less its prediction."""
    networks: sparse.csr_array
    """Each outcome has two rows, which mark the features of its positive and of its negative network."""
    weights: Floats
    """Each outcome has a row, with b₊ and b₋."""


class Cpm:
    def __init__(self, features: Floats, confounds: Floats, settings: Settings) -> None:
        self._features, self._confounds, self._threshold = features, confounds, settings.threshold

    def hold_out(self, outcomes: Floats, inner: Ints) -> HeldOut:
        errors, networks, _ = self._fit(outcomes, inner >= 0)
        return HeldOut(errors, np.split(networks.indices.astype(np.int64), networks.indptr[2:-1:2]))

    def final(self, outcome: Floats, folds: Ints) -> FinalModel:
        _, networks, (weights,) = self._fit(outcome[None], np.ones(len(outcome), dtype=bool))
        return FinalModel(weights @ networks)

    def residuals(self, outcomes: Floats, step: int) -> Floats:
        return self._fit(outcomes, np.ones(outcomes.shape[1], dtype=bool)).errors

    def _fit(self, outcomes: Floats, train: Flags) -> _Fits:
        basis, people = basis_of(self._confounds, train), int(train.sum())
        targets, freedom = regress_out(outcomes, basis, train), max(people - len(basis) - 1, 1)
        least_t = special.stdtrit(freedom, 1 - self._threshold / 2)
        least_r = least_t / np.sqrt(freedom + least_t**2)
        directions = targets * train / np.maximum(np.linalg.norm(targets[:, train], axis=1), 1e-300)[:, None]
        rows, columns = [], []
        for block in feature_blocks(self._features, basis, train):
            products = block.residuals @ directions.T
            passed = np.flatnonzero(np.abs(products) > (least_r * people**0.5 * block.sds)[:, None])
            features, numbers = np.divmod(passed, len(outcomes))
            rows.append(2 * numbers + (products[features, numbers] < 0))
            columns.append(block.rows.start + features)
        places = np.concatenate(rows), np.concatenate(columns)
        networks = sparse.csr_array((np.ones(len(places[0])), places), (2 * len(outcomes), len(self._features)))
        strengths = regress_out(networks @ self._features, basis, train).reshape(len(outcomes), 2, -1)
        weights = np.vecmat(targets[:, train], np.linalg.pinv(strengths[:, :, train]))
        return _Fits(targets - np.vecmat(weights, strengths), networks, weights)
