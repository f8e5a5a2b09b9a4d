"""What the report of an `effects` job says."""

from typing import Any

from cogfit_science.reporting import phrases
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.reporting.references import SATTERTHWAITE, Reference, cite
from cogfit_science.specs import formulas
from cogfit_science.tasks.effects.spec import EffectsSpec

_BELL = Reference(
    "Bell & McCaffrey, 2002",
    "Bell, R. M., & McCaffrey, D. F. (2002). Bias reduction in standard errors for linear regression with multi-stage "
    "samples. Survey Methodology, 28(2), 169-181.",
)
_RUBIN = Reference("Rubin, 1987", "Rubin, D. B. (1987). Multiple imputation for nonresponse in surveys. Wiley.")

_QUADRATURE = "fitted by adaptive Gauss-Hermite quadrature and tested with Wald's z"
_APPROXIMATION = "fitted by a Gaussian approximation to each participant's effects"
_CLASSICAL = {
    "gaussian": f"a linear model, fitted by REML, with approximate degrees of freedom {cite(SATTERTHWAITE)}",
    "binomial": f"a logistic model, {_QUADRATURE}",
    "gamma": f"a gamma model with a log link, {_QUADRATURE}",
}
_ROBUST = {
    "gaussian": "a linear model, fitted by REML",
    "binomial": f"a logistic model, {_APPROXIMATION}",
    "gamma": f"a gamma model with a log link, {_APPROXIMATION}",
}
_ADJUSTMENTS = {
    "matched_trials": "were averaged over refits to random subsets, so that those compared rested on as many trials",
    "simulated_bias": "were corrected by the bias of refits to data simulated with only the other parameters' effects",
    "withheld": "were not tested, since the prior set them more at some levels than at others",
    "separate_fits": "came from fitting each participant alone, by the posterior mode",
    "posterior_draws": "were analysed by least squares in each draw of the hierarchical fit, and the variance between "
    f"draws was added to that within them {cite(_RUBIN)}",
}


def report_text(spec: EffectsSpec, table: Lookup) -> ReportText:
    effects, models = table("effects"), table("models")
    # An intercept is of interest only where it is all that was asked for.
    skipped = formulas.INTERCEPT if formulas.parse(spec.formula).terms else None
    tested = [row for row in effects.to_pylist() if row["term"] != skipped and row["p"] is not None]
    clear = [f"{row['term']} on {row['outcome']}" if skipped else row["outcome"] for row in tested if row["p"] < 0.05]
    what = f"{counted(len(tested), 'effect')} tested" if skipped else f"{counted(len(tested), 'mean')} tested against 0"
    result = f"Of {what}, {len(clear)} had p < 0.05, uncorrected"
    result += f": {joined(clear)}." if 0 < len(clear) <= 10 else "."
    # Jobs whose table has no column `random` are from before there was any other model than the classical one.
    is_classical = spec.is_classical or "random" not in models.column_names
    methods = _methods(spec, models.to_pylist(), is_classical) + phrases.exclusions(table("excluded"))
    return ReportText(result, {"The fixed effects.": effects, "The models": models}, methods)


def _methods(spec: EffectsSpec, models: list[dict[str, Any]], is_classical: bool) -> str:
    mixed = [model for model in models if model.get("adjustment") != "posterior_draws"]
    text = f"The models had the fixed effects {spec.formula}" + ", with sum coding," * (spec.coding == "sum")
    if is_classical and mixed:
        text += " and a random intercept for each participant"
    elif random := dict.fromkeys(model["random"] for model in mixed if model["random"]):
        text += f" and, for each participant, the uncorrelated random effects {' or '.join(random)}"
    text = f"{text.removesuffix(',')}."
    for family, words in (_CLASSICAL if is_classical else _ROBUST).items():
        if outcomes := [model["outcome"] for model in mixed if model["family"] == family]:
            text += f" For {joined(outcomes)} this was {words}."
    for adjustment, words in _ADJUSTMENTS.items():
        if outcomes := [model["outcome"] for model in models if adjustment in (model.get("adjustment") or "")]:
            text += f" The estimates of {joined(outcomes)} {words}."
    if not is_classical:
        text += (
            " The t tests used standard errors that are robust to any variances and correlations within participants "
            f"(CR2), with degrees of freedom that allow for unequal groups {cite(_BELL, SATTERTHWAITE)}."
        )
    return text
