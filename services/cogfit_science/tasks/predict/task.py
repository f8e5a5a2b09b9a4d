"""The `predict` task: a Lasso's stored weights, applied to other people."""

from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.people.roster import Roster
from cogfit_science.people.table import People
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.lasso.features import FeatureTable
from cogfit_science.tasks.lasso.tables import notes_of
from cogfit_science.tasks.predict.report import report_text
from cogfit_science.tasks.predict.spec import PredictSpec
from cogfit_science.tasks.protocol import Inputs, Result, Step, Task


def plan(spec: PredictSpec, inputs: Inputs) -> tuple[PredictSpec, Step]:
    """One weighted sum a person is too little to be worth a unit."""
    lasso = inputs.job("job", "lasso")
    weights, (summary,) = lasso.table("weights"), lasso.table("summary").to_pylist()
    notes, table = notes_of(weights), FeatureTable(inputs.datasets["features/data"], spec.features)
    roster = Roster(table.ids, [], _compare(notes["recipe"], table.layout and table.layout.recipe))

    predicted = summary["intercept"] + table.values(_align(weights, table.names)) @ weights["weight"].to_numpy()
    roster.drop(np.isnan(predicted), "a selected feature is missing")
    if (lasso.spec.get("covariates") or {}).get("confounds"):
        predicted = predicted + _confounded(spec, inputs, lasso, table, roster)
    if not roster.kept.any():
        raise InputError(" ".join(["Nobody is left.", *roster.warnings]), at=("features",))

    warnings = table.people.sheet.warnings + roster.warnings + notes["cautions"]
    if not len(weights):
        warnings.append("The lasso's model is empty, so the features play no part in these predictions.")
    elif (r2 := summary["r2_out_of_sample"]) is not None and r2 <= 0:
        warnings.append(f"The lasso did not predict its own held-out people (R² = {r2:.3f}).")
    ids, name = np.array(table.ids, dtype=object)[roster.kept], notes["outcome"]
    tables = {
        "predictions": pa.table(
            {"participant": ids, name if name != "participant" else "outcome": predicted[roster.kept]}
        ),
        "excluded": pa.Table.from_pylist(
            roster.excluded, pa.schema({"participant": pa.string(), "reason": pa.string()})
        ),
    }
    features = spec.features.model_copy(update={"id": table.people.id})
    return spec.model_copy(update={"features": features}), Step(tables, warnings)


def _compare(learned: dict[str, Any] | None, given: dict[str, Any] | None) -> list[str]:
    """Weights mean nothing on edges of another kind."""
    if not (learned and given):
        return []
    for key in ("kind", "fisher_z"):
        if learned[key] != given[key] and "matrix" not in (learned["kind"], given["kind"]):
            message = (
                f"The lasso learned from edges with {key} {quoted(learned[key])}, but these have {quoted(given[key])}."
            )
            raise InputError(message, at=("features", "data"))
    differences = {
        "kind": learned["kind"] != given["kind"],
        "shrinkage": learned["shrinkage"] != given["shrinkage"],
        "the regions partialled out": learned["kind"] == "partial" and learned["regions"] != given["regions"],
    }
    if unlike := [name for name, differs in differences.items() if differs]:
        return [
            f"These edges differ from those that the lasso learned from in {' and '.join(unlike)}, "
            "which biases the predictions."
        ]
    return []


def _align(weights: pa.Table, names: list[str]) -> Ints:
    """Return each weight's column, by name. An edge may have its regions in either order."""
    place, columns = {name: k for k, name in enumerate(names)}, []
    for row in weights.to_pylist():
        turned = f"{row['region_2']}-{row['region_1']}" if "region_1" in row else row["feature"]
        columns.append(place.get(row["feature"], place.get(turned, -1)))
    if absent := weights["feature"].filter(np.equal(columns, -1)).to_pylist():
        message = f"{len(absent):,} of the model's {len(weights):,} features are not here: {listed(absent, 10)}."
        raise InputError(message, at=("features", "data"))
    return np.array(columns, dtype=np.int64)


def _confounded(spec: PredictSpec, inputs: Inputs, lasso: Result, table: FeatureTable, roster: Roster) -> Floats:
    """Return what the confounds add to each prediction."""
    terms = lasso.table("confounds").to_pylist()
    names = list(dict.fromkeys(term["confound"] for term in terms))
    if spec.covariates is None:
        raise InputError(f"The lasso had the confounds {listed(names)}. Give a table of them.", at=("covariates",))
    beside, sources = People(inputs.datasets["covariates/data"], spec.covariates, "covariates"), spec.sources()
    places = roster.join(table.people, beside, sources["features/data"] == sources["covariates/data"])
    total = np.zeros(len(places))
    for name in names:
        column, weights = beside.column(name, "data"), {t["level"]: t["weight"] for t in terms if t["confound"] == name}
        if None in weights:
            part = weights[None] * beside.numbers([column])[places, 0]
        else:
            part = np.array([weights.get(level, np.nan) for level in beside.labels(column)[places]])
        roster.drop(np.isnan(part), f"{name} is missing, or has a level that the lasso never met")
        total += part
    roster.warnings += beside.sheet.warnings
    return total


TASK = Task(
    "predict",
    "Applies a lasso's weights to other people.",
    plan,
    report_text,
    takes_model=False,
    tables=("predictions", "excluded"),
)
