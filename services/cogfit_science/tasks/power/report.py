"""What the report of a `power` job says."""

from typing import Any

from cogfit_science.inference import registry
from cogfit_science.inference.registry import METHODS
from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, paragraphs
from cogfit_science.tasks.cohorts.report import describe_people
from cogfit_science.tasks.fitting.glossary import glossary
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.tasks.power import analysis, grid
from cogfit_science.tasks.power.analysis import Analysis
from cogfit_science.tasks.power.spec import PowerSpec

_Row = dict[str, Any]
_MEANINGS = {
    "trials": "How many trials each participant has",
    "power": "The share of simulated studies that detected the effect",
    "studies": "How many studies were simulated",
    "smallest": "Whether this design reaches the target with the fewest trials in all",
    "false_credit": "The share of studies in which a parameter that was not changed showed the effect",
    "rate": "The share of studies in which this outcome showed the effect, though it was not changed",
    **dict.fromkeys(("mean", "sd"), "Across people. A term of a positive parameter is a log ratio"),
    "from_pilot": "Whether these came from the pilot's fit",
}


def report_text(spec: PowerSpec, table: Lookup) -> ReportText:
    power, credit, population = table("power"), table("credit"), table("population")
    rows, (effect,) = power.to_pylist(), [row for row in population.to_pylist() if row["name"] == spec.test]
    shown = grid.leading(rows)
    result = _answer(spec, rows, shown) if effect["mean"] else _without_effect(spec, shown)
    result += f" The term had a mean of {effect['mean']:g} and an SD of {effect['sd']:g} between people"
    result += ", as in the pilot." if effect["from_pilot"] else "."
    tables = {"The power of each design.": power if len(credit) else power.drop_columns("false_credit")}
    if len(credit):
        tables["How often each unchanged parameter showed the effect"] = credit
    tables["The simulated people"] = population
    tables = {caption: described(each, _MEANINGS) for caption, each in tables.items()}
    model = Analysis.model_validate_json(table.file(analysis.FILE)).fit.model
    result = paragraphs(result, _credit(spec, credit.to_pylist(), shown))
    return ReportText(result, tables, _methods(spec, table), glossary(model, with_fixed=False))


def _design(row: _Row) -> str:
    return f"{counted(row['participants'], 'participant')} with {counted(row['trials'], 'trial')} each"


def _share(row: _Row, name: str = "power") -> str:
    return f"{row[name]:.0%} (95% interval {100 * row['lower']:.0f} to {row['upper']:.0%})"


def _answer(spec: PowerSpec, rows: list[_Row], shown: _Row) -> str:
    goal = f"{100 * spec.target:g}% power to detect {spec.test}"
    if not shown["smallest"]:
        return f"No design that was tried has {goal}; the largest, {_design(shown)}, has {_share(shown)}."
    text = f"The smallest design with {goal} is {_design(shown)}, at {_share(shown)}."
    surely = [row for row in rows if row["lower"] >= spec.target]
    if shown["lower"] < spec.target and surely:
        safe = min(surely, key=lambda row: row["participants"] * row["trials"])
        text += f" The smallest whose whole interval reaches that is {_design(safe)}."
    fewest = next(row for row in rows if row["power"] >= spec.target)
    if fewest["participants"] < shown["participants"]:
        text += f" The one with the fewest people is {_design(fewest)}, at {fewest['power']:.0%}."
    return text


def _without_effect(spec: PowerSpec, shown: _Row) -> str:
    return (
        f"With no effect, {spec.test} was falsely detected in {_share(shown)} of studies of {_design(shown)}. "
        "For its power, give it a size under values."
    )


def _credit(spec: PowerSpec, credit: list[_Row], shown: _Row) -> str:
    rows = [row for row in credit if grid.design_of(row) == grid.design_of(shown)]
    if not rows:
        return " The fit let no unchanged parameter show this effect, so none could take the credit."
    worst = max(rows, key=lambda row: row["rate"])
    text = f" With {_design(shown)}, an unchanged parameter showed the effect in {shown['false_credit']:.0%} of studies"
    if len(rows) > 1:
        text += f", over {len(rows)} tests. The most frequent was {worst['outcome']}, in {_share(worst, 'rate')}"
    else:
        text += f". That was {worst['outcome']}"
    return f"{text}, where chance gives {100 * spec.alpha:g}%."


def _methods(spec: PowerSpec, table: Lookup) -> str:
    jobs = Analysis.model_validate_json(table.file(analysis.FILE))
    model, method = registry.resolve(jobs.fit.model, jobs.fit.method)
    people = describe_people(jobs.simulate)
    if spec.job:
        people = (
            "Participants were drawn from those of a pilot fit, whose differences were first cleared of the error of "
            "estimation."
        )
        people += f" {describe_people(jobs.simulate.model_copy(update={'values': spec.values}))}" * bool(spec.values)
    conditions = joined(f"{name} ({counted(len(levels), 'level')})" for name, levels in spec.factors.items())
    test = jobs.test.spec
    stopping = (
        f"Each design had {spec.studies:,} studies, and Wilson's interval."
        if spec.studies
        else f"Each design had studies until Wilson's interval was within ±{100 * grid.NEAR:g} points, or within "
        f"±{100 * grid.FAR:g} if the power was clearly not {100 * spec.target:g}%."
    )
    return (
        f"Whole studies were simulated and analysed. {describe_model(model)} {people}"
        + f" Their trials were divided evenly over {conditions}." * bool(conditions)
        + f" {METHODS[method.name].describe(method)} The estimates of {joined(test.outcomes)} were then tested with "
        f"the fixed effects {test.formula}, two-sided at the level {spec.alpha:g}. A result with the wrong sign did "
        f"not count as a detection. {stopping}"
    )
