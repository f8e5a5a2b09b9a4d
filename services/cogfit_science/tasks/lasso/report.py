"""What the report of a `lasso` job says."""

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.reporting.references import LASSO, SEQUENTIAL, cite
from cogfit_science.tasks.lasso.spec import LassoSpec


def report_text(spec: LassoSpec, table: Lookup) -> ReportText:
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
    return ReportText(
        result, {"The selected features, the strongest first.": weights, "Predictions": table("predictions")}, methods
    )
