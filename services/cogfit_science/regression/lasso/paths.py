"""Exact paths of the Lasso and the elastic net, for any number of training sets over one table of features.

Over the n people of a training set, and for each lambda, the Lasso solves

    minimise  |y - Z g - X b|² / 2n  +  lambda Σ_j s_j |b_j|

    y      the outcome
    X, b   the features, with columns x_j, and their weights
    Z, g   the intercept and the confounds, and their weights, which have no penalty
    s_j    1; or, to standardise, the SD (divisor n) of x_j over the training set, once Z is regressed out

Since g is free, Z can first be regressed out of y and of every x_j, which leaves y' and x'_j. The solver works with
unit vectors, and the problem becomes

    minimise  |r|² / 2  +  n lambda Σ_j p_j |w_j|,    r = y' - Σ_j w_j u_j

    u_j = x'_j / |x'_j|    the feature as a unit vector
    w_j = b_j |x'_j|       its weight
    p_j = s_j / |x'_j|     its penalty factor, which is 1 / √n when standardising

With the dual point theta = r / (n lambda), w is the solution if and only if it meets the Karush-Kuhn-Tucker conditions:

    u_j · theta = p_j sign(w_j)    where w_j ≠ 0; `active_set.py` solves these
    |u_j · theta| ≤ p_j            where w_j = 0; `descent.py` checks these

So the model is empty from lambda_max = max_j |u_j · y'| / (n p_j) upwards.

The elastic net gives a share a of the penalty, its `l1_ratio`, to that term, and the rest to the squared weights:

    lambda Σ_j ( a s_j |b_j|  +  (1 - a) s_j² b_j² / (2 s_y) ),    s_y = |y'| / √n

The outcome's SD s_y makes the solution independent of its unit. The solver takes a lambda for lambda, and adds
Σ_j q_j w_j² / 2 to its objective, where q_j = n lambda (1 - a) p_j² / s_y. The conditions for w_j = 0 stay as they are.

Sources: Tibshirani (1996), Journal of the Royal Statistical Society B 58, 267-288; Zou & Hastie (2005), the same, 67,
301-320. The scaling of lambda, s_y and the standardising are glmnet's: Friedman, Hastie & Tibshirani (2010), Journal of
Statistical Software 33(1).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression.confounds import basis_of, orthonormal
from cogfit_science.regression.lasso import descent
from cogfit_science.regression.lasso import state as at
from cogfit_science.regression.lasso.state import Features, Problems

_SIMD_WIDTH = 16
_FEATURES_AT_ONCE = 2048
_MOST_PROBLEMS, _BATCH_BYTES = 144, 400e6
_ROUNDING = 1e-13


class Path(NamedTuple):
    """One training set's solutions, with a row for each lambda in every array."""

    errors: Floats
    """An error is a person's outcome less its prediction. Those outside the training set have one too."""
    chosen: NDArray[np.int32]
    """These features have a weight. Each row is padded with -1."""
    weights: Floats


class Design:
    """Everyone's features and confounds, prepared once for all the training sets."""

    def __init__(self, features: Floats, confounds: Floats, *, standardize: bool, l1_ratio: float = 1) -> None:
        """`features` has a row for each feature, and `confounds` a row for each person."""
        count, self.people = features.shape
        self.confounds, self.width = confounds, -(-self.people // _SIMD_WIDTH) * _SIMD_WIDTH
        # No training set notices this first regression, and after it single precision loses little.
        basis = basis_of(confounds)
        exact, norms = np.zeros((count, self.width)), np.empty(count)
        for run in self._runs(count):
            centred = features[run] - features[run, :1]
            rest = centred - centred @ basis.T @ basis
            lengths = np.sqrt(np.einsum("ij,ij->i", rest, rest))
            norms[run] = lengths * (
                lengths > _ROUNDING * self.people**0.5 * (np.abs(features[run, 0]) + np.linalg.norm(centred, axis=1))
            )
            np.divide(rest, lengths[:, None], out=exact[run, : self.people], where=norms[run, None] > 0)
        # The features' lengths are kept relative to the largest, so that single precision can hold any scale.
        self._unit = norms.max() or 1.0
        unit = 1.0 if standardize else self._unit
        self._lambda_unit, self._quadratic = unit / l1_ratio, (1 - l1_ratio) / l1_ratio / unit
        self._room_per_person = 1 if l1_ratio == 1 else 1.5
        self.features = Features(exact, exact.astype(np.float32), norms / self._unit, standardize)

    @staticmethod
    def _runs(count: int) -> Iterator[slice]:
        return (slice(first, first + _FEATURES_AT_ONCE) for first in range(0, count, _FEATURES_AT_ONCE))

    def largest_lambdas(self, trains: Flags, outcomes: Floats) -> Floats:
        """Return lambda_max for each training set and its outcome, which are a row of each argument."""
        largest, size = np.empty(len(trains)), self._batch_size(len(trains), steps=1, room=0)
        for rows in (slice(first, first + size) for first in range(0, len(trains), size)):
            batch = self._batch(trains[rows], outcomes[rows], np.ptp(outcomes[rows], axis=1)[:, None] + 1e-300, room=0)
            descent.largest_lambdas(self.features, batch, batch.theta @ self.features.rough.T, largest[rows])
        return largest * self._lambda_unit

    def paths(self, trains: Flags, outcomes: Floats, lambdas: Floats, steps: Ints | None = None) -> Iterator[Path]:
        """Yield a path for each row of the arguments. `lambdas` descend, and `steps` may say how many are wanted."""
        first, count = 0, len(self.features.norms)
        while first < len(trains):
            room = min(int(self._room_per_person * trains.sum(axis=1).max()), count)
            rows = slice(first, first + self._batch_size(len(trains) - first, lambdas.shape[1], room))
            batch = self._batch(trains[rows], outcomes[rows], lambdas[rows] / self._lambda_unit, room)
            batch.counts[:, at.STEPS] = lambdas.shape[1] if steps is None else steps[rows]
            try:
                self._solve(batch)
            except OverflowError:  # Unlike the Lasso, the elastic net can choose more features than there are people.
                self._room_per_person *= 2
                continue
            first = rows.stop
            for i, done in enumerate(batch.counts[:, at.STEPS]):
                yield Path(batch.errors[i, :done, : self.people], batch.chosen[i, :done], batch.weights[i, :done])

    def _solve(self, batch: Problems) -> None:
        products = np.empty((len(batch.counts), len(self.features.norms)), dtype=np.float32)
        while len(unfinished := np.flatnonzero(batch.counts[:, at.STEP] < batch.counts[:, at.STEPS])):
            np.matmul(batch.theta[unfinished], self.features.rough.T, out=products[: len(unfinished)])
            descent.advance(self.features, batch, unfinished, products)
        batch.weights[:] /= self._unit

    def _batch_size(self, problems: int, steps: int, room: int) -> int:
        """Return the size of the fewest equal batches that each fit in memory."""
        squares = room**2 * bool(self._quadratic)
        bytes_each = 8 * ((room + steps) * (room + self.width) + squares) + 21 * len(self.features.norms)
        batches = -(-problems // int(np.clip(_BATCH_BYTES // bytes_each, 1, _MOST_PROBLEMS)))
        return -(-problems // batches)

    def _batch(self, trains: Flags, outcomes: Floats, lambdas: Floats, room: int) -> Problems:
        (size, steps), count, people = lambdas.shape, len(self.features.norms), self.people
        basis = orthonormal(self.confounds, trains)
        batch = Problems(
            counts=np.zeros((size, at.COUNTS), dtype=np.int64),
            numbers=np.zeros((size, at.NUMBERS)),
            vectors=np.zeros((size, at.VECTORS, self.width)),
            basis=np.pad(basis, ((0, 0), (0, 0), (0, self.width - people))),
            lambdas=np.array(lambdas, dtype=float, order="C"),
            theta=np.zeros((size, self.width), dtype=np.float32),
            scales=np.empty((size, count), dtype=np.float32),
            penalties=np.empty((size, count), dtype=np.float32),
            listed=np.empty((size, count + 1), dtype=np.int32),
            due=np.empty((size, count + 1), dtype=np.float32),
            is_active=np.zeros((size, count), dtype=bool),
            features=np.empty((size, room), dtype=np.int64),
            slots=np.tile(np.arange(room), (size, 1)),
            columns=np.empty((size, room, self.width)),
            factor=np.empty((size, room, room)),
            overlaps=np.empty((size, room, room * bool(self._quadratic))),
            terms=np.empty((size, at.TERMS, room)),
            errors=np.empty((size, steps, self.width)),
            chosen=np.full((size, steps, room), -1, dtype=np.int32),
            weights=np.zeros((size, steps, room)),
        )
        batch.numbers[:, at.ROWS] = trains.sum(axis=1)
        batch.numbers[:, at.QUADRATIC] = self._quadratic
        ranks = trains.sum(axis=1) - basis.any(axis=2).sum(axis=1)
        batch.counts[:, at.ROOM] = room if self._quadratic else np.minimum(room, ranks)
        batch.vectors[:, at.OUTCOME, :people] = outcomes - outcomes[:, :1]
        batch.vectors[:, at.TRAIN, :people] = trains
        masks = batch.vectors[:, at.TRAIN].astype(np.float32)
        masked = (batch.basis * masks[:, None]).astype(np.float32).reshape(-1, self.width)
        for run in self._runs(count):
            rough = self.features.rough[run].T
            fitted = (masked @ rough).reshape(size, basis.shape[1], -1)
            descent.scale(self.features, batch, run.start, masks @ (rough * rough), fitted)
        descent.begin(batch)
        return batch
