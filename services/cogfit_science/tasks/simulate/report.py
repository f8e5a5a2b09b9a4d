"""What the report of a `simulate` job says."""

import pyarrow.compute as pc

from cogfit_science.reporting import phrases
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted
from cogfit_science.tasks.cohorts.report import describe_people
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.simulate.spec import SimulateSpec


def report_text(spec: SimulateSpec, table: Lookup) -> ReportText:
    values, trials, model = table("values"), table("trials"), spec.model.build()
    result = (
        f"{counted(len(values), 'participant')} were simulated with {model.name}, in {counted(len(trials), 'row')}. "
    )
    if trials["rt"].null_count < len(trials):
        accuracy, rt = pc.mean(trials["correct"]).as_py(), phrases.spread(trials["rt"])["median"]
        result += f"{accuracy:.0%} of the trials were correct, and the median RT was {rt:.2f} s."
    tables = {"The values across participants.": phrases.by_column(values), "Each participant's values": values}
    return ReportText(result, tables, f"{describe_model(spec.model, priors=False)} {describe_people(spec)}")
