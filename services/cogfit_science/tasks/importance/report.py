"""What the report of an `importance` job says."""

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.reporting.references import RICE, cite
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.importance.spec import ImportanceSpec


def report_text(spec: ImportanceSpec, table: Lookup) -> ReportText:
    assert spec.model
    ranking = table("ranking")
    result = f"From most to least important, the parameters are {joined(ranking['parameter'].to_pylist())}."
    methods = (
        f"{describe_model(spec.model)} Parameters were ranked by decremental leave-one-out {cite(RICE)}. In each "
        "round, every remaining parameter in turn was set to its mean, each participant's mean RT and accuracy were "
        f"predicted from {counted(spec.runs, 'run')}, and the parameter whose loss left the highest R² was dropped."
    )
    caption = "R² when each parameter, and those above it, differ between people."
    return ReportText(result, {caption: ranking, "Each round": table("importance")}, methods)
