"""What the report of a `compare` job says."""

import pyarrow.compute as pc

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import joined
from cogfit_science.reporting.references import PSIS, cite
from cogfit_science.tasks.compare.criteria import AIC, BIC, CV_LOGLIK, ELPD_LOO
from cogfit_science.tasks.compare.spec import CompareSpec


def report_text(spec: CompareSpec, table: Lookup) -> ReportText:
    comparison = table("comparison").drop_columns("job")
    totals = comparison.filter(pc.field("participant").is_null()).drop_columns(["participant", "message"])
    used = [criterion for criterion in (ELPD_LOO, CV_LOGLIK, AIC, BIC) if totals[criterion.name].null_count == 0]
    verdicts = []
    for criterion in used:
        delta = f"delta_{criterion.name}"
        best, second, *_ = sorted(totals.to_pylist(), key=lambda row: abs(row[delta]))
        verdicts.append(f"By {criterion.title}, “{best['label']}” does best, by {abs(second[delta]):,.1f}.")
    titles = joined(criterion.title for criterion in used)
    methods = f"{len(totals)} fits of the same trials were compared by {titles}, summed over participants."
    if ELPD_LOO in used:
        methods += f" Single trials were left out by Pareto-smoothed importance sampling {cite(PSIS)}."
    if CV_LOGLIK in used:
        methods += f" Each participant's trials were split into {spec.folds} folds, alike for every fit."
    totals = totals.select([name for name in totals.column_names if totals[name].null_count < len(totals)])
    people = comparison.filter(pc.field("participant").is_valid())
    tables = {"Totals. A delta is the difference from the best fit.": totals, "Each participant": people}
    return ReportText(" ".join(verdicts) or "No participant has a figure in every fit.", tables, methods)
