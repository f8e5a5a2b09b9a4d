"""Joins the final models and the held-out predictions into a job's tables."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.regression.permutation import ALPHA
from cogfit_science.tasks.protocol import Tables
from cogfit_science.tasks.regress import ceiling, learning
from cogfit_science.tasks.regress.nesting import Runs
from cogfit_science.tasks.regress.scoring import Row, Scoreboard, tabulate
from cogfit_science.tasks.regress.spec import PredictionSpec
from cogfit_science.tasks.regress.stored import NOTES, about
from cogfit_science.tasks.regress.study import Study
from cogfit_science.tasks.tabular import columns, nullable

_BY_MODEL = ("weights", "cv", "path", "predictions", "confounds", "networks", "network_pairs")
_UNTESTED = dict.fromkeys(("r_out_of_sample", "r_lower", "r_upper", "r2_out_of_sample", "r_sd", "r2_sd"))


def first_round(
    spec: PredictionSpec, study: Study, results: Sequence[Tables], runs: Runs | None
) -> tuple[Tables, list[Row], list[str]]:
    """Return the tables, the summary's rows without their p, and the warnings. The final models' results are first."""
    models = list(np.ndindex(len(study.asked), len(spec.estimators)))
    board = runs and Scoreboard(spec, study, runs)
    headlines = list(board.headlines()) if board else [_UNTESTED] * len(models)
    ceilings = ceiling.by_target(study, results)
    chosen = [result["chosen"] for result in results if "chosen" in result]
    parts, summary, warnings = defaultdict[str, list[pa.Table]](list), [], []
    for (target, estimator), result, headline in zip(models, results, headlines, strict=False):
        labels = {"outcome": study.targets[target].name, "estimator": spec.estimators[estimator]}
        made = result | {"predictions": _predictions(spec, study, result, runs, (target, estimator))}
        made["weights"] = _weights(spec, study, result["weights"], chosen, (target, estimator))
        for name in filter(made.__contains__, _BY_MODEL):
            repeated = {key: pa.repeat(label, len(made[name])) for key, label in labels.items()}
            parts[name].append(pa.table(repeated | columns(made[name])))
        row = labels | headline | dict.fromkeys(("p_permutation", "p_adjusted")) | result["model"].to_pylist()[0]
        row |= {"n": len(study.ids), "n_features": len(study.names), "n_permutations": None}
        row |= ceilings[target]
        summary.append(row | ({"positive_class": classes[1]} if (classes := study.targets[target].classes) else {}))
        warnings += [about(row, len(models)) + text for text in _cautions(spec, row, result)]

    tables = {name: pa.concat_tables(pieces, promote_options="default") for name, pieces in parts.items()}
    notes = study.notes | {"targets": study.asked, "has_baselines": study.asked != study.targets}
    tables["weights"] = tables["weights"].replace_schema_metadata({NOTES: json.dumps(notes)})
    tables |= {"reference": results[0]["reference"]} if study.is_tangent else {}
    if board:
        others = {
            "repeats": list(board.repeats()),
            "baselines": headlines[len(models) :],
            "differences": board.differences(),
            "sites": list(board.sites()),
        }
        tables |= {name: tabulate(rows) for name, rows in others.items() if rows}
    return tables, summary, warnings


def _predictions(
    spec: PredictionSpec, study: Study, result: Tables, runs: Runs | None, model: tuple[int, int]
) -> pa.Table:
    outcome, target = study.outcomes[model[0]], study.targets[model[0]]
    table: dict[str, Any] = {"participant": study.ids, "observed": outcome}
    table |= {"adjusted": study.adjusted[model[0]]} if study.confounds else {}
    if runs:
        splits = np.array([learning.outer_folds(spec, study, repeat) for repeat in range(spec.repeats or 0)])
        means = [(outcome.sum() - np.bincount(outer, outcome)) / (len(outer) - np.bincount(outer)) for outer in splits]
        signals = runs.signals[model]
        predicted = signals + np.take_along_axis(np.array(means), splits, axis=1)
        table |= {"out_of_sample": predicted[0], "outer_fold": splits[0] + 1}
        table |= {"out_of_sample_scaled": runs.scaled[model][0], "out_of_sample_mean": predicted.mean(axis=0)}
    table["in_sample"] = result["fitted"]["signal"].to_numpy() + target.mean
    if target.classes:
        table["class"] = np.take(target.classes, outcome.astype(int))
        table |= {"predicted_class": np.take(target.classes, signals[0] > 0)} if runs else {}
    return pa.table(table)


def _weights(
    spec: PredictionSpec, study: Study, weights: pa.Table, chosen: list[pa.Table], model: tuple[int, int]
) -> pa.Table:
    """Add the share of the outer folds that chose each feature."""
    selected, weights = weights["index"].to_numpy(), weights.drop_columns("index")
    if not (spec.outer_folds and spec.repeats):
        return weights
    shares = np.full(len(selected), np.nan)
    if spec.estimators[model[1]] != "ridge":
        target, estimator, features = (column.to_numpy() for column in pa.concat_tables(chosen).columns)
        times = np.bincount(features[(target == model[0]) & (estimator == model[1])], minlength=len(study.names))
        shares = times[selected] / (spec.outer_folds * spec.repeats)
    return weights.add_column(weights.column_names.index("cv_share") + 1, "outer_share", nullable(shares))


def _cautions(spec: PredictionSpec, row: Row, result: Tables) -> list[str]:
    cautions = []
    if spec.network_test:
        (tested,) = result["networks"][:1].to_pylist()
        if (tested["p_chi2_edges"] or 1) <= ALPHA < (tested["p_permutation"] or 0):
            cautions.append(
                f"The paper's chi-squared finds these networks favoured, but {tested['expected_edges']:.1f} edges "
                f"would touch them by chance, against {tested['n_edges']} "
                f"(p_permutation = {tested['p_permutation']:.2f})."
            )
    if not row["n_selected"]:
        how = "The threshold left" if row["estimator"] == "cpm" else "Cross-validation chose"
        cautions.append(f"{how} the empty model: no feature helps to predict the outcome.")
    elif "cv" in result and len(result["cv"]) > 1 and row["lambda"] == result["cv"]["lambda"][-1].as_py():
        # Ridge's error levels off as lambda vanishes, and its least is then at the end of any grid.
        before, last = result["cv"]["mse"][-2:].to_pylist()
        if row["estimator"] != "ridge" or last < 0.999 * before:
            cautions.append("Cross-validation chose the smallest lambda of the grid, so a smaller one might do better.")
    return cautions
