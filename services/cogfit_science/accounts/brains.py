"""The accounts of `connectome`, `lasso` and `predict`."""

from typing import Any

import pyarrow.compute as pc

from cogfit_science.accounts import phrases
from cogfit_science.accounts.phrases import counted, joined
from cogfit_science.brain import atlas
from cogfit_science.drawing import Lookup
from cogfit_science.references import LASSO, LEDOIT_WOLF, POWER, SEQUENTIAL, cite
from cogfit_science.report import Account

_KINDS = {"partial": "partial correlations", "pearson": "Pearson correlations", "matrix": "given connection strengths"}


def connectome(spec: Any, table: Lookup) -> Account:
    quality, regions = table("quality"), table("regions")
    included, kept = quality.filter(quality["included"]), len(regions.filter(pc.field("status") == "kept"))
    result = f"{len(included):,} of {counted(len(quality), 'participant')} have a connectome of "
    result += f"{kept * (kept - 1) // 2:,} edges between {kept:,} regions."
    methods = f"Edges were the {_KINDS[spec.kind]} between {kept:,} regions"
    methods += f" of a functional atlas {cite(POWER)}." if spec.atlas == atlas.POWER else "."
    if "shrinkage" in included.column_names and (amount := pc.mean(included["shrinkage"]).as_py()):
        how = f", each participant's by an estimated amount {cite(LEDOIT_WOLF)}" * isinstance(spec.shrinkage, str)
        methods += f" Correlations were first shrunk towards zero{how}, by {amount:.3f} on average."
    if spec.drop_networks:
        methods += f" Edges of the networks {joined(spec.drop_networks)} were left out afterwards."
    methods += " Edges were transformed to Fisher's z." * spec.fisher_z
    return Account(result, {"Each participant's scans.": quality, "The regions": regions}, methods)


def lasso(spec: Any, table: Lookup) -> Account:
    (summary,), outcome = table("summary").to_pylist(), spec.outcome.parameter or spec.outcome.column
    result = f"The Lasso selected {summary['n_selected']:,} of {summary['n_features']:,} features to predict {outcome} "
    result += f"in {counted(summary['n'], 'participant')}. "
    if summary["r2_out_of_sample"] is None:
        result += "It was not tested out of sample, so this is no evidence that it predicts anything."
    else:
        result += f"Out of sample, R² was {summary['r2_out_of_sample']:.2f}"
        result += f" (permutation p = {summary['p_permutation']:.3f})." if summary["p_permutation"] else "."
    folds = "leave-one-out" if spec.folds == "loo" else f"{spec.folds}-fold"
    rule = "the least error" if spec.rule == "min" else "the largest within one standard error of the least error"
    methods = (
        f"We predicted {outcome} from {summary['n_features']:,} {'standardised ' * spec.standardize}features with "
    )
    methods += f"the Lasso {cite(LASSO)}. The penalty was chosen by {folds} cross-validation, taking {rule}."
    if spec.covariates and spec.covariates.confounds:
        methods += f" Within each training fold, {joined(spec.covariates.confounds)} were regressed out."
    if spec.covariates and spec.covariates.family:
        methods += " Relatives shared a fold."
    if spec.outer_folds:
        methods += f" Accuracy was estimated by nested cross-validation, with {spec.outer_folds} outer and "
        methods += f"{spec.inner_folds} inner folds."
    if summary["p_permutation"]:
        methods += f" It was tested against {summary['n_permutations']:,} permutations of the outcome, in a sequential "
        methods += f"test of up to {spec.permutations:,} {cite(SEQUENTIAL)}."
    weights = table("weights")
    weights = weights.drop_columns([name for name in weights.column_names if name[:2] in ("x_", "y_", "z_")])
    return Account(
        result, {"The selected features, the strongest first.": weights, "Predictions": table("predictions")}, methods
    )


def predict(spec: Any, table: Lookup) -> Account:
    predictions = table("predictions")
    result = f"{predictions.column_names[-1]} was predicted for {counted(len(predictions), 'participant')}."
    methods = f"The weights of a Lasso {cite(LASSO)} were applied unchanged to these participants' features."
    return Account(
        result,
        {"The predictions across participants.": phrases.by_column(predictions), "Each one": predictions},
        methods,
    )
