"""A `lasso` job's units: runs of cross-validation folds, and runs of outer folds for real or permuted outcomes."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cogfit_science.brain.edges import as_lists, as_matrix
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.streams import stream
from cogfit_science.regression import folds
from cogfit_science.regression.confounds import adjusted
from cogfit_science.regression.permutation import permute
from cogfit_science.tasks.lasso.spec import Grid, LassoSpec
from cogfit_science.tasks.protocol import Reach, Tables, costing

if TYPE_CHECKING:
    from cogfit_science.regression.lasso.paths import Design, Path

OBSERVED = 0
"""The real outcome has this number among the permutations."""

_UNIT_SECONDS = 0.8


def path_seconds(people: int, features: int) -> float:
    """Estimate the time of one path. The constants are a rough fit to measurements."""
    return 1e-9 * features * people * (1 + people / 150) + 3e-10 * min(people, features) ** 2 * people + 1e-3


def _runs(count: int, seconds_each: float, least: int) -> Iterator[range]:
    """Split `count` things into runs of about a unit's time, with at least `least` in each."""
    units = int(np.clip(np.ceil(count * seconds_each / _UNIT_SECONDS), 1, max(count // least, 1)))
    return (range(first, end) for first, end in pairwise(count * k // units for k in range(units + 1)))


def cross_validation(carried: Tables) -> list[Tables]:
    """Plan the units of the folds. Each also solves for everyone, which gives it the grid and the features to count."""
    count = int(carried["people"]["fold"].to_numpy().max()) + 1
    each = path_seconds(len(carried["people"]), len(carried["features"]))
    return [{"folds": pa.table({"fold": run})} | costing(len(run) * each) for run in _runs(count, each, least=5)]


def split_seconds(spec: LassoSpec, carried: Tables) -> float:
    """Estimate the time of one outer fold."""
    return (spec.inner_folds + 1) * path_seconds(len(carried["people"]) * 4 // 5, len(carried["features"]))


def nesting(spec: LassoSpec, carried: Tables, permutations: range) -> list[Tables]:
    """Plan the units that run every outer fold of these permutations."""
    assert spec.outer_folds
    each = split_seconds(spec, carried)
    splits = (
        np.divmod(np.array(run), spec.outer_folds) for run in _runs(len(permutations) * spec.outer_folds, each, least=1)
    )
    return [
        {"splits": pa.table({"permutation": permutations.start + k, "fold": fold})} | costing(len(fold) * each)
        for k, fold in splits
    ]


def run(spec: LassoSpec, unit: Tables, reach: Reach) -> Tables:
    from cogfit_science.regression.lasso.paths import Design

    shared = reach.shared()
    people, features = shared["people"], as_matrix(shared["features"]["values"])
    confounds = np.array([column.to_numpy() for column in shared["confounds"].columns]).reshape(-1, len(people)).T
    design = Design(features, confounds, standardize=spec.standardize)
    if "folds" in unit:
        return _cross_validate(spec, design, features, people, unit["folds"]["fold"].to_numpy())
    return _nest(spec, design, people, unit["splits"])


def _grid(spec: LassoSpec, design: Design, trains: Flags, outcomes: Floats) -> Floats:
    if not isinstance(spec.lambdas, Grid):
        return np.tile(spec.lambdas, (len(trains), 1))
    largest = design.largest_lambdas(trains, outcomes)
    # Where no feature varies, any lambda gives the empty model.
    return np.where(largest > 0, largest, 1)[:, None] * np.geomspace(1, spec.lambdas.ratio, spec.lambdas.count)


def _cross_validate(spec: LassoSpec, design: Design, features: Floats, people: pa.Table, held_folds: Ints) -> Tables:
    from cogfit_science.regression.validation import cross_validate

    outcome, tests = people["outcome"].to_numpy(), people["fold"].to_numpy() == held_folds[:, None]
    lambdas, path, errors, tally = cross_validate(design, outcome, tests, partial(_grid, spec, design))
    steps, places = np.nonzero((path.chosen >= 0) & (path.weights != 0))
    result = {
        "held_out": pa.table(
            {"person": np.flatnonzero(tests.any(axis=0)), "errors": as_lists(errors.T[tests.any(axis=0)])}
        ),
        "path": pa.table(
            {
                "step": steps,
                "feature": path.chosen[steps, places],
                "weight": path.weights[steps, places],
                "folds": tally[steps, places],
            }
        ),
    }
    if held_folds[0] == 0:  # Every unit has everyone's path, but only the first describes it in full.
        free = _unpenalised(design.confounds, features, outcome, path)
        used, repeats = np.unique(path.chosen[steps, places], return_inverse=True)
        result["path"] = result["path"].append_column("sd", pa.array(features[used].std(axis=1)[repeats]))
        result["steps"] = pa.table({"lambda": lambdas, "free": as_lists(free), "errors": as_lists(path.errors)})
    return result


def _unpenalised(confounds: Floats, features: Floats, outcome: Floats, path: Path) -> Floats:
    """Fit what the features leave, by least squares. Each lambda's row has the intercept and the confounds' weights."""
    solutions = zip(path.chosen, path.weights, strict=True)
    rest = outcome - np.array([weights @ features[chosen] for chosen, weights in solutions])
    means, sds = confounds.mean(axis=0), np.maximum(confounds.std(axis=0), 1e-300)
    per_sd, *_ = np.linalg.lstsq((confounds - means) / sds, rest.T - rest.mean(axis=1), rcond=1e-9)
    confound_weights = per_sd.T / sds
    return np.column_stack([rest.mean(axis=1) - confound_weights @ means, confound_weights])


def _nest(spec: LassoSpec, design: Design, people: pa.Table, wanted: pa.Table) -> Tables:
    """Every outcome meets the same folds. What is permuted is what the confounds leave of it."""
    from cogfit_science.regression.validation import Split, nest

    assert spec.seed is not None
    families, outer = people["family"].to_numpy(), people["outer_fold"].to_numpy()
    outcome, splits = adjusted(people["outcome"].to_numpy(), design.confounds), []
    for row in wanted.to_pylist():
        order = permute(families, stream(spec.seed, "permutation", str(row["permutation"])))
        inner, train = np.full(len(outer), -1), outer != row["fold"]
        inner[train] = folds.assign(families[train], spec.inner_folds, stream(spec.seed, "inner", str(row["fold"])))
        splits.append(Split(outcome if row["permutation"] == OBSERVED else outcome[order], inner))
    held_out = list(nest(design, splits, partial(_grid, spec, design), spec.rule))
    numbers, sizes = wanted["permutation"].to_numpy(), [len(held.errors) for held in held_out]
    predictions = {
        "permutation": numbers.repeat(sizes),
        "person": np.concatenate([np.flatnonzero(split.inner < 0) for split in splits]),
        "target": np.concatenate([held.targets for held in held_out]),
        "error": np.concatenate([held.errors for held in held_out]),
    }
    chosen = [j for held, number in zip(held_out, numbers, strict=True) if number == OBSERVED for j in held.chosen]
    return {"nested": pa.table(predictions), "chosen": pa.table({"feature": pa.array(chosen, pa.int64())})}
