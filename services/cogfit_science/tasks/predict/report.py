"""What the report of a `predict` job says."""

from cogfit_science.reporting import phrases
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted
from cogfit_science.reporting.references import LASSO, cite
from cogfit_science.tasks.predict.spec import PredictSpec


def report_text(spec: PredictSpec, table: Lookup) -> ReportText:
    predictions = table("predictions")
    result = f"{predictions.column_names[-1]} was predicted for {counted(len(predictions), 'participant')}."
    methods = f"The weights of a Lasso {cite(LASSO)} were applied unchanged to these participants' features."
    return ReportText(
        result,
        {"The predictions across participants.": phrases.by_column(predictions), "Each one": predictions},
        methods,
    )
