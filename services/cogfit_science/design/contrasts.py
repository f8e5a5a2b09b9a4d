"""A formula's coefficients and their columns, coded as R's treatment or sum contrasts are.

A factor's first level is its reference. Under treatment coding the column of any other level is 1 at that level and 0
elsewhere. Under sum coding it is also -1 at the reference, so the coefficient is that level's distance from the mean of
all the levels.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.formulas import INTERCEPT, Coding, Formula
from cogfit_science.trials.factors import Factor

Variables = Mapping[str, Factor | Floats]
"""For `coefficients` and `design`, they must include any transforms that the formula has."""


class Part(NamedTuple):
    """One of the things that a coefficient multiplies."""

    name: str
    level: int = 0
    is_contrast: bool = False
    """Whether it is a level of a factor that leaves out its reference."""


def coefficients(formula: Formula, variables: Variables) -> Iterator[list[Part]]:
    """Yields the parts of each coefficient.

    As in R, a factor leaves out its reference level wherever the rest of its term is in the model.
    """
    present = {frozenset(term) for term in formula.terms} | ({frozenset[str]()} if formula.intercept else set())
    if formula.intercept:
        yield []
    for term in formula.terms:
        choices: list[list[Part]] = []
        for name in term:
            if isinstance(values := variables[name], Factor):
                is_contrast = (rest := frozenset(term) - {name}) in present
                choices.append([Part(name, level, is_contrast) for level in range(is_contrast, len(values.levels))])
                present |= {rest} if not rest else set()  # its levels now span the intercept
            else:
                choices.append([Part(name)])
        yield from (list(parts[::-1]) for parts in product(*choices[::-1]))


def design(formula: Formula, variables: Variables, rows: int, coding: Coding | None = None) -> tuple[list[str], Floats]:
    """Returns the coefficients' names, such as `session[3]:age`, and a column for each."""
    names, columns = [], []
    for parts in coefficients(formula, variables):
        labels, column = [], np.ones(rows)
        for name, level, is_contrast in parts:
            if isinstance(values := variables[name], Factor):
                labels.append(f"{name}[{values.levels[level]}]")
                at_reference = -1.0 if is_contrast and coding == "sum" else 0.0
                column = column * np.where(values.codes == level, 1, np.where(values.codes, 0, at_reference))
            else:
                labels.append(name)
                column = column * values
        names.append(":".join(labels) or INTERCEPT)
        columns.append(column)
    return names, np.column_stack(columns)
