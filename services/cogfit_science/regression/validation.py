"""Nested cross-validation: whatever a model learns, it learns without the people that it is tested on.

For each outer fold, with T the people outside it, T alone sets the reference of the tangent space, the confounds'
coding and fit, the features' scaling, the grid, and the lambda that a cross-validation within T chooses. Then, for
each person i of the fold,

    residual_i = y_i - (T's fit of the confounds)_i
    signal_i   = Σ_j b_j x'_ij          what the features predict of that residual
    scaled_i   = signal_i / (the SD of the signal over T)

Without confounds, T's fit is its mean. `scores.py` says how well they agree. R² takes the signal as it is, but r and
the AUC take it scaled. One model's r ignores the mean and the scale of its predictions, and so must an r over several
folds. Otherwise it is far too low for a weak model: holding out high scorers lowers T's mean, and holding out those
who go against the trend strengthens it in T, so that the worst folds are shrunk least and count most.

Sources: Stone (1974), Journal of the Royal Statistical Society B 36, 111-147; Varma & Simon (2006), BMC Bioinformatics
7, 91.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression.confounds import basis_of, regress_out
from cogfit_science.regression.estimator import Estimator, Name, Settings, make


class Predicted(NamedTuple):
    """One estimator's results in one outer fold. Each outcome has a row, and each held-out person a column."""

    residuals: Floats
    signals: Floats
    scaled: Floats
    """An empty model's are 0."""
    chosen: list[Ints]


class Learner:
    """Several estimators over the features and the confounds, as a training set has coded them."""

    def __init__(self, features: Floats, confounds: Floats, settings: Mapping[Name, Settings]) -> None:
        self._confounds = confounds
        self._estimators: dict[Name, Estimator] = {
            name: make(name, features, confounds, setting) for name, setting in settings.items()
        }

    def hold_out(self, name: Name, outcomes: Floats, train: Flags, inner: Ints) -> Predicted:
        """Predict those outside `train`. The people in it have these `inner` folds."""
        residuals = regress_out(outcomes, basis_of(self._confounds, train), train)
        folds = np.full(len(train), -1)
        folds[train] = inner
        errors, chosen = self._estimators[name].hold_out(outcomes, folds)
        signals = residuals - errors
        # An empty model predicts exactly 0, so that rounding cannot break an AUC's ties.
        signals[np.abs(signals) < 1e-11 * np.abs(outcomes).max(axis=1, keepdims=True)] = 0
        sds = signals.std(axis=1, where=train, keepdims=True)
        scaled = signals / np.where(sds > 0, sds, np.inf)
        return Predicted(residuals[:, ~train], signals[:, ~train], scaled[:, ~train], chosen)
