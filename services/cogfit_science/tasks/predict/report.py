"""What the report of a `predict` job says."""

from cogfit_science.reporting import left_out, phrases
from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, listing, paragraphs
from cogfit_science.tasks.predict.scoring import PERMUTATIONS
from cogfit_science.tasks.predict.spec import PredictSpec
from cogfit_science.tasks.regress.meanings import SCORES
from cogfit_science.tasks.regress.report import scores_in_words
from cogfit_science.tasks.regress.stored import title


def report_text(spec: PredictSpec, table: Lookup) -> ReportText:
    predictions = table("predictions")
    result = f"Predictions of {joined(predictions.column_names[1:])} were made for "
    result += f"{counted(len(predictions), 'participant')}."
    methods = "The weights of a model that was fitted earlier were applied unchanged to these participants' features."
    tables = {"The predictions across participants.": phrases.by_column(predictions), "Each one": predictions}
    if spec.outcome:
        summary = table("summary").to_pylist()
        scores = [f"For {title(row)}, {scores_in_words(row)}." for row in summary]
        result = listing(f"{result} They were scored on {counted(summary[0]['n'], 'new participant')}:", scores)
        methods += " They were scored on those whom the model was not fitted to, with any confounds regressed out of "
        methods += f"both the outcome and the prediction, and r was tested against {PERMUTATIONS} permutations."
        tables = {"The scores": described(table("summary"), SCORES)} | tables
    absent = left_out.absent(table("excluded"), predictions["participant"].to_pylist())
    return ReportText(paragraphs(result, left_out.people_in_words(absent)), tables, methods)
