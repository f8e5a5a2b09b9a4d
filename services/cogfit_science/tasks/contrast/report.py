"""What the report of a `contrast` job says."""

from typing import Any

from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import listing, number, with_interval
from cogfit_science.tasks.contrast.spec import ContrastSpec
from cogfit_science.tasks.fit import bayes_factor_text

_MOST_WORDED = 6
_BRIEF = ("name", "contrast", "estimate", "lower", "upper", "p_positive", "bayes_factor", "status")
_MEANINGS = {
    "contrast": "A cell, as in B[emphasis=speed], is on its own scale. A term, as in B:emphasis[speed], may be a log",
    "estimate": "The posterior median, for the median participant",
    "se": "The posterior SD",
}
_METHODS = (
    "Each contrast was computed in every posterior draw of a hierarchical fit, from the median participant's values. "
    "Factors that a cell did not name were averaged on the parameter's scale, and covariates were at their means. "
    "Estimates are posterior medians, with central 95% intervals."
)


def report_text(spec: ContrastSpec, table: Lookup) -> ReportText:
    contrasts = described(table("contrasts"), _MEANINGS, source="contrasts")
    rows = contrasts.to_pylist()
    opening = "For the median participant:"
    if any(row["status"] == "unconverged" for row in rows):
        opening = f"The chains did not converge, so do not rely on these numbers. {opening}"
    tables = {
        "The contrasts": described(contrasts.select(_BRIEF)),
        "The contrasts, with their convergence and other priors": contrasts,
    }
    result = listing(opening, list(map(_worded, rows)), _MOST_WORDED)
    return ReportText(result, tables, f"{_METHODS} {bayes_factor_text.methods()}", warned={"rely on": "contrasts"})


def _worded(row: dict[str, Any]) -> str:
    if row["status"] == "fixed":
        return f"“{row['name']}” is fixed at {number(row['estimate'])}."
    text = f"“{row['name']}”, {row['contrast']}, is {with_interval(row['estimate'], row['lower'], row['upper'])}."
    return f"{text} {bayes_factor_text.verdict(row)}" if row["bayes_factor"] is not None else text
