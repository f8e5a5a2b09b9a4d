"""Cross-validation of the Lasso, plain and nested.

Write f(T, lambda) for the Lasso that is fitted to the people T, with their scaling and their fit of the confounds.

Plain cross-validation chooses the final model's lambda. The grid comes from everyone, and person i of fold k has

    e_i(lambda) = y_i - f(everyone but fold k, lambda)(x_i)

The least of those errors flatters the model, since lambda was chosen by them. Nested cross-validation keeps that choice
from the people it is tested on. For each outer fold, with T the people outside it:

    lambda_T = the choice of a plain cross-validation within T, on a grid from T
    e_i      = y_i - f(T, lambda_T)(x_i)                   for each person i of the outer fold
    target_i = y_i - (T's fit of the confounds)_i + mean(y over T)

`curve.py` turns errors into a choice of lambda, and targets and errors into R².

Sources: Stone (1974), Journal of the Royal Statistical Society B 36, 111-147; Varma & Simon (2006), BMC Bioinformatics
7, 91.
"""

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
"""A grid takes training sets and their outcomes, a row each, and returns a row of lambdas for each."""


class Split(NamedTuple):
    """One outer fold of one outcome."""

    outcome: Floats
    inner: Ints
    """This is each person's inner fold, or -1 for those who are held out."""


class HeldOut(NamedTuple):
    """The targets and errors of one outer fold's people, and the features that were chosen without them."""

    targets: Floats
    errors: Floats
    chosen: Ints


class CrossValidated(NamedTuple):
    lambdas: Floats
    path: Path
    """This path is fitted to everyone."""
    errors: Floats
    """Each lambda has a row of held-out errors, with 0 for the people who were in none of the folds."""
    times_chosen: Ints
    """So many folds chose each feature of `path.chosen`, at the same lambda."""


def cross_validate(design: Design, outcome: Floats, tests: Flags, grid: Grid) -> CrossValidated:
    """Hold out each row of `tests` in turn."""
    trains = np.vstack([np.ones(len(outcome), dtype=bool), ~tests])
    outcomes = np.tile(outcome, (len(trains), 1))
    (lambdas,) = grid(trains[:1], outcomes[:1])
    paths = design.paths(trains, outcomes, np.tile(lambdas, (len(trains), 1)))
    whole = deepcopy(next(paths))  # The copy lets its batch be freed.
    # Features are numbered within that path, with 0 for any other feature and for the padding.
    numbers = np.zeros(len(design.features.norms) + 1, dtype=np.int64)
    used = np.setdiff1d(whole.chosen, [-1])
    numbers[used], steps = np.arange(len(used)) + 1, np.arange(len(lambdas))[:, None]
    errors, tally = np.zeros(whole.errors.shape), np.zeros((len(lambdas), len(used) + 1), dtype=np.int64)
    for path, test in zip(paths, tests, strict=True):
        errors[:, test] = path.errors[:, test]
        tally[steps, numbers[path.chosen]] += 1
    return CrossValidated(lambdas, whole, errors, tally[steps, numbers[whole.chosen]])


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
