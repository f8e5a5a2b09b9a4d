"""The `contrast` task: any function of a hierarchical fit's population, with its interval and Bayes factor."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Designer
from cogfit_science.inference.bayes.bayes_factors import BayesFactor, Curves
from cogfit_science.inference.bayes.cells import PopulationCells
from cogfit_science.inference.bayes.population import Population
from cogfit_science.inference.bayes.population_draws import PopulationDraws
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import Status
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.contrast import expressions, hyperplane
from cogfit_science.tasks.contrast.expressions import Expression
from cogfit_science.tasks.contrast.report import report_text
from cogfit_science.tasks.contrast.spec import ContrastSpec
from cogfit_science.tasks.fit import bayes_factor_figure, caveats, finished, population_tables
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, costing
from cogfit_science.trials.tables import from_table

_SECONDS_A_CONTRAST = 0.1
_LEAST_ON_A_SIDE = 4
"""With fewer of the prior's draws on either side of 0, its density there is unknown."""


def plan(spec: ContrastSpec, inputs: Inputs) -> tuple[ContrastSpec, Step]:
    result = inputs.job("job", "fit")
    fit = FitSpec.model_validate(result.spec)
    if not isinstance(fit.method, BayesSpec):
        advice = "Fit with the method 'bayes', or test these estimates with the task effects."
        raise InputError(f"A fit by {fit.method.name} has no population. {advice}", at=("job",))
    fits = finished.batch(result.table("trials"), result.table("fits").select(["participant"]))
    design, _ = Designer(fit.model)(from_table(fits["trials"]))
    parsed = _parse(spec, PopulationCells(design, Population(design, fit.method)))
    named = dict.fromkeys(cell.name.partition(":")[0] for each in parsed.values() for cell in each.cells)
    warnings = list(dict.fromkeys(caution for name in named for caution in caveats.on_anchor(result, name)))
    unit = fits | finished.packed(fit, result) | costing(_SECONDS_A_CONTRAST * len(parsed))
    return spec, Step(warnings=warnings, units=[unit])


def _parse(spec: ContrastSpec, source: PopulationCells) -> dict[str, Expression]:
    return {name: expressions.parse(text, source, ("contrasts", name)) for name, text in spec.contrasts.items()}


def run(spec: ContrastSpec, unit: Tables, reach: Reach) -> Tables:
    fit, content, converged = finished.unpacked(unit)
    drawn = finished.population_draws(fit, unit, content)
    source = PopulationCells(drawn.people.design, drawn.population)
    parsed, traded = _parse(spec, source), population_tables.traded_off(drawn.people.design)
    values, at_prior = (
        np.column_stack([each.values(source, means) for each in parsed.values()])
        for means in (drawn.means, drawn.prior.means)
    )
    factors, curves, statuses = list[BayesFactor](), dict[tuple[str, str], Curves](), list[Status]()
    for (name, expression), is_finite in zip(parsed.items(), np.isfinite(values).all(axis=0), strict=True):
        if not is_finite:
            message = "In some draws this divides by 0, or takes the log of a number that is not positive."
            raise InputError(message, at=("contrasts", name))
        factor = population_tables.NO_BAYES_FACTOR
        if tested := _test(expression, source, drawn):
            scale, (factor, curves[name, scale]) = tested
        factors.append(factor)
        statuses.append("prior" if any(cell.name in traded for cell in expression.cells) else "estimated")
    labels = {"name": list(parsed), "contrast": list(spec.contrasts.values())}
    numbers = population_tables.summary_columns(values, at_prior, drawn.chains, statuses, converged=converged)
    chances = np.where(np.array(numbers["status"]) == "fixed", np.nan, (values > 0).mean(axis=0))
    return {
        "contrasts": pa.table(labels | numbers | population_tables.test_columns(chances, factors)),
        "densities": population_tables.densities(curves),
    }


def _test(
    expression: Expression, source: PopulationCells, drawn: PopulationDraws
) -> tuple[str, tuple[BayesFactor, Curves]] | None:
    """Returns the name of the scale on which the contrast is tested and the test, unless its prior rules 0 out."""
    contrast = partial(expression.values, source)
    at_prior = contrast(drawn.prior.means)
    rounding = 1e-9 * np.abs(expression.cells[0].values(source.model, drawn.prior.means))
    if min((at_prior < -rounding).sum(), (at_prior > rounding).sum()) < _LEAST_ON_A_SIDE:
        return None
    if not (plane := hyperplane.find(contrast, drawn.prior.means[np.isfinite(at_prior)])):
        return "identity", drawn.bayes_factor(contrast)
    # The largest weight on a formula's term becomes 1, which makes a difference of two cells one on their link's scale.
    sizes = np.abs(np.linalg.solve(drawn.population.to_formulas.T, plane.weights))
    size, link = 1 if plane.is_contrast else sizes.max(), drawn.population.terms[sizes.argmax()].parameter.formula_link
    return link.name.lower(), drawn.linear_bayes_factor(plane.offset / size, plane.weights / size)


def combine(spec: ContrastSpec, results: Sequence[Tables], carried: Tables) -> Step:
    (tables,) = results
    rows, alarms, warnings = tables["contrasts"].to_pylist(), [], []
    if names := [row["name"] for row in rows if row["status"] == "unconverged"]:
        alarms.append(f"The fit has not converged, so do not rely on {listed(names, 5)}.")
    if names := [row["name"] for row in rows if row["status"] == "prior"]:
        warnings.append(f"Set more by the prior than by the data: {listed(names, 5)}.")
    return Step(tables, warnings, alarms=alarms, figures=list(TASK.figures) if len(tables["densities"]) else [])


TASK = Task(
    "contrast",
    "Tests contrasts between the cells of a hierarchical fit's population.",
    plan,
    report_text,
    run,
    combine,
    figures={"bayes_factors": bayes_factor_figure.bayes_factors},
    tables=("contrasts", "densities"),
)
