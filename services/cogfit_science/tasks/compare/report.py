"""What the report of a `compare` job says."""

from typing import Any

import pyarrow.compute as pc

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import joined
from cogfit_science.reporting.references import PSIS, cite

_CRITERIA = {"elpd_loo": "PSIS-LOO", "cv_loglik": "cross-validated log-likelihood", "aic": "AIC", "bic": "BIC"}


def report_text(spec: Any, table: Lookup) -> ReportText:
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
    return ReportText(" ".join(verdicts) or "No participant has a figure in every fit.", tables, methods)
