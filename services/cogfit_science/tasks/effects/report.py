"""What the report of an `effects` job says."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.numerics.links import Link
from cogfit_science.reporting import left_out, phrases
from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, listing, paragraphs
from cogfit_science.reporting.references import SATTERTHWAITE, Reference, cite
from cogfit_science.specs import formulas
from cogfit_science.tasks.effects import means
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fitting.term_text import (
    KIND_MEANING,
    KINDS,
    Terms,
    effect_in_words,
    natural_effect,
    natural_value,
)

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
_LINKS = {"gaussian": Link.IDENTITY, "binomial": Link.LOGIT, "gamma": Link.LOG}
_OUTCOMES = {"rt": "Mean RT", "correct": "A correct response"}
_VALUE = "value"
_OF_SIZES = {
    "compares": "What the term compares",
    "as": KIND_MEANING,
    "estimate": "The size. An outcome such as B:emphasis[speed] is itself a term, and a log ratio if B is positive",
}
_OF_TERMS = {"estimate": "The coefficient, which is a log for the family gamma and a logit for binomial"}
_OF_MODELS = {
    "n": "How many rows counted",
    "participant_sd": "How much people's intercepts differ",
    "dispersion": "The residual SD or, for the family gamma, the coefficient of variation",
    "random": "The effects that may differ between people",
    "adjustment": "What was done about the bias of a fit's estimates. The methods describe it",
}


def report_text(spec: EffectsSpec, table: Lookup) -> ReportText:
    effects, models = table("effects"), table("models")
    references, excluded = _references(spec, table), table("excluded")
    sizes = _sizes(spec, table, references)
    tested = [row for row in sizes if row["p"] is not None]
    clear = sorted((row for row in tested if row["p"] < 0.05), key=lambda row: row["p"])
    has_terms = bool(formulas.parse(spec.formula).terms)
    what = (
        f"{counted(len(tested), 'effect')} tested" if has_terms else f"{counted(len(tested), 'mean')} tested against 0"
    )
    opening = f"Of {what}, {len(clear) or 'none'} had p < 0.05, uncorrected"
    people = f"The tests rest on {counted(pc.max(models['n_participants']).as_py() or 0, 'participant')}."
    if references:  # Only then is there a table that lists everyone.
        people += f" {left_out.people_in_words(left_out.absent(excluded, table('means')['participant'].to_pylist()))}"
    result = paragraphs(
        listing(f"{opening}:", list(map(_worded, clear)), 8) or f"{opening}.",
        _on_adjustments(models.to_pylist()),
        f"{people} {left_out.rows_in_words(excluded)}",
    )
    # Jobs whose table has no column `random` are from before there was any other model than the classical one.
    is_classical = spec.is_classical or "random" not in models.column_names
    methods = _methods(spec, models.to_pylist(), is_classical) + phrases.exclusions(excluded)
    tables = {
        "The effects, on each outcome's own scale": described(pa.Table.from_pylist(sizes), _OF_SIZES),
        "The coefficients and their tests": described(effects, _OF_TERMS, source="effects"),
        "The models": described(models, _OF_MODELS, source="models"),
    }
    return ReportText(result, tables, methods)


def _on_adjustments(models: list[dict[str, Any]]) -> str:
    refitted = [model["outcome"] for model in models if model.get("adjustment") not in (None, "posterior_draws")]
    text = f"The estimates of {phrases.some(refitted, 8)} were first adjusted for the fit's bias, as the methods say"
    return f"{text}, so their effects differ from the plain differences of means." if refitted else ""


def _sizes(spec: EffectsSpec, table: Lookup, references: dict[str, str]) -> list[dict[str, Any]]:
    """Takes each term off its link's scale. An intercept is of interest only where it is all that was asked for."""
    from scipy import special

    formula, effects, rows = formulas.parse(spec.formula), table("effects").to_pylist(), []
    links = {model["outcome"]: _LINKS[model["family"]] for model in table("models").to_pylist()}
    terms = Terms(formula, references, is_summed=spec.coding == "sum")
    for row in effects:
        if row["term"] == formulas.INTERCEPT and formula.terms:
            continue
        link, estimate, ends = links[row["outcome"]], row["estimate"], [None, None]
        if row["p"] is not None and row["se"] is not None:
            half = row["se"] * float(special.stdtrit(row["df"], 0.975) if row["df"] else special.ndtri(0.975))
            ends = [estimate - half, estimate + half]
        is_level, numbers = (
            terms.is_level(row["term"]),
            dict(zip(("estimate", "lower", "upper"), [estimate, *ends], strict=True)),
        )
        rows.append(
            {
                "outcome": row["outcome"],
                "compares": terms.in_words(row["term"]),
                "as": _VALUE if is_level else KINDS[link],
            }
            | {name: (natural_value if is_level else natural_effect)(link, value) for name, value in numbers.items()}
            | {"p": row["p"]}
        )
    return rows


def _references(spec: EffectsSpec, table: Lookup) -> dict[str, str]:
    """Finds each factor's level that has no term. It is empty for a factor that the means do not show."""
    names, references = pc.unique(table("effects")["term"]).to_pylist(), dict[str, str]()
    for factor in formulas.parse(spec.formula).kinds:
        if any(name.startswith(f"{factor}[") or f":{factor}[" in name for name in names):
            levels = means.levels_of(factor, means.by_cell(table))
            spare = [level for level in levels if not any(f"{factor}[{level}]" in name for name in names)]
            references[factor] = str(spec.reference.get(factor, spare[0] if len(spare) == 1 else ""))
    return references


def _worded(row: dict[str, Any]) -> str:
    numbers = row["estimate"], row["lower"], row["upper"]
    size = phrases.with_interval(*numbers) if row["as"] == _VALUE else effect_in_words(row["as"], *numbers)
    return (
        f"{_OUTCOMES.get(row['outcome'], row['outcome'])}, {row['compares']}: {size}, with {phrases.p_value(row['p'])}."
    )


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
