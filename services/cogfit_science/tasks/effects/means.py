"""The tables `means` and `cell_means`: each participant's mean and median of an outcome, by level."""

import numpy as np
import pyarrow as pa

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.effects.designs import factors_among
from cogfit_science.tasks.effects.outcomes import Outcome
from cogfit_science.tasks.protocol import Tables
from cogfit_science.trials.factors import Factor

CROSSED = " \N{MULTIPLICATION SIGN} "


def tables(outcome: Outcome, participants: pa.ChunkedArray) -> Tables:
    """`means` is by the formula's first factor, and `cell_means` by all of them."""
    factors = factors_among(outcome.variables)
    if not outcome.variables:
        factors = {"": Factor([""], np.zeros(len(outcome.values), np.int64))}
    if not factors:
        return {}
    by_first = by_all = _by_level(outcome, participants, *next(iter(factors.items())))
    if len(factors) > 1:
        by_all = _by_level(outcome, participants, CROSSED.join(factors), _crossed([*factors.values()]))
    return {"means": by_first, "cell_means": by_all}


def by_cell(table: Lookup) -> pa.Table:
    """Returns a finished job's means by all the factors, or by the first if it is too old to have a `by`."""
    return table("means" if table.spec.get("by") is None else "cell_means")


def levels_of(factor: str, means: pa.Table) -> set[str]:
    """Lists a factor's levels in such a table, except where a level's own text hides the boundaries."""
    cells = means.group_by(["factor", "level"]).aggregate([]).to_pylist()
    parts = ((cell["factor"].split(CROSSED), cell["level"].split(CROSSED)) for cell in cells)
    return {levels[names.index(factor)] for names, levels in parts if factor in names and len(names) == len(levels)}


def _crossed(factors: list[Factor]) -> Factor:
    levels, codes = factors[0]
    for factor in factors[1:]:
        present, codes = np.unique(codes * len(factor.levels) + factor.codes, return_inverse=True)
        pairs = zip(*np.divmod(present, len(factor.levels)), strict=True)
        levels = [f"{levels[first]}{CROSSED}{factor.levels[second]}" for first, second in pairs]
    return Factor(levels, codes)


def _by_level(outcome: Outcome, participants: pa.ChunkedArray, name: str, factor: Factor) -> pa.Table:
    cell_of = outcome.people * len(factor.levels) + factor.codes
    cells, sizes = np.unique(cell_of, return_counts=True)
    ordered, starts = outcome.values[np.lexsort((outcome.values, cell_of))], np.cumsum(sizes) - sizes
    person, level = np.divmod(cells, len(factor.levels))
    return pa.table(
        {
            "outcome": [outcome.name] * len(cells),
            "participant": participants.take(person),
            "factor": [name] * len(cells),
            "level": pa.array(factor.levels).take(level),
            "n": sizes,
            "mean": np.add.reduceat(ordered, starts) / sizes,
            "median": (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2,
        }
    )
