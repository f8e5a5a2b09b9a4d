"""The accounts of `importance`, `compare` and `effects`."""

from typing import Any

import pyarrow.compute as pc

from cogfit_science.accounts import phrases
from cogfit_science.accounts.phrases import counted, joined
from cogfit_science.drawing import Lookup
from cogfit_science.references import PSIS, RICE, SATTERTHWAITE, cite
from cogfit_science.report import Account

_CRITERIA = {"elpd_loo": "PSIS-LOO", "cv_loglik": "cross-validated log-likelihood", "aic": "AIC", "bic": "BIC"}
_QUADRATURE = "fitted by adaptive Gauss-Hermite quadrature and tested with Wald's z"
_FAMILIES = {
    "gaussian": f"a linear model, fitted by REML, with approximate degrees of freedom {cite(SATTERTHWAITE)}",
    "binomial": f"a logistic model, {_QUADRATURE}",
    "gamma": f"a gamma model with a log link, {_QUADRATURE}",
}


def importance(spec: Any, table: Lookup) -> Account:
    ranking = table("ranking")
    result = f"From most to least important, the parameters are {joined(ranking['parameter'].to_pylist())}."
    methods = (
        f"{phrases.model(spec.model)} Parameters were ranked by decremental leave-one-out {cite(RICE)}. In each round, "
        "every remaining parameter in turn was set to its mean, each participant's mean RT and accuracy were predicted "
        f"from {counted(spec.runs, 'run')}, and the parameter whose loss left the highest R² was dropped."
    )
    caption = "R² when each parameter, and those above it, differ between people."
    return Account(result, {caption: ranking, "Each round": table("importance")}, methods)


def compare(spec: Any, table: Lookup) -> Account:
    comparison = table("comparison").drop_columns("job")
    totals = comparison.filter(pc.field("participant").is_null()).drop_columns(["participant", "message"])
    verdicts, used = [], [name for name in _CRITERIA if totals[name].null_count == 0]
    for name in used:
        best, second, *_ = sorted(totals.to_pylist(), key=lambda row: abs(row[f"delta_{name}"]))
        verdicts.append(f"By {_CRITERIA[name]}, “{best['label']}” does best, by {abs(second[f'delta_{name}']):,.1f}.")
    criteria = joined(map(_CRITERIA.get, used))
    methods = f"{len(totals)} fits of the same trials were compared by {criteria}, summed over participants."
    methods += f" Single trials were left out by Pareto-smoothed importance sampling {cite(PSIS)}." * (
        "elpd_loo" in used
    )
    if "cv_loglik" in used:
        methods += f" Each participant's trials were split into {spec.folds} folds, alike for every fit."
    totals = totals.drop_columns(
        [field.name for field in totals.schema if totals[field.name].null_count == len(totals)]
    )
    each = comparison.filter(pc.field("participant").is_valid())
    tables = {"Totals. A delta is the difference from the best fit.": totals, "Each participant": each}
    return Account(" ".join(verdicts) or "No participant has a figure in every fit.", tables, methods)


def effects(spec: Any, table: Lookup) -> Account:
    found, models = table("effects"), table("models")
    tested = [row for row in found.to_pylist() if row["term"] != "intercept" and row["p"] is not None]
    clear = [f"{row['term']} on {row['outcome']}" for row in tested if row["p"] < 0.05]
    result = f"Of {counted(len(tested), 'effect')} tested, {len(clear)} had p < 0.05, uncorrected"
    result += f": {joined(clear)}." if 0 < len(clear) <= 10 else "."
    methods = f"Mixed models had the fixed effects {spec.formula} and a random intercept for each participant."
    for family, words in _FAMILIES.items():
        if outcomes := [name for name, own in spec.family.items() if own == family]:
            methods += f" For {joined(outcomes)} this was {words}."
    return Account(
        result, {"The fixed effects.": found, "The models": models}, methods + phrases.exclusions(table("excluded"))
    )
