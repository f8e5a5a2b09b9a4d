"""What the report of a `recover` job says."""

from collections import defaultdict
from typing import Any

import pyarrow.compute as pc

from cogfit_science.inference.registry import METHODS
from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, listing, paragraphs, some
from cogfit_science.tasks.cohorts.report import describe_people
from cogfit_science.tasks.fitting.glossary import DOUBTS, glossary
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.recover.spec import RecoverSpec

_GRADES = {"Well, with r of 0.8 or more": 0.8, "Roughly, with r from 0.5": 0.5}
_ENOUGH_PEOPLE = 20
_OF_RECOVERY = {
    "trials": "How many trials each person had",
    "mae": "The mean distance between estimate and truth, on the parameter's own scale",
    "prior_mae": "That of guessing from the prior, with no data. The fit should do better",
    "bias": "The mean of estimate less truth",
    "r": "The correlation of estimate and truth across people",
    "coverage": "The share of 95% intervals that hold the truth",
    "n": "How many people have an estimate",
}
_OF_TRUTH = {
    "truth": "The value that was simulated",
    "covered": "Whether the interval holds the truth",
}


def report_text(spec: RecoverSpec, table: Lookup) -> ReportText:
    recovery, fits = table("recovery"), table("fits")
    sizes, people = sorted(pc.unique(fits["trials"]).to_pylist()), len(pc.unique(fits["participant"]))
    failed = len(fits) - pc.sum(fits["fitted"]).as_py()
    outcome = f"{failed:,} of their {counted(len(fits), 'fit')} could not be made" if failed else "all were fitted"
    outcome = "nobody could be fitted" if failed == len(fits) else outcome
    scored = [row for row in recovery.to_pylist() if row["trials"] == sizes[-1] and row["r"] is not None]
    result = paragraphs(
        f"{spec.model.name} simulated {counted(people, 'participant')}, and {outcome}.",
        listing(f"With {sizes[-1]:,} trials each, the estimates follow people's true values:", _graded(scored)),
        f"Correlations across so few people are very uncertain. Simulate {_ENOUGH_PEOPLE} or more to rely on them."
        * bool(scored and people < _ENOUGH_PEOPLE),
    )
    methods = describe_people(spec)
    methods += f" Each of {people:,} was fitted with {joined(f'{size:,}' for size in sizes)} trials. "
    methods += f"{describe_model(spec.model)} {METHODS[spec.method.name].describe(spec.method)}"
    tables = {
        "How well each parameter is recovered": described(recovery, _OF_RECOVERY),
        "Each estimate beside its truth": described(table("recovered"), _OF_TRUTH, source="recovered"),
        "Each fit": described(fits, source="fits"),
    }
    # A job from before there was a table of the population has no `between` either.
    if METHODS[spec.method.name].joint and "between" in table.spec:
        population = described(table("population"), _OF_TRUTH)
        tables["The population's means and SDs beside those of the simulated people"] = population
        covered = population["covered"].drop_null()
        tally = f"{pc.sum(covered).as_py()} of {len(covered)}"
        result = paragraphs(result, f"The population's intervals covered {tally} true means and SDs.")
    return ReportText(result, tables, methods, glossary(spec.model), {DOUBTS: "recovered"})


def _graded(rows: list[dict[str, Any]]) -> list[str]:
    names = defaultdict[str, list[str]](list)
    for row in sorted(rows, key=lambda row: -row["r"]):
        grade = next((grade for grade, least in _GRADES.items() if row["r"] >= least), "Poorly")
        names[grade].append(f"{row['parameter']} ({row['r']:.2f})".replace("(-", "(\u2212"))
    return [f"{grade}: {some(parameters, 10)}." for grade, parameters in names.items()]
