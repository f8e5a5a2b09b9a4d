"""A formula's coefficients and their columns, coded as R's treatment contrasts are."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.formulas import INTERCEPT, Formula
from cogfit_science.trials.factors import Factor

Variables = Mapping[str, Factor | Floats]


def coefficients(formula: Formula, variables: Variables) -> Iterator[list[tuple[str, int | None]]]:
    """Yields, for each coefficient, the variables that it multiplies, with the level of each that is a factor.

    As in R, a factor leaves out its reference level wherever the rest of its term is in the model.
    """
    present = {frozenset(term) for term in formula.terms} | ({frozenset[str]()} if formula.intercept else set())
    if formula.intercept:
        yield []
    for term in formula.terms:
        choices: list[list[tuple[str, int | None]]] = []
        for name in term:
            if isinstance(values := variables[name], Factor):
                rest = frozenset(term) - {name}
                choices.append([(name, level) for level in range(rest in present, len(values.levels))])
                present |= {rest} if not rest else set()  # its levels now span the intercept
            else:
                choices.append([(name, None)])
        yield from (list(parts[::-1]) for parts in product(*choices[::-1]))


def design(formula: Formula, variables: Variables, rows: int) -> tuple[list[str], Floats]:
    """Returns the coefficients' names, such as `session[3]:age`, and a column for each."""
    names, columns = [], []
    for parts in coefficients(formula, variables):
        labels, column = [], np.ones(rows)
        for name, level in parts:
            values = variables[name]
            labels.append(f"{name}[{values.levels[level or 0]}]" if isinstance(values, Factor) else name)
            column = column * (values.codes == level if isinstance(values, Factor) else values)
        names.append(":".join(labels) or INTERCEPT)
        columns.append(column)
    return names, np.column_stack(columns)
