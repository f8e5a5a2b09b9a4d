"""What the report of a `regress` or a `lasso` job says."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from cogfit_science.people.covariates import split_coding
from cogfit_science.regression.estimator import CLOSED_FORM
from cogfit_science.reporting import left_out, references
from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, paragraphs
from cogfit_science.reporting.references import HAUFE, SEQUENTIAL, TANGENT, cite
from cogfit_science.tasks.regress.ceiling import SPLITS
from cogfit_science.tasks.regress.learning import INNER_FOLDS
from cogfit_science.tasks.regress.meanings import DETAILS, SCORES
from cogfit_science.tasks.regress.spec import PredictionSpec, RegressSpec
from cogfit_science.tasks.regress.stored import TITLES, baselines_of, models_of, notes_of, rows_of, title

ESTIMATORS = {
    "ridge": ("ridge regression", references.RIDGE),
    "elastic_net": ("the elastic net", references.ELASTIC_NET),
    "lasso": ("the Lasso", references.LASSO),
    "cpm": ("connectome-based predictive modelling", references.CPM),
}
_MOST_WEIGHTS, _MOST_SENTENCES = 200, 8
_HEADLINE = (
    "outcome",
    "estimator",
    "auc",
    "r_out_of_sample",
    "r_lower",
    "r_upper",
    "r2_out_of_sample",
    "p_permutation",
)


def report_text(spec: PredictionSpec, table: Lookup) -> ReportText:
    models, baselines = models_of(table), baselines_of(table)
    first, tables = models[0], dict[str, pa.Table]()
    result = f"{counted(first['n_features'], 'feature')} of {counted(first['n'], 'participant')} were used. "
    result += " ".join(map(_finding, models[:_MOST_SENTENCES]))
    result += "".join(dict.fromkeys(map(_ceiling, models[:_MOST_SENTENCES])))
    if len(models) > 1:
        tables["Each model's scores."] = table("summary")
    if spec.outer_folds and len(models) + len(baselines) > 1:
        tables["The paired differences in r."] = table("differences")
    if baselines:
        tables["Behaviour, predicted on the same folds."] = table("baselines")
        result += "".join(_beside_behaviour(row, baselines) for row in rows_of(table("differences"), first).to_pylist())
    if spec.outer_folds and spec.covariates and spec.covariates.site:
        tables["Each site, when it was held out."] = table("sites")
    for model in models[:_MOST_SENTENCES]:
        weights = rows_of(table("weights"), model)[:_MOST_WEIGHTS]
        weights = weights.drop_columns([name for name in weights.column_names if name[:2] in ("x_", "y_", "z_")])
        tables[f"{title(model)}: the strongest features."] = weights
    summary = described(table("summary"), SCORES, source="summary")
    headline = [name for name in (*_HEADLINE, *["p_adjusted"] * (len(models) > 1)) if name in summary.column_names]
    main = summary.select(headline if spec.outer_folds else summary.column_names)
    tables = {"Each model's scores.": summary} | tables | {"Predictions": table("predictions")}
    tables = {caption: described(rows, DETAILS) for caption, rows in tables.items()}
    absent = left_out.absent(table("excluded"), table("predictions")["participant"].to_pylist())
    result = paragraphs(_verdict(models), result, left_out.people_in_words(absent))
    return ReportText(result, {"How well the outcome is predicted": main} | tables, _methods(spec, table, models))


def _verdict(models: list[dict[str, Any]]) -> str:
    """Says which outcomes any model predicts, by a test that allows for the number of models."""
    tested = [(row["outcome"], p) for row in models if (p := row.get("p_adjusted") or row["p_permutation"])]
    clear = dict.fromkeys(outcome for outcome, p in tested if p <= 0.05)
    others = dict.fromkeys(outcome for outcome, _ in tested if outcome not in clear)
    text = f"The features predict {joined(clear)} better than chance, in people who were held out." * bool(clear)
    return text + f" The features were not shown to predict {joined(others)} better than chance." * bool(others)


def scores_in_words(row: Mapping[str, Any]) -> str:
    def with_interval(name: str, value: float, key: str) -> str:
        ends = row.get(f"{key}_lower"), row.get(f"{key}_upper")
        return f"{name} was {value:.2f}" + ("" if None in ends else " (95% interval {:.2f} to {:.2f})".format(*ends))

    parts = [with_interval("the AUC", row["auc"], "auc")] if row.get("auc") is not None else []
    parts += [with_interval("r", row["r_out_of_sample"], "r")] if row["r_out_of_sample"] is not None else []
    tested = f", with a permutation p of {row['p_permutation']:.3f}" if row["p_permutation"] else ""
    return joined([*parts, f"R² was {row['r2_out_of_sample']:.2f}"]) + tested


def _finding(model: Mapping[str, Any]) -> str:
    name, selected = ESTIMATORS[model["estimator"]][0], f", which selected {model['n_selected']:,} of them,"
    opening = f"For {model['outcome']} by {name}{',' if model['estimator'] == 'ridge' else selected} "
    if model["r2_out_of_sample"] is None:
        return f"{opening}there was no test out of sample, so this is no evidence that it predicts anything."
    adjusted = model.get("p_adjusted") or model["p_permutation"]
    allowing = f" ({adjusted:.3f} allowing for all the models)" if adjusted != model["p_permutation"] else ""
    return f"{opening}out of sample, {scores_in_words(model)}{allowing}."


def _ceiling(model: Mapping[str, Any]) -> str:
    if model.get("r_ceiling") is None:
        return ""
    reliability = f" The estimates of {model['outcome']} had a split-half reliability of {model['reliability']:.2f}"
    return f"{reliability}, which puts the ceiling on r at about {model['r_ceiling']:.2f}."


def _beside_behaviour(difference: Mapping[str, Any], baselines: list[dict[str, Any]]) -> str:
    other = difference["other_outcome"], difference["other_estimator"]
    r = {(row["outcome"], row["estimator"]): row["r_out_of_sample"] for row in baselines}.get(other)
    if r is None or difference["p_adjusted"] is None:
        return ""
    how = "better than" if difference["r_difference"] > 0 else "worse than"
    how = how if difference["p_adjusted"] <= 0.05 else "not clearly differently from"
    measure = other[0].replace("mean_rt", "mean RT")
    return f" By {TITLES[other[1]]}, the parameter was predicted {how} {measure} (r = {r:.2f})."


def _methods(spec: PredictionSpec, table: Lookup, models: list[dict[str, Any]]) -> str:
    notes, first = notes_of(table("weights")), models[0]
    estimators = joined(f"{ESTIMATORS[name][0]} {cite(ESTIMATORS[name][1])}" for name in spec.estimators)
    is_penalised = spec.estimators != ["cpm"]
    text = f"We predicted {joined(notes['targets'])} from {first['n_features']:,} "
    text += f"{'standardised ' * (spec.standardize and is_penalised)}features with {estimators}."
    if any(target.classes for target in notes["targets"].values()):
        text += " Two classes were coded 0 and 1."
    if isinstance(spec, RegressSpec):
        text += f" The elastic net's mixing parameter was {spec.l1_ratio:g}." * ("elastic_net" in spec.estimators)
        text += f" CPM took the features with p < {spec.threshold:g}." * ("cpm" in spec.estimators)
    if is_penalised:
        folds = "leave-one-out" if spec.folds == "loo" else f"{spec.folds}-fold"
        rule = "the least error" if spec.rule == "min" else "the largest within one standard error of the least error"
        text += f" The penalty was chosen by {folds} cross-validation, taking {rule}."
    if (notes["recipe"] or {}).get("kind") == "tangent":
        text += f" Edges were embedded in the tangent space at each training fold's mean {cite(TANGENT)}."
    if spec.covariates and spec.covariates.confounds:
        names = joined(split_coding(confound)[0] for confound in spec.covariates.confounds)
        terms = table("confounds")
        has_curves = "knot" in terms.column_names and terms["knot"].null_count < len(terms)
        text += f" Within each training fold, we regressed out {names}"
        text += ", with a quadratic spline for each quantity." if has_curves else "."
    if notes.get("has_families") or (spec.covariates and spec.covariates.family):
        text += " Relatives shared a fold, and were permuted together."
    if spec.outer_folds:
        text += _validation(spec)
    if "r_ceiling" in first:
        text += f" The ceiling on r is the root of the reliability over {SPLITS} random halvings of the trials."
    if first["p_permutation"]:
        text += f" R² was tested against up to {spec.permutations:,} permutations of the outcome"
        if (spec.repeats or 1) > 1 and (dealt := [TITLES[n] for n in spec.estimators if n not in CLOSED_FORM]):
            text += f" (for the {joined(dealt)}, each on one of those splits)"
        text += f", in a sequential test {cite(SEQUENTIAL)}."
        text += " To allow for their number, each model's r was also set against the largest of any." * (
            len(models) > 1
        )
    if "pattern" in table("weights").column_names:
        text += f" Weights were transformed to patterns for reading {cite(HAUFE)}."
    return text


def _validation(spec: PredictionSpec) -> str:
    inner = {
        "leave-one-out" if name == "ridge" and not spec.inner_folds else f"{spec.inner_folds or INNER_FOLDS}-fold"
        for name in spec.estimators
        if name != "cpm"
    }
    text = f" Accuracy was estimated by {spec.outer_folds}-fold cross-validation"
    text += f", with {joined(sorted(inner))} cross-validation nested in it" * bool(inner)
    text += f", and averaged over {spec.repeats} random splits." if (spec.repeats or 1) > 1 else "."
    text += " For r, each fold's predictions were standardised by their mean and SD in its training set."
    if spec.covariates and spec.covariates.site:
        text += f" Each level of {spec.covariates.site} was held out whole, and scored about its own mean."
    return text
