"""The tables of a `lasso` job's final model."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.brain import networks
from cogfit_science.brain.edges import as_matrix
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.curve import choose, curve, r_squared
from cogfit_science.regression.permutation import ALPHA
from cogfit_science.tasks.fitting.batching import columns
from cogfit_science.tasks.fitting.predictions import pearson
from cogfit_science.tasks.lasso.spec import LassoSpec
from cogfit_science.tasks.lasso.units import OBSERVED
from cogfit_science.tasks.protocol import Tables

NOTES = b"cogfit.lasso"
"""The metadata of `weights` has, under this key, what `predict` needs to know."""

SUMMARY = pa.schema(
    {
        "r_out_of_sample": pa.float64(),
        "r2_out_of_sample": pa.float64(),
        "p_permutation": pa.float64(),
        "r_in_sample": pa.float64(),
        "n_selected": pa.int64(),
        "lambda": pa.float64(),
        "intercept": pa.float64(),
        "n": pa.int64(),
        "n_features": pa.int64(),
        "n_permutations": pa.int64(),
    }
)


def joined(results: list[Tables], name: str) -> pa.Table:
    return pa.concat_tables(result[name] for result in results if name in result)


def final_model(spec: LassoSpec, results: list[Tables], carried: Tables) -> tuple[Tables, dict[str, Any], list[str]]:
    """From the first round's results, make the tables, the summary without its p, and the warnings."""
    people, steps, path = carried["people"], results[0]["steps"], results[0]["path"]
    mse, se = curve(as_matrix(joined(results, "held_out").sort_by("person")["errors"]).T, people["fold"].to_numpy())
    best, lambdas = choose(mse, se, spec.rule), steps["lambda"].to_numpy()
    unpenalised = as_matrix(steps["free"])
    intercepts, confound_weights = unpenalised[:, 0], unpenalised[:, 1:]
    step, features, weights = (path[name].to_numpy() for name in ("step", "feature", "weight"))
    sizes = np.bincount(step, minlength=len(lambdas))

    at_best = np.flatnonzero(step == best)
    per_sd = weights * path["sd"].to_numpy()
    at_best = at_best[np.argsort(-np.abs(per_sd[at_best]), kind="stable")]
    tally = sum(result["path"]["folds"].to_numpy()[at_best] for result in results if "path" in result)
    names, selected = carried["features"]["feature"], features[at_best]
    model = {
        "feature": names.take(selected),
        "weight": weights[at_best],
        "weight_per_sd": per_sd[at_best],
        "cv_share": tally / (people["fold"].to_numpy().max() + 1),
    }
    target = people["adjusted"].to_numpy()
    fitted = target - as_matrix(steps["errors"])[best]
    predictions = {"participant": people["participant"], "observed": people["outcome"]}
    predictions |= {"adjusted": target} if len(carried["terms"]) else {}
    summary = {
        "r_in_sample": _r(target, fitted) if len(at_best) else None,
        "n_selected": len(at_best),
        "lambda": lambdas[best],
    }
    summary |= {"intercept": intercepts[best], "n": len(people), "n_features": len(names)}
    if spec.outer_folds:
        nested = joined(results, "nested")
        nested = nested.filter(nested["permutation"].to_numpy() == OBSERVED).sort_by("person")
        targets, errors = nested["target"].to_numpy(), nested["error"].to_numpy()
        summary |= {"r_out_of_sample": _r(targets, targets - errors), "r2_out_of_sample": r_squared(targets, errors)}
        predictions |= {"out_of_sample": targets - errors, "outer_fold": people["outer_fold"].to_numpy() + 1}
        times = np.bincount(joined(results, "chosen")["feature"].to_numpy(), minlength=len(names))
        model["outer_share"] = times[selected] / spec.outer_folds

    tables = {
        "weights": pa.table(model | _regions(carried, selected), metadata={NOTES: carried["notes"]["json"][0].as_py()}),
        "cv": pa.table({"lambda": lambdas, "mse": mse, "se": se, "n_selected": sizes, "intercept": intercepts}),
        "path": pa.table({"lambda": lambdas[step], "feature": names.take(features), "weight": weights}),
        "predictions": pa.table(predictions | {"in_sample": fitted}),
    }
    if len(carried["terms"]):
        tables["confounds"] = carried["terms"].append_column("weight", pa.array(confound_weights[best]))
    if "regions" in carried and carried["regions"]["network"].null_count < len(carried["regions"]):
        ends = np.array([carried["features"][end].to_numpy() for end in ("first", "second")])
        tables["networks"] = networks.tabulate(
            carried["regions"], ends, selected, spec.network_test, spec.network_share
        )
    warnings = []
    if spec.network_test:
        tested = tables["networks"][:1].to_pylist()[0]
        if (tested["p_chi2_edges"] or 1) <= ALPHA < tested["p_permutation"]:
            warnings.append(
                f"The paper's chi-squared finds these networks favoured, but {tested['expected_edges']:.1f} edges "
                f"would touch them by chance, against {tested['n_edges']} "
                f"(p_permutation = {tested['p_permutation']:.2f})."
            )
    if not len(at_best):
        warnings.append("Cross-validation chose the empty model: no feature helps to predict the outcome.")
    elif best == len(lambdas) - 1 > 0:
        warnings.append("Cross-validation chose the smallest lambda of the grid, so a smaller one might do better.")
    return tables, summary, warnings


def _r(observed: Floats, predicted: Floats) -> float | None:
    return None if np.isnan(r := pearson(observed, predicted)) else r


def _regions(carried: Tables, selected: Ints) -> dict[str, pa.ChunkedArray]:
    """Return what is known of the regions at each selected edge's two ends, as columns."""
    by_name: dict[str, pa.ChunkedArray] = {}
    for number, end in enumerate(("first", "second") if "regions" in carried else (), start=1):
        known = {
            name: column for name, column in columns(carried["regions"]).items() if column.null_count < len(column)
        }
        by_name |= {
            f"{name}_{number}": column.take(carried["features"][end].take(selected)) for name, column in known.items()
        }
    return by_name


def notes_of(weights: pa.Table) -> dict[str, Any]:
    notes: dict[str, Any] = json.loads(weights.schema.metadata[NOTES])
    return notes
