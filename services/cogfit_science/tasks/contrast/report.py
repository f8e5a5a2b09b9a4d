"""What the report of a `contrast` job says."""

from typing import Any

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.tasks.contrast.spec import ContrastSpec
from cogfit_science.tasks.fit import bayes_factor_text

_MOST_WORDED = 6
_METHODS = (
    "Each contrast was computed in every posterior draw of a hierarchical fit, from the median participant's values. "
    "Factors that a cell did not name were averaged on the parameter's scale, and covariates were at their means. "
    "Estimates are posterior medians, with central 95% intervals."
)


def report_text(spec: ContrastSpec, table: Lookup) -> ReportText:
    contrasts = table("contrasts")
    rows = contrasts.to_pylist()
    sentences = list(map(_worded, rows[:_MOST_WORDED]))
    if any(row["status"] == "unconverged" for row in rows):
        sentences.insert(0, "The chains did not converge, so do not rely on these numbers.")
    sentences += [f"The table has {len(rows) - _MOST_WORDED} more."] * (len(rows) > _MOST_WORDED)
    caption = "The contrasts. The narrow and the wide Bayes factor are those under a prior half and twice as wide."
    return ReportText(" ".join(sentences), {caption: contrasts}, f"{_METHODS} {bayes_factor_text.methods()}")


def _worded(row: dict[str, Any]) -> str:
    if row["status"] == "fixed":
        return f"“{row['name']}” is fixed at {row['estimate']:.3g}."
    text = f"“{row['name']}” is {row['estimate']:.3g} (95% interval {row['lower']:.3g} to {row['upper']:.3g})."
    return f"{text} {bayes_factor_text.verdict(row)}" if row["bayes_factor"] is not None else text
