"""Cross-validation, plain and nested."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from itertools import islice
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression.confounds import orthonormal
from cogfit_science.regression.curve import Rule, choose, curve
from cogfit_science.regression.lasso.paths import Design, Path

Grid = Callable[[Flags, Floats], Floats]
"""The lambdas for each row of training sets and outcomes."""


class Split(NamedTuple):
    """One outer fold of one outcome."""

    outcome: Floats
    inner: Ints
    """Each person's inner fold, or -1 for those who are held out."""


class HeldOut(NamedTuple):
    targets: Floats
    """The outcome of those held out, less what the confounds predict."""
    errors: Floats
    chosen: Ints


def cross_validate(design: Design, outcome: Floats, tests: Flags, grid: Grid) -> tuple[Floats, Path, Floats, Ints]:
    """The lambdas, everyone's path, the errors of those in `tests`, and how many folds chose each of its weights."""
    trains = np.vstack([np.ones(len(outcome), dtype=bool), ~tests])
    outcomes = np.tile(outcome, (len(trains), 1))
    (lambdas,) = grid(trains[:1], outcomes[:1])
    paths = design.paths(trains, outcomes, np.tile(lambdas, (len(trains), 1)))
    whole = deepcopy(next(paths))  # so that its batch can be freed
    # Numbered within that path, with 0 for any other feature and for the padding.
    numbers = np.zeros(len(design.features.norms) + 1, dtype=np.int64)
    used = np.setdiff1d(whole.chosen, [-1])
    numbers[used], steps = np.arange(len(used)) + 1, np.arange(len(lambdas))[:, None]
    errors, tally = np.zeros(whole.errors.shape), np.zeros((len(lambdas), len(used) + 1), dtype=np.int64)
    for path, test in zip(paths, tests, strict=True):
        errors[:, test] = path.errors[:, test]
        tally[steps, numbers[path.chosen]] += 1
    return lambdas, whole, errors, tally[steps, numbers[whole.chosen]]


def nest(design: Design, splits: Sequence[Split], grid: Grid, rule: Rule) -> Iterator[HeldOut]:
    """Predict each outer fold from the others, which alone set the scaling, the confounds' fit, the grid and lambda."""
    outcomes, inner = (np.array(column) for column in zip(*splits, strict=True))
    trains, count = inner >= 0, int(inner.max()) + 1
    lambdas = grid(trains, outcomes)
    inner_trains = (trains[:, None] & (inner[:, None] != np.arange(count)[:, None])).reshape(-1, inner.shape[1])
    paths, steps = design.paths(inner_trains, outcomes.repeat(count, axis=0), lambdas.repeat(count, axis=0)), []
    for folds, train in zip(inner, trains, strict=True):
        errors = sum(path.errors * (folds == k) for k, path in enumerate(islice(paths, count)))
        steps.append(choose(*curve(np.asarray(errors)[:, train], folds[train]), rule) + 1)

    refits, bases = design.paths(trains, outcomes, lambdas, np.array(steps)), orthonormal(design.confounds, trains)
    for path, outcome, train, basis in zip(refits, outcomes, trains, bases, strict=True):
        targets = outcome - basis[:, train] @ outcome[train] @ basis + outcome[train].mean()
        yield HeldOut(targets[~train], path.errors[-1, ~train], path.chosen[-1][path.chosen[-1] >= 0].astype(np.int64))
