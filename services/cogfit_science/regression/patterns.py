"""Haufe's transform, which turns a model's weights into a pattern that can be read.

A weight need not mean that its feature goes with the outcome: it may only cancel noise in other features. With x'_j a
feature less its fit on the confounds, and f = Σ_j b_j x'_j the model's prediction from the features,

    pattern_j   = cov(x'_j, f) / var(f)       how far the feature moves with one unit of the prediction
    pattern_r_j = cor(x'_j, f)                the same, for standardised features and predictions

Source: Haufe et al. (2014), NeuroImage 87, 96-110.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.regression.confounds import basis_of, feature_blocks


class Pattern(NamedTuple):
    covariances: Floats
    correlations: Floats


def pattern(features: Floats, confounds: Floats, signal: Floats) -> Pattern:
    """`signal` is f. An empty model's is 0, and its pattern is NaN."""
    basis, everyone = basis_of(confounds), np.ones(len(signal), dtype=bool)
    blocks = [(block.residuals @ signal, block.sds) for block in feature_blocks(features, basis, everyone)]
    (products, sds), squares = map(np.concatenate, zip(*blocks, strict=True)), signal @ signal or np.nan
    return Pattern(products / squares, products / (sds * np.sqrt(len(signal) * squares)))


def shares(features: Floats, confounds: Floats, signals: Floats, sets: Flags) -> Floats:
    """For each row of `signals`, return each set's share of Σ_j pattern_r_j². A row of `sets` marks its features."""
    inside, total = np.zeros((len(sets), len(signals))), np.zeros(len(signals))
    for rows, residuals, sds in feature_blocks(features, basis_of(confounds), np.ones(signals.shape[1], dtype=bool)):
        squares = np.square(residuals / sds[:, None] @ signals.T)
        inside += sets[:, rows].astype(float) @ squares
        total += squares.sum(axis=0)
    return (inside / np.where(total > 0, total, np.nan)).T
