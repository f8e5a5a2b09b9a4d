"""The units that hold out outer folds, for the real outcomes and for their permutations.

A *run* is one pass through all the outer folds of one split. The first runs are the real outcomes' repeats, and each
later one is a permutation. The permutations are dealt out among the splits in equal blocks, so that they share each
fold's work with the real outcomes, and the repeats do not multiply their cost.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.regression import terms
from cogfit_science.regression.validation import Learner
from cogfit_science.tasks.protocol import Tables, concatenated, costing
from cogfit_science.tasks.regress import costs, learning
from cogfit_science.tasks.regress.spec import PredictionSpec
from cogfit_science.tasks.regress.study import Study

_UNIT_SECONDS = 0.8


class _Piece(NamedTuple):
    """One outer fold of one split, for the permutations from `first` up to `end`, and perhaps the real outcomes."""

    repeat: int
    fold: int
    first: int
    end: int
    has_real: bool


class Runs(NamedTuple):
    """What was predicted of everyone. The axes are the target, the estimator, the run and the person."""

    residuals: Floats
    signals: Floats
    centres: Floats
    """Each is the adjusted outcome's mean over the training set, which puts the other two on the outcome's scale."""


def plan(spec: PredictionSpec, study: Study, permutations: range, *, with_real: bool) -> list[Tables]:
    assert spec.repeats
    assert spec.outer_folds
    cost, block = costs.of_fold(spec, study), -(-(spec.permutations or 1) // spec.repeats)
    each = cost.outcome * len(study.asked)
    most = max(int(max(_UNIT_SECONDS, 4 * cost.fixed) / each), 1)
    units, pieces, seconds = [], [], 0.0
    for repeat in range(spec.repeats):
        first, end = max(permutations.start, repeat * block + 1), min(permutations.stop, (repeat + 1) * block + 1)
        for start in range(first, end, most) or [end] * with_real:
            stop, has_real = min(start + most, end), with_real and start <= first
            for fold in range(spec.outer_folds):
                pieces.append(_Piece(repeat, fold, start, stop, has_real)._asdict())
                seconds += cost.fixed + (stop - start) * each + has_real * cost.outcome * len(study.targets)
                if seconds >= _UNIT_SECONDS:
                    units.append({"pieces": pa.Table.from_pylist(pieces)} | costing(seconds))
                    pieces, seconds = [], 0.0
    return units + [{"pieces": pa.Table.from_pylist(pieces)} | costing(seconds)] * bool(pieces)


def run(spec: PredictionSpec, study: Study, features: Floats, pieces: pa.Table) -> Tables:
    settings, learner = {name: learning.settings(spec, name) for name in spec.estimators}, None
    predicted, chosen, last = [], [], None
    for piece in (_Piece(**row) for row in pieces.to_pylist()):
        if last is None or piece._replace(fold=0) != last._replace(fold=0):
            outer, labels, outcomes, adjusted = (
                learning.outer_folds(spec, study, piece.repeat),
                *_of(spec, study, piece),
            )
        train, last = outer != piece.fold, piece
        if learner is None or study.is_tangent or study.confounds:
            coded = learning.embedded(features, train)[0] if study.is_tangent else features
            learner = Learner(coded, terms.coded(study.confounds, len(train), train), settings)
        families, people = study.families[train], np.flatnonzero(~train)
        inner = {name: learning.inner_folds(spec, name, families, piece.repeat, piece.fold) for name in settings}
        for estimator, (residuals, signals, selected) in enumerate(learner.hold_out(outcomes, train, inner)):
            places = np.column_stack([labels[:, 0], np.full(len(labels), estimator), labels[:, 1]])
            predicted.append(
                [
                    *places.repeat(len(people), axis=0).T,
                    np.tile(people, len(labels)),
                    residuals.ravel(),
                    signals.ravel(),
                    adjusted.mean(axis=1, where=train).repeat(len(people)),
                ]
            )
            for target, kept in enumerate(selected[: len(study.asked) * piece.has_real]):
                chosen.append(np.broadcast_arrays(target, estimator, kept))
    names = ["target", "estimator", "run", "person", *Runs._fields]
    return {"nested": _stacked(predicted, names)} | (
        {"chosen": _stacked(chosen, ["target", "estimator", "feature"])} if chosen else {}
    )


def _stacked(parts: Sequence[Sequence[np.ndarray]], names: list[str]) -> pa.Table:
    return pa.table([np.concatenate(column) for column in zip(*parts, strict=True)], names)


def _of(spec: PredictionSpec, study: Study, piece: _Piece) -> tuple[np.ndarray, Floats, Floats]:
    """Return a row for each of a piece's outcomes: its target and its run; its values; and those less the confounds."""

    def rows() -> Iterator[tuple[tuple[int, int], Floats, Floats]]:
        assert spec.repeats
        for target in range(len(study.targets) * piece.has_real):
            yield (target, piece.repeat), study.outcomes[target], study.adjusted[target]
        for permutation in range(piece.first, piece.end):
            order = learning.shuffle(spec, study, permutation)
            for target, adjusted in enumerate(study.adjusted[: len(study.asked)]):
                # The confounds' part stays with its person, since no training set removes all of it.
                explained = study.outcomes[target] - adjusted
                yield (target, spec.repeats + permutation - 1), explained + adjusted[order], adjusted[order]

    labels, outcomes, adjusted = map(np.array, zip(*rows(), strict=True))
    return labels, outcomes, adjusted


def gathered(spec: PredictionSpec, study: Study, results: Sequence[Tables]) -> Runs:
    """Join a round's results, from its first run on. A baseline has 0s in the permutations."""
    nested = concatenated([{"nested": result["nested"]} for result in results if "nested" in result])["nested"]
    target, estimator, run, person = (column.to_numpy() for column in nested.columns[:4])
    values = np.zeros((len(Runs._fields), len(study.targets), len(spec.estimators), np.ptp(run) + 1, len(study.ids)))
    values[:, target, estimator, run - run.min(), person] = [nested[name].to_numpy() for name in Runs._fields]
    if study.sites is not None:
        # A site that the model never met has an offset of its own, which is no part of the prediction.
        for site in range(study.sites.max() + 1):
            values[..., study.sites == site] -= values[..., study.sites == site].mean(axis=-1, keepdims=True)
        values[-1] = 0
    return Runs(*values)
