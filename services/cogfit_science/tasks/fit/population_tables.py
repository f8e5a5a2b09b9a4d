"""What a hierarchical fit says of its population: each cell's value, and the evidence for each effect."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design
from cogfit_science.inference.bayes.bayes_factors import BayesFactor, Curves
from cogfit_science.inference.bayes.cells import PopulationCells
from cogfit_science.inference.bayes.population_draws import PopulationDraws
from cogfit_science.inference.protocol import Status, Summary
from cogfit_science.numerics.arrays import Floats
from cogfit_science.tasks.fitting import fit_tables
from cogfit_science.tasks.protocol import Tables
from cogfit_science.tasks.tabular import columns, nullable

TABLES = ("population_cells", "densities")
NO_BAYES_FACTOR = BayesFactor(*[np.nan] * len(BayesFactor._fields))

_PRIOR_LED = 0.52
"""A normal posterior with half its prior's variance has this share of the prior within an SD of its mean."""
_DENSITIES = pa.schema({"name": pa.string(), "scale": pa.string()} | dict.fromkeys(Curves._fields, pa.float64()))


def tabulate(drawn: PopulationDraws, population: pa.Table, *, converged: bool) -> Tables:
    """Adds the tests of the effects to the method's table `population`, and makes the tables that go with it."""
    terms, factors, curves = drawn.population.terms, [], {}
    for term, weights in zip(terms, drawn.population.to_formulas, strict=True):
        if term.is_level:
            factors.append(NO_BAYES_FACTOR)
        else:
            factor, curves[term.name, term.parameter.formula_link.name.lower()] = drawn.linear_bayes_factor(0, weights)
            factors.append(factor)
    is_positive = drawn.means @ drawn.population.to_formulas.T > 0
    chances = np.where([term.is_level for term in terms], np.nan, is_positive.mean(axis=0))
    return {
        "population": pa.table(columns(population) | test_columns(chances, factors)),
        "population_cells": _cells(drawn, converged),
        "densities": densities(curves),
    }


def test_columns(p_positive: Floats, factors: Sequence[BayesFactor]) -> dict[str, pa.Array]:
    return _columns({"p_positive": p_positive} | dict(zip(BayesFactor._fields, np.array(factors).T, strict=True)))


def densities(curves: Mapping[tuple[str, str], Curves]) -> pa.Table:
    """Takes the curves by their name and the name of their scale."""
    parts = [
        pa.table({"name": [name] * len(each.value), "scale": [scale] * len(each.value)} | each._asdict(), _DENSITIES)
        for (name, scale), each in curves.items()
    ]
    return pa.concat_tables([_DENSITIES.empty_table(), *parts])


def summary_columns(
    values: Floats, at_prior: Floats, chains: int, statuses: Sequence[Status], *, converged: bool
) -> dict[str, Any]:
    """Takes draws by draw and quantity, from the posterior and the prior. A doubt replaces a quantity's status."""
    from cogfit_science.inference.bayes import diagnostics

    summary: Summary = diagnostics.describe(values.reshape(chains, -1, values.shape[1]))
    assert summary.rhat is not None
    lower, upper = np.quantile(values, [0.16, 0.84], axis=0)
    is_prior_led = ((at_prior >= lower) & (at_prior <= upper)).mean(axis=0) > _PRIOR_LED
    is_unconverged = (summary.rhat >= diagnostics.LOOSE_RHAT) | (not converged)
    doubts = [np.isnan(summary.se), is_unconverged, is_prior_led]
    status = np.select(doubts, ["fixed", "unconverged", "prior"], np.array(statuses))
    return _columns(summary._asdict()) | {"status": status.tolist()}


def traded_off(design: Design) -> set[str]:
    """Names the quantities whose levels only the prior places, however narrow their posterior."""
    return {name.partition("[")[0] for each in design.trade_offs for name in each.parameters + each.carries}


def _cells(drawn: PopulationDraws, converged: bool) -> pa.Table:
    design = drawn.people.design
    model, source, traded = design.model, PopulationCells(design, drawn.population), traded_off(design)
    cells = [cell for name in model.names for cell in source.of(name)]
    values, at_prior = (
        np.column_stack([cell.values(model, means) for cell in cells]) for means in (drawn.means, drawn.prior.means)
    )
    settings = {matrix.parameter.name: matrix.setting for matrix in design.matrices}
    statuses: list[Status] = [
        "prior" if cell.name in traded else "estimated" if cell.name in settings else "derived" for cell in cells
    ]
    levels = {
        factor: pa.array([cell.levels.get(factor) for cell in cells], pa.string())
        for factor in fit_tables.factors(settings)
    }
    numbers = summary_columns(values, at_prior, drawn.chains, statuses, converged=converged)
    return pa.table(levels | {"parameter": [cell.name for cell in cells]} | numbers)


def _columns(numbers: Mapping[str, Floats]) -> dict[str, pa.Array]:
    return {name: nullable(column) for name, column in numbers.items()}
