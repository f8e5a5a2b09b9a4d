"""The elastic net as an estimator, which with an `l1_ratio` of 1 is the Lasso. `paths.py` has its equations.

Every training set, inner ones too, has its own scaling and its own fit of the confounds. The inner ones take the grid
of the set that they are part of.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression.curve import choose, curve
from cogfit_science.regression.estimator import Curve, FinalModel, HeldOut, Settings, SparsePath
from cogfit_science.regression.lasso.paths import Design, Path


class ElasticNet:
    def __init__(self, features: Floats, confounds: Floats, settings: Settings) -> None:
        self._design = Design(features, confounds, standardize=settings.standardize, l1_ratio=settings.l1_ratio)
        self._settings, self._count = settings, len(features)

    def hold_out(self, outcomes: Floats, inner: Ints) -> HeldOut:
        train, count = inner >= 0, int(inner.max()) + 1
        lambdas, tests = self._grids(outcomes, train), inner == np.arange(count)[:, None]
        paths = self._design.paths(
            np.tile(train & ~tests, (len(outcomes), 1)), outcomes.repeat(count, axis=0), lambdas.repeat(count, axis=0)
        )
        errors, steps = np.empty((lambdas.shape[1], len(inner))), []
        for _ in outcomes:
            for path, test in zip(islice(paths, count), tests, strict=True):
                errors[:, test] = path.errors[:, test]
            steps.append(choose(*curve(errors[:, train], inner[train]), self._settings.rule))
        remainders, chosen = [], []
        for path in self._refits(outcomes, train, lambdas, np.array(steps)):
            remainders.append(path.errors[-1].copy())
            chosen.append(path.chosen[-1][path.chosen[-1] >= 0].astype(np.int64))
        return HeldOut(np.array(remainders), chosen)

    def final(self, outcome: Floats, folds: Ints) -> FinalModel:
        everyone, tests = np.ones(len(outcome), dtype=bool), folds == np.arange(folds.max() + 1)[:, None]
        trains, (lambdas,) = np.vstack([everyone, ~tests]), self._grids(outcome[None], everyone)
        paths = self._design.paths(trains, np.tile(outcome, (len(trains), 1)), np.tile(lambdas, (len(trains), 1)))
        whole = deepcopy(next(paths))  # The copy lets its batch be freed.
        # Features are numbered within that path, with 0 for any other feature and for the padding.
        numbers, used = np.zeros(self._count + 1, dtype=np.int64), np.setdiff1d(whole.chosen, [-1])
        numbers[used] = np.arange(len(used)) + 1
        errors, tally = np.empty(whole.errors.shape), np.zeros((len(lambdas), len(used) + 1))
        for path, test in zip(paths, tests, strict=True):
            errors[:, test] = path.errors[:, test]
            tally[np.arange(len(lambdas))[:, None], numbers[path.chosen]] += 1
        mse, se = curve(errors, folds)

        steps, places = np.nonzero((whole.chosen >= 0) & (whole.weights != 0))
        features = whole.chosen[steps, places].astype(np.int64)
        sparse = SparsePath(steps, features, whole.weights[steps, places], tally[steps, numbers[features]] / len(tests))
        best, weights = int(choose(mse, se, self._settings.rule)), np.zeros(self._count)
        weights[features[steps == best]] = sparse.weights[steps == best]
        return FinalModel(weights, best, Curve(lambdas, mse, se), sparse)

    def residuals(self, outcomes: Floats, step: int) -> Floats:
        everyone = np.ones(outcomes.shape[1], dtype=bool)
        paths = self._refits(outcomes, everyone, self._grids(outcomes, everyone), np.full(len(outcomes), step))
        return np.array([path.errors[-1].copy() for path in paths])

    def _refits(self, outcomes: Floats, train: Flags, lambdas: Floats, steps: Ints) -> Iterator[Path]:
        return self._design.paths(np.tile(train, (len(outcomes), 1)), outcomes, lambdas, steps + 1)

    def _grids(self, outcomes: Floats, train: Flags) -> Floats:
        settings = self._settings
        if settings.lambdas is not None:
            return np.tile(settings.lambdas, (len(outcomes), 1))
        largest = self._design.largest_lambdas(np.tile(train, (len(outcomes), 1)), outcomes)
        # Where no feature varies, any lambda gives the empty model.
        return np.where(largest > 0, largest, 1)[:, None] * np.geomspace(1, settings.ratio, settings.steps)
