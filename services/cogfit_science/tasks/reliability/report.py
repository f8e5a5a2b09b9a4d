"""What the report of a `reliability` job says."""

from itertools import takewhile
from typing import Any

from cogfit_science.design.design_matrix import labelled
from cogfit_science.reporting.columns import described, without_blanks
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, paragraphs, some
from cogfit_science.tasks.reliability.agreement import WANTED
from cogfit_science.tasks.reliability.halves import BEHAVIOUR
from cogfit_science.tasks.reliability.spec import ReliabilitySpec

_MOST_NAMED = 6
_POOR = 0.5
_DETAILS = (
    "icc",
    "lower_corrected",
    "upper_corrected",
    "r_halves",
    "split_half",
    "share",
    "split_half_if_shared",
    "adjusted",
)
_MEANINGS = {
    "measure": "A parameter in one cell, such as B[emphasis=speed]; a term, such as B:emphasis[speed]; or behaviour",
    "r": f"The reliability: how well two measurements agree on who is high and who is low. {WANTED} is good",
    "icc": "The intraclass correlation, which also falls if the levels' means differ",
    "r_corrected": "How stable the trait itself is, once the estimates' error is allowed for",
    **dict.fromkeys(("lower_corrected", "upper_corrected"), "The 95% interval of that"),
    "r_halves": "The correlation between random halves of the trials",
    "split_half": "That, stepped up to all the trials",
    "trials": "How many trials a fit has",
    "trials_needed": f"With how many r would be {WANTED}. It is blank if no number would do, or if that cannot be told",
    **dict.fromkeys(("share", "split_half_if_shared"), "A parameter whose sharing would raise split_half, and to what"),
    "adjusted": "Whether a trend with the number of trials was removed first",
}


def label(row: dict[str, Any]) -> str:
    """Names a measure, with its level of any other `by` column."""
    levels = {name: row[name] for name in takewhile("measure".__ne__, row)}
    return f"{row['measure']} {labelled('', levels)}".strip()


def report_text(spec: ReliabilitySpec, table: Lookup) -> ReportText:
    reliability = table("reliability")
    rows = sorted((row for row in reliability.to_pylist() if row["r"] is not None), key=lambda row: -row["r"])
    parameters = [row for row in rows if row["measure"] not in BEHAVIOUR]
    good, between = [row for row in parameters if row["r"] >= WANTED], f"levels of {spec.across}" if spec.across else ""
    result = f"Of {counted(len(parameters), 'model measure')}, {len(good) or 'none'} reached a reliability of {WANTED}"
    result += f" between {between or 'halves of the trials'}"
    result += f": {_named(good)}." if good else f"; the best was {_named(parameters[:1])}." if parameters else "."
    if behaviour := [row for row in rows if row["measure"] in BEHAVIOUR]:
        result += f" Beside them were {_named(behaviour)}."
    if unsure := sum(row["lower"] is not None and row["lower"] < _POOR for row in good):
        result += f" For {unsure} of those that reached it, the 95% interval goes below {_POOR}, so do not count on it."
    weak = parameters[len(good) :]
    if reachable := [f"{_roughly(row['trials_needed'])} for {label(row)}" for row in weak if row["trials_needed"]]:
        result = paragraphs(result, f"The trials needed to reach it are about {joined(reachable[:_MOST_NAMED])}.")
    helped = [row for row in weak if row["share"]][:_MOST_NAMED]
    for shared in dict.fromkeys(row["share"] for row in helped):
        rises = (
            f"of {label(row)} from {row['split_half']:.2f} to {row['split_half_if_shared']:.2f}"
            for row in helped
            if row["share"] == shared
        )
        result += f" Sharing {shared} would raise the split-half reliability {joined(rises)}."
    methods = (
        f"Each fit's trials were split at random into halves with balanced conditions, {counted(spec.splits, 'time')}, "
        "and the halves were fitted apart. Their mean correlation was stepped up by the Spearman-Brown formula. The "
        "trials needed followed from that correlation and, for the model's measures, from how it grew with the number "
        "of trials in fits to simulated people like these."
    )
    if spec.across:
        methods += (
            f" Reliability was the mean Pearson correlation between {between}. It was corrected for the estimates' "
            "error by dividing their covariance between levels by that between halves."
        )
    if any(row["adjusted"] for row in rows):
        methods += " Where the number of trials alone moved an estimate in simulations, that trend was removed first."
    shown = without_blanks(described(reliability, _MEANINGS))
    brief = shown.select([name for name in shown.column_names if name not in _DETAILS])
    return ReportText(result, {"The reliability of each measure": brief, "The same, in full": shown}, methods)


def _roughly(trials: int) -> str:
    """Keeps two digits, which is all that such a forecast can claim."""
    return f"{round(trials, 2 - len(str(trials))):,}"


def _named(rows: list[dict[str, Any]]) -> str:
    return some([f"{label(row)} ({row['r']:.2f})" for row in rows], _MOST_NAMED)
