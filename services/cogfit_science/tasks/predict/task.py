"""The `predict` task: stored weights, applied to other people and scored on them."""

from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.people.roster import Roster
from cogfit_science.regression import terms
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.tasks.predict import applying, scoring
from cogfit_science.tasks.predict.report import report_text
from cogfit_science.tasks.predict.spec import PredictSpec
from cogfit_science.tasks.protocol import Inputs, Result, Step, Task
from cogfit_science.tasks.regress import outcomes
from cogfit_science.tasks.regress.features import FeatureTable
from cogfit_science.tasks.regress.scoring import tabulate
from cogfit_science.tasks.regress.spec import OutcomeTable
from cogfit_science.tasks.regress.stored import about, models_of, notes_of, rows_of
from cogfit_science.tasks.regress.study import Target

Model = dict[str, Any]
_EXCLUDED = pa.schema({"participant": pa.string(), "reason": pa.string()})


def plan(spec: PredictSpec, inputs: Inputs) -> tuple[PredictSpec, Step]:
    """One weighted sum a person is too little to be worth a unit."""
    parent = inputs.job("job", "lasso" if inputs.jobs["job"].spec["task"] == "lasso" else "regress")
    weights, models = parent.table("weights"), _chosen(spec, parent)
    notes, table = notes_of(weights), FeatureTable(inputs.datasets["features/data"], spec.features)
    features, targets = applying.NewFeatures(table, parent), notes["targets"]
    roster = Roster(table.ids, [], features.warnings)

    predicted = np.array([model["intercept"] + features.weighted(rows_of(weights, model)) for model in models])
    roster.drop(np.isnan(predicted).any(axis=0), "a selected feature is missing")
    confounds, covariates = dict[str, Any](), parent.spec.get("covariates") or {}
    if covariates.get("confounds") or covariates.get("site"):
        stored = [rows_of(parent.table("confounds"), model) for model in models]
        learned = applying.terms_of(stored[0])
        confounds |= applying.read_confounds(spec, inputs, learned, table.people, roster)
        coded = terms.columns(learned, confounds, len(table.ids))
        predicted += [coded @ rows["weight"].to_numpy() for rows in stored]
    if not roster.kept.any():
        raise InputError(" ".join(["Nobody is left.", *roster.warnings]), at=("features",))

    tables = {"predictions": _predictions(roster, models, predicted, targets)}
    is_familiar = features.familiar(by_id=not spec.ids_reused) & roster.kept
    if is_familiar.any():
        names = listed(np.array(table.ids)[is_familiar].tolist(), 5)
        by_id_alone = (is_familiar & ~features.familiar(by_id=False)).any()
        roster.warnings.append(
            f"The model was fitted to {is_familiar.sum():,} of these people ({names}), so their predictions flatter it."
            + " If they are other people under the same ids, set 'ids_reused'." * bool(by_id_alone)
        )
    if spec.outcome:
        spec = spec.model_copy(update={"outcome": _named(spec.outcome, parent, list(targets))})
        examined = _examine(spec, inputs, table, roster, is_familiar, confounds, models, predicted, targets)
        tables = {"summary": examined} | tables
    tables["excluded"] = pa.Table.from_pylist(roster.excluded, _EXCLUDED)
    warnings = table.people.sheet.warnings + roster.warnings + notes["cautions"]
    warnings += [about(model, len(models)) + text for model in models for text in _cautions(model)]
    resolved = spec.features.model_copy(update={"id": table.people.id})
    return spec.model_copy(update={"features": resolved}), Step(tables, list(dict.fromkeys(warnings)))


def _chosen(spec: PredictSpec, parent: Result) -> list[Model]:
    models = models_of(parent.table)
    if spec.estimator and spec.estimator not in (known := {model["estimator"]: None for model in models}):
        message = f"The job has no estimator {quoted(spec.estimator)}. {choices(spec.estimator, known)}"
        raise InputError(message, at=("estimator",))
    return [model for model in models if spec.estimator in (None, model["estimator"])]


def _cautions(model: Model) -> list[str]:
    if not model["n_selected"]:
        return ["The model is empty, so the features play no part in these predictions."]
    if (r2 := model["r2_out_of_sample"]) is not None and r2 <= 0:
        return [f"The model did not predict its own held-out people (R² = {r2:.3f})."]
    return []


def _predictions(roster: Roster, models: list[Model], predicted: Floats, targets: dict[str, Target]) -> pa.Table:
    columns, has_several = {"participant": np.array(roster.ids, dtype=object)[roster.kept]}, len(models) > len(targets)
    for model, values in zip(models, predicted[:, roster.kept], strict=True):
        target = targets[model["outcome"]]
        name = ("outcome" if target.name == "participant" else target.name) + f"_{model['estimator']}" * has_several
        if target.classes:
            columns |= {name: np.take(target.classes, values > target.mean), f"{name}_score": values}
        else:
            columns[name] = values
    return pa.table(columns)


def _named(given: OutcomeTable, parent: Result, learned: list[str]) -> OutcomeTable:
    """An outcome stands for the model's of its name, or else for the one in its place."""
    if not given.names:
        way = "parameter" if "parameter" in parent.spec["outcome"] else "column"
        return given.model_copy(update={way: learned if len(learned) > 1 else learned[0]})
    if len(given.names) != len(learned) and not set(given.names) <= set(learned):
        raise InputError(f"Name some of the model's outcomes, {listed(learned)}, or one for each.", at=("outcome",))
    return given


def _examine(
    spec: PredictSpec,
    inputs: Inputs,
    features: FeatureTable,
    roster: Roster,
    is_familiar: Flags,
    confounds: terms.Values,
    models: list[Model],
    predicted: Floats,
    targets: dict[str, Target],
) -> pa.Table:
    """Return the scores. Whoever is left out from here on still has a prediction."""
    assert spec.outcome
    assert spec.seed is not None
    if (is_familiar == roster.kept).all():
        raise InputError(f"There is nobody new to score. {roster.warnings[-1]}", at=("outcome",))
    roster.drop(is_familiar, "not scored, since the model was fitted to them")
    sources, names = spec.sources(), spec.outcome.names
    measured = outcomes.read(
        spec.outcome, inputs, features.people, roster, sources["features/data"] == sources["outcome/data"]
    )
    roster.warnings += [text for outcome in measured for text in outcome.table.sheet.warnings]
    by_target = dict(zip(names if set(names) <= set(targets) else targets, measured, strict=True))
    rows = np.array(sorted(np.flatnonzero(roster.kept), key=roster.ids.__getitem__), dtype=np.int64)
    examination, scored = scoring.Examination(rows, measured[0], confounds, spec.seed), []
    for model, values in zip(models, predicted[:, rows], strict=True):
        if (target := targets[model["outcome"]]).name in by_target:
            row = examination.row(scoring.coded(by_target[target.name], target, rows), values, target)
            scored.append({key: model[key] for key in ("outcome", "estimator")} | row)
    return tabulate(scoring.with_adjusted_p(scored))


TASK = Task(
    "predict",
    "Applies the weights of a `regress` or a `lasso` to other people, and scores them if their outcome is given.",
    plan,
    report_text,
    takes_model=False,
    tables=("summary", "predictions", "excluded"),
)
