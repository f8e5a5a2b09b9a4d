"""What the report of a `simulate` job says."""

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.model import Model
from cogfit_science.numerics.links import Link
from cogfit_science.reporting import phrases
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.tasks.cohorts.report import describe_people
from cogfit_science.tasks.fitting.glossary import glossary
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.fitting.term_text import Terms, link_of
from cogfit_science.tasks.simulate.spec import SimulateSpec


def report_text(spec: SimulateSpec, table: Lookup) -> ReportText:
    values, trials, model = table("values"), table("trials"), spec.model.build()
    people = phrases.counted_subject(len(values), "participant")
    result = f"{people} simulated with {model.name}, in {counted(len(trials), 'row')}. "
    if trials["rt"].null_count < len(trials):
        accuracy, rt = pc.mean(trials["correct"]).as_py(), phrases.spread(trials["rt"])["median"]
        result += f"{accuracy:.0%} of the trials were correct, and the median RT was {rt:.2f} s."
    summary = phrases.by_column(values)
    meanings = pa.array([_meaning(spec, model, name) for name in summary["quantity"].to_pylist()], pa.string())
    tables = {
        "The values across participants": summary.add_column(1, "is", meanings),
        "Each participant's values": values,
    }
    methods = f"{describe_model(spec.model, priors=False)} {describe_people(spec)}"
    return ReportText(result.strip(), tables, methods, glossary(spec.model, with_fixed=False))


def _meaning(spec: SimulateSpec, model: Model, quantity: str) -> str | None:
    """Words a term, or the intercept that a parameter with a formula stands for."""
    name, _, term = quantity.partition(":")
    if not ((setting := spec.model.parameters.get(name)) and setting.varies):
        return None
    words = Terms.of(model, name, setting).in_words(term or INTERCEPT)
    link = link_of(model, name)
    return f"{words}, on the {link.name.lower()} scale" if term and link != Link.IDENTITY else words
