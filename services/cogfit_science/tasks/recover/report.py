"""What the report of a `recover` job says."""

import pyarrow.compute as pc

from cogfit_science.inference.registry import METHODS
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.tasks.cohorts.report import describe_people
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.recover.spec import RecoverSpec


def report_text(spec: RecoverSpec, table: Lookup) -> ReportText:
    recovery, fits = table("recovery"), table("fits")
    sizes, people = sorted(pc.unique(fits["trials"]).to_pylist()), len(pc.unique(fits["participant"]))
    result = f"{counted(people, 'participant')} were simulated with {spec.model.name}, and fitted."
    if scored := [row for row in recovery.to_pylist() if row["trials"] == sizes[-1] and row["r"] is not None]:
        worst, best = (pick(scored, key=lambda row: row["r"]) for pick in (min, max))
        result += f" With {sizes[-1]:,} trials, the correlation of estimate and truth ran from {worst['r']:.2f}"
        result += f" ({worst['parameter']}) to {best['r']:.2f} ({best['parameter']})."
    caption = (
        "Mean absolute error (mae), that of guessing from the prior, bias, correlation and the intervals' coverage."
    )
    methods = describe_people(spec)
    methods += f" Each of {people:,} was fitted with {joined(f'{size:,}' for size in sizes)} trials. "
    methods += f"{describe_model(spec.model)} {METHODS[spec.method.name].describe(spec.method)}"
    tables = {caption: recovery, "Each estimate beside its truth": table("recovered")}
    # A job from before there was a table of the population has no `between` either.
    if METHODS[spec.method.name].joint and "between" in table.spec:
        population = tables["The population's means and SDs beside those of the simulated people"] = table("population")
        covered = population["covered"].drop_null()
        result += f" The population's intervals covered {pc.sum(covered).as_py()} of {len(covered)} true means and SDs."
    return ReportText(result, tables, methods)
