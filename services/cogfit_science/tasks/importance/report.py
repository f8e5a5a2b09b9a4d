"""What the report of an `importance` job says."""

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.reporting.references import RICE, cite
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.importance import gains
from cogfit_science.tasks.importance.spec import ImportanceSpec


def report_text(spec: ImportanceSpec, table: Lookup) -> ReportText:
    return (_held_out if spec.is_held_out else _decremental)(spec, table)


def _held_out(spec: ImportanceSpec, table: Lookup) -> ReportText:
    assert spec.model
    ranking = table("ranking")
    ranked, others = (
        ranking["parameter"].filter(rows).to_pylist()
        for rows in (ranking["rank"].is_valid(), ranking["rank"].is_null())
    )
    result = "These trials show no parameter in which people differ."
    if ranked:
        result = f"People differ in {joined(ranked)}{', from most to least important' * (len(ranked) > 1)}."
        result += f" Nothing beyond noise is added by {joined(others)}." if others else ""
    methods = (
        f"{describe_model(spec.model)} To rank the parameters, we began with all of them shared by everyone. In each "
        "round, every remaining parameter in turn was allowed to differ between participants, under a normal "
        "distribution estimated from the study, and the one that most raised the log-likelihood of held-out trials "
        f"({gains.FOLDS} folds within each participant) was kept. The rounds ended when no gain was over "
        f"{gains.STANDARD_ERRORS} standard errors."
    )
    caption = (
        "The gain in held-out log-likelihood when each parameter differs between people, besides those ranked above."
    )
    return ReportText(result, {caption: ranking, "Each round": table("importance")}, methods)


def _decremental(spec: ImportanceSpec, table: Lookup) -> ReportText:
    assert spec.model
    assert spec.runs
    ranking = table("ranking")
    result = f"From most to least important, the parameters are {joined(ranking['parameter'].to_pylist())}."
    methods = (
        f"{describe_model(spec.model)} Parameters were ranked by decremental leave-one-out {cite(RICE)}. In each "
        "round, every remaining parameter in turn was set to its mean, each participant's mean RT and accuracy were "
        f"predicted from {counted(spec.runs, 'run')}, and the parameter whose loss left the highest R² was dropped."
    )
    caption = "R² when each parameter, and those above it, differ between people."
    return ReportText(result, {caption: ranking, "Each round": table("importance")}, methods)
