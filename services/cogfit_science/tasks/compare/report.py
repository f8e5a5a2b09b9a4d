"""What the report of a `compare` job says."""

import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.reporting import left_out
from cogfit_science.reporting.columns import described, without_blanks
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, listing, paragraphs
from cogfit_science.reporting.references import PSIS, Reference, cite
from cogfit_science.tasks.compare.criteria import AIC, BIC, CV_LOGLIK, ELPD_LOO, LOG_EVIDENCE
from cogfit_science.tasks.compare.spec import CompareSpec

_BRIDGE = Reference(
    "Meng & Wong, 1996",
    "Meng, X.-L., & Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple identity: A "
    "theoretical exploration. Statistica Sinica, 6(4), 831-860.",
)
_BEHIND = "How far the fit is from the best one, which has 0, by"
_MEANINGS = {
    "label": "The fit, named by its labels or its job",
    "cv_loglik": "How well the fit predicts trials that were held out. Higher is better",
    "elpd_loo": "How well the fit predicts each trial when that is left out (PSIS-LOO). Higher is better",
    "log_evidence": "The log probability of the data under the model and its priors. Higher is better",
    "delta_aic": f"{_BEHIND} AIC, which charges for each parameter",
    "delta_bic": f"{_BEHIND} BIC, which charges more",
    "delta_cv_loglik": f"{_BEHIND} the log-likelihood of trials that were held out",
    "delta_elpd_loo": f"{_BEHIND} the log-likelihood of each trial when that is left out (PSIS-LOO)",
    "delta_log_evidence": f"{_BEHIND} the log evidence. This is the log of a Bayes factor",
    "se_delta_elpd_loo": "The standard error of the difference in PSIS-LOO",
    "se_log_evidence": "The sampler's error in the log evidence",
    "n_doubtful": "For how many trials PSIS-LOO cannot be relied on",
    "n_best": "For how many participants this fit is the best",
}
_OF_TESTS = {
    "measure": "A term that only some fits have, or a fit's difference from the best one",
    "estimate": "Its mean across participants. A term of a positive parameter is a log ratio",
}
_WARNED = {"Pareto k|figures are missing": "comparison"}


def report_text(spec: CompareSpec, table: Lookup) -> ReportText:
    comparison = described(table("comparison").drop_columns("job"), _MEANINGS)
    totals = comparison.filter(pc.field("participant").is_null()).drop_columns(["participant", "message"])
    people = comparison.filter(pc.field("participant").is_valid())
    used = [criterion for criterion in (ELPD_LOO, CV_LOGLIK, AIC, BIC) if totals[criterion.name].null_count == 0]
    verdicts, winners = [], {}
    for criterion in used:
        delta = f"delta_{criterion.name}"
        best, second, *_ = sorted(totals.to_pylist(), key=lambda row: abs(row[delta]))
        lead = f"{abs(second[delta]):,.1f}"
        if criterion == ELPD_LOO and second["se_delta_elpd_loo"] is not None:
            lead += f" (standard error {second['se_delta_elpd_loo']:,.1f})"
        verdicts.append(f"By {criterion.title}, “{best['label']}” is ahead of “{second['label']}” by {lead}.")
        winners[best["label"]] = best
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
        winners[best["label"]] = best
        methods += f" Each model's evidence was estimated by bridge sampling {cite(_BRIDGE)}."
    totals, terms = without_blanks(totals), ""
    brief = [name for name in totals.column_names if "delta" in name or name in ("label", "n_parameters", "n_best")]
    tables = {
        "How far each fit is from the best": totals.select(brief),
        "The totals": totals,
        "Each participant": described(people, source="comparison"),
    }
    # Jobs from before the tests across people lack `n_best` too.
    if "n_best" in comparison.column_names and len(tests := table("across_people").drop_columns("job")):
        tables["Tests across people"] = described(tests, _OF_TESTS, source="across_people")
        terms = " ".join(_on_terms(tests))
        methods += (
            " Across participants, t tests set each fit's criterion against the best fit's, and any term that only "
            "some fits had against 0."
        )
    finding = listing(_overall(list(winners.values()), totals), verdicts) or "No participant has a figure in every fit."
    faults = {row["participant"]: row["message"] for row in people.to_pylist() if row["message"]}
    result = paragraphs(finding, terms, left_out.people_in_words(faults))
    return ReportText(result, tables, methods, warned=_WARNED)


def _overall(winners: list[dict[str, Any]], totals: pa.Table) -> str:
    if len(winners) != 1:
        return f"The criteria disagree on which of the {len(totals)} fits is best."
    (best,) = winners
    text = f"Of {len(totals)} fits, “{best['label']}” describes the trials best, by every criterion."
    if best.get("n_best") is not None:
        text += f" It is the best for {best['n_best']:,} of {counted(pc.sum(totals['n_best']).as_py(), 'participant')}."
    return text


def _on_terms(tests: pa.Table) -> list[str]:
    terms = [row for row in tests.to_pylist() if ":" in row["measure"] and row["p"] is not None]
    if not terms:
        return []
    clear = dict.fromkeys(row["measure"] for row in terms if row["p"] < 0.05)
    tested = counted(len({row["measure"] for row in terms}), "term")
    named = f": {joined(clear)}" if 0 < len(clear) <= 10 else ""
    count = len(clear) or "none"
    return [f"Of {tested} that only some fits have, {count} had p < 0.05 across people, uncorrected{named}."]
