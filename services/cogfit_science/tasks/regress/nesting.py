"""The units that hold out outer folds, for the real outcomes and for their permutations.

Permutations share each fold's work with the real outcomes. Where an estimator has a closed form they cost little, and
each meets every split. For the others, they are dealt out among the splits, so that repeats do not multiply their cost.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression import scores, terms
from cogfit_science.regression.estimator import CLOSED_FORM, Name
from cogfit_science.regression.validation import Learner, Predicted
from cogfit_science.tasks.protocol import Tables, costing
from cogfit_science.tasks.regress import costs, learning
from cogfit_science.tasks.regress.spec import PredictionSpec
from cogfit_science.tasks.regress.study import Study

_UNIT_SECONDS = 0.8
_REAL = 0
"""The real outcome has this number among the permutations."""
_KEYS = ("target", "estimator", "repeat")


class _Piece(NamedTuple):
    """One outer fold of one split, for the permutations from `first` up to `end`."""

    repeat: int
    first: int
    end: int
    fold: int


class Runs(NamedTuple):
    """What was predicted of the real outcomes. The axes are the target, the estimator, the split and the person."""

    residuals: Floats
    signals: Floats
    scaled: Floats
    centres: Floats
    """This is how far the training set's adjusted mean is from everyone's, which R² counts."""


def _meets(spec: PredictionSpec, name: Name, repeat: int, permutations: Ints) -> Flags:
    """Mark the permutations that an estimator runs on a split."""
    block = -(-(spec.permutations or 1) // (spec.repeats or 1))
    is_met: Flags = (permutations == _REAL) | (name in CLOSED_FORM) | ((permutations - 1) // block == repeat)
    return is_met


def plan(spec: PredictionSpec, study: Study, first: int, last: int) -> list[Tables]:
    """Plan the permutations from `first` to `last`. From 0 on, they include the real outcomes."""
    fixed, each = costs.of_fold(spec, study)
    permutations, units, pieces, seconds = np.arange(first, last + 1), [], [], 0.0
    outcomes = np.where(permutations == _REAL, len(study.targets), len(study.asked))
    for repeat in range(spec.repeats or 0):
        work = outcomes * sum(each[name] * _meets(spec, name, repeat, permutations) for name in each)
        # A fold is set up again for each run of permutations, so the runs are made long enough to be worth it.
        runs = (np.cumsum(work) - work) // max(_UNIT_SECONDS, 4 * fixed)
        for run in np.unique(runs[work > 0]):
            start, end = permutations[runs == run][[0, -1]].tolist()
            for fold in range(spec.outer_folds or 0):
                pieces.append(_Piece(repeat, start, end + 1, fold)._asdict())
                if (seconds := seconds + fixed + work[runs == run].sum()) >= _UNIT_SECONDS:
                    units.append({"pieces": pa.Table.from_pylist(pieces)} | costing(seconds))
                    pieces, seconds = [], 0.0
    return units + [{"pieces": pa.Table.from_pylist(pieces)} | costing(seconds)] * bool(pieces)


def run(spec: PredictionSpec, study: Study, features: Floats, pieces: pa.Table) -> Tables:
    settings, learner = {name: learning.settings(spec, name) for name in spec.estimators}, None
    results, outcomes_of = defaultdict[str, list[dict[str, Any]]](list), None
    for piece in (_Piece(**row) for row in pieces.to_pylist()):
        if outcomes_of != (piece.first, piece.end):
            outcomes_of = piece.first, piece.end
            targets, permutations, outcomes, adjusted = map(np.array, zip(*_outcomes(spec, study, piece), strict=True))
        train = learning.outer_folds(spec, study, piece.repeat) != piece.fold
        if learner is None or study.is_tangent or study.confounds:
            coded = learning.embedded(features, train)[0] if study.is_tangent else features
            learner = Learner(coded, terms.coded(study.confounds, len(train), train), settings)
        for estimator, name in enumerate(spec.estimators):
            if not (met := _meets(spec, name, piece.repeat, permutations)).any():
                continue
            inner = learning.inner_folds(spec, name, study.families[train], piece.repeat, piece.fold)
            predicted = learner.hold_out(name, outcomes[met], train, inner)
            held_out = _within_sites(study, train, predicted, adjusted[met])
            keys = {"target": targets[met, None], "estimator": estimator, "repeat": piece.repeat}
            for score, predictions in enumerate([held_out.signals + held_out.centres, held_out.scaled]):
                sums = scores.sums(held_out.residuals + held_out.centres, predictions)._asdict()
                results["sums"].append(keys | {"score": score, "permutation": permutations[met, None]} | sums)
            if piece.first == _REAL:
                real = {field: values[: len(study.targets)] for field, values in held_out._asdict().items()}
                keys["target"] = targets[: len(study.targets), None]
                results["real"].append(keys | {"person": np.flatnonzero(~train)} | real)
                results["chosen"] += [
                    {"target": target, "estimator": estimator, "feature": selected}
                    for target, selected in enumerate(predicted.chosen[: len(study.asked)])
                ]
    return {name: _stacked(parts) for name, parts in results.items() if parts}


def _outcomes(spec: PredictionSpec, study: Study, piece: _Piece) -> Iterator[tuple[int, int, Floats, Floats]]:
    """Yield each outcome's target and permutation, its values, and those less the confounds."""
    for permutation in range(piece.first, piece.end):
        if permutation == _REAL:
            yield from ((k, _REAL, *both) for k, both in enumerate(zip(study.outcomes, study.adjusted, strict=True)))
            continue
        order = learning.shuffle(spec, study, permutation)
        for target, adjusted in enumerate(study.adjusted[: len(study.asked)]):
            # The confounds' part stays with its person, since no training set removes all of it.
            yield target, permutation, study.outcomes[target] - adjusted + adjusted[order], adjusted[order]


def _within_sites(study: Study, train: Flags, predicted: Predicted, adjusted: Floats) -> Runs:
    """A site that the model never met has an offset of its own, which is no part of the prediction."""
    by_person = predicted.residuals, predicted.signals, predicted.scaled
    if study.sites is None:
        return Runs(*by_person, (adjusted.mean(axis=1, where=train) - adjusted.mean(axis=1))[:, None])
    for site in np.unique(sites := study.sites[~train]):
        for values in by_person:
            values[:, sites == site] -= values[:, sites == site].mean(axis=1, keepdims=True)
    return Runs(*by_person, np.zeros((len(adjusted), 1)))


def _stacked(parts: list[dict[str, Any]]) -> pa.Table:
    """Make one table of parts whose columns broadcast against each other."""
    flat = ([column.ravel() for column in np.broadcast_arrays(*part.values())] for part in parts)
    return pa.table([np.concatenate(column) for column in zip(*flat, strict=True)], list(parts[0]))


def _joined(results: Sequence[Tables], name: str) -> dict[str, Any]:
    table = pa.concat_tables(result[name] for result in results if name in result)
    return {column: table[column].to_numpy() for column in table.column_names}


def real_runs(spec: PredictionSpec, study: Study, results: Sequence[Tables]) -> Runs:
    rows, shape = _joined(results, "real"), (len(study.targets), len(spec.estimators), spec.repeats or 0)
    values = np.empty((len(Runs._fields), *shape, len(study.ids)))
    values[:, *(rows[key] for key in _KEYS), rows["person"]] = [rows[field] for field in Runs._fields]
    return Runs(*values)


def null_scores(spec: PredictionSpec, study: Study, results: Sequence[Tables]) -> Floats:
    """Return a round's R² and r, each a mean over the splits. The axes are the score, the model and the permutation."""
    rows = _joined(results, "sums")
    rows = {name: column[rows["permutation"] != _REAL] for name, column in rows.items()}
    permutations = rows["permutation"] - rows["permutation"].min()
    shape = 2, len(study.asked), len(spec.estimators), spec.repeats or 0, permutations.max() + 1
    places = np.ravel_multi_index([rows["score"], *(rows[key] for key in _KEYS), permutations], shape)
    used, places = np.unique(places, return_inverse=True)
    pooled = scores.Sums(*(np.bincount(places, rows[field]) for field in scores.Sums._fields))
    by_split, is_met = np.zeros(shape), np.zeros(shape, dtype=bool)
    by_split.flat[used] = np.where(used < by_split[0].size, pooled.r_squared(), pooled.r())
    is_met.flat[used] = True
    means: Floats = by_split.mean(axis=3, where=is_met).reshape(2, -1, shape[-1])
    return means
