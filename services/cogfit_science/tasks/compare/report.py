"""What the report of a `compare` job says."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.reporting.references import PSIS, Reference, cite
from cogfit_science.tasks.compare.criteria import AIC, BIC, CV_LOGLIK, ELPD_LOO, LOG_EVIDENCE
from cogfit_science.tasks.compare.spec import CompareSpec

_BRIDGE = Reference(
    "Meng & Wong, 1996",
    "Meng, X.-L., & Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple identity: A "
    "theoretical exploration. Statistica Sinica, 6(4), 831-860.",
)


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
    if LOG_EVIDENCE.name in totals.column_names and not totals[LOG_EVIDENCE.name].null_count:
        best, second, *_ = sorted(totals.to_pylist(), key=lambda row: -row[LOG_EVIDENCE.name])
        error = math.hypot(best["se_log_evidence"], second["se_log_evidence"])
        gap = f"{abs(second['delta_log_evidence']):,.2f} (Monte Carlo error {error:.2f})"
        verdicts.append(f"“{best['label']}” has the highest evidence, by a log Bayes factor of {gap}.")
        methods += f" Each model's evidence was estimated by bridge sampling {cite(_BRIDGE)}."
    totals = totals.select([name for name in totals.column_names if totals[name].null_count < len(totals)])
    people = comparison.filter(pc.field("participant").is_valid())
    tables = {"Totals. A delta is the difference from the best fit.": totals, "Each participant": people}
    # Jobs from before the tests across people lack `n_best` too.
    if "n_best" in comparison.column_names and len(tests := table("across_people").drop_columns("job")):
        tables["Tests across people"] = tests
        verdicts += _on_terms(tests)
        methods += (
            " Across participants, t tests set each fit's criterion against the best fit's, and any term that only "
            "some fits had against 0."
        )
    return ReportText(" ".join(verdicts) or "No participant has a figure in every fit.", tables, methods)


def _on_terms(tests: pa.Table) -> list[str]:
    terms = [row for row in tests.to_pylist() if ":" in row["measure"] and row["p"] is not None]
    if not terms:
        return []
    clear = dict.fromkeys(row["measure"] for row in terms if row["p"] < 0.05)
    tested = counted(len({row["measure"] for row in terms}), "term")
    named = f": {joined(clear)}" if 0 < len(clear) <= 10 else ""
    return [f"Of {tested} that only some fits have, {len(clear)} had p < 0.05 across people, uncorrected{named}."]
