"""What the report of an `importance` job says."""

from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, listing, paragraphs
from cogfit_science.reporting.references import RICE, cite
from cogfit_science.tasks.fitting.glossary import glossary, titled
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.importance import gains
from cogfit_science.tasks.importance.spec import ImportanceSpec

_OF_GAINS = {
    "rank": "1 is the most important. A parameter that adds nothing beyond noise has no rank",
    "gain": "How much better held-out trials are predicted, in log-likelihood, once people may differ in it too",
    "se": f"The gain's standard error. A gain counts if it is over {gains.STANDARD_ERRORS} of these",
    "added": "Whether the round kept this parameter",
}
_OF_SHARES = {
    "rank": "1 is the most important",
    "r2_rt": "The share of people's differences in mean RT that the model predicts",
    "r2_accuracy": "The same for accuracy",
    "r2_mean": "The mean of those two",
    "left_out": "The parameter that was set to its mean",
    "dropped": "Whether it stayed at its mean in later rounds",
}


def report_text(spec: ImportanceSpec, table: Lookup) -> ReportText:
    return (_held_out if spec.is_held_out else _decremental)(spec, table)


def _held_out(spec: ImportanceSpec, table: Lookup) -> ReportText:
    assert spec.model
    ranking = table("ranking")
    model, rows = spec.model.build(), ranking.to_pylist()
    ranked = [
        f"{titled(model, row['parameter'])}, which gains {row['gain']:,.1f} (standard error {row['se']:,.1f})."
        for row in rows
        if row["rank"]
    ]
    others = [row["parameter"] for row in rows if not row["rank"]]
    result = "These trials show no parameter in which people differ."
    if ranked:
        order = ", from most to least important" * (len(ranked) > 1)
        rest = f"Nothing beyond noise is added by {joined(others)}. Any differences there are too small to show."
        opening = f"People differ in {counted(len(ranked), 'parameter')} of {len(rows)}{order}:"
        result = paragraphs(listing(opening, ranked), rest * bool(others))
    methods = (
        f"{describe_model(spec.model)} To rank the parameters, we began with all of them shared by everyone. In each "
        "round, every remaining parameter in turn was allowed to differ between participants, under a normal "
        "distribution estimated from the study, and the one that most raised the log-likelihood of held-out trials "
        f"({gains.FOLDS} folds within each participant) was kept. The rounds ended when no gain was over "
        f"{gains.STANDARD_ERRORS} standard errors."
    )
    tables = {
        "What each parameter adds to those ranked above it": described(ranking, _OF_GAINS),
        "Each round": described(table("importance"), _OF_GAINS),
    }
    return ReportText(result, tables, methods, glossary(spec.model))


def _decremental(spec: ImportanceSpec, table: Lookup) -> ReportText:
    assert spec.model
    assert spec.runs
    ranking = table("ranking")
    model = spec.model.build()
    lines = [f"{titled(model, row['parameter'])}: {row['r2_mean']:.0%}." for row in ranking.to_pylist()]
    opening = (
        "From most to least important, these are the parameters, each with the share of people's differences in RT "
        "and accuracy that it explains together with those above it:"
    )
    methods = (
        f"{describe_model(spec.model)} Parameters were ranked by decremental leave-one-out {cite(RICE)}. In each "
        "round, every remaining parameter in turn was set to its mean, each participant's mean RT and accuracy were "
        f"predicted from {counted(spec.runs, 'run')}, and the parameter whose loss left the highest R² was dropped."
    )
    tables = {
        "R² when each parameter, and those above it, differ between people": described(ranking, _OF_SHARES),
        "Each round": described(table("importance"), _OF_SHARES),
    }
    return ReportText(listing(opening, lines), tables, methods, glossary(spec.model))
