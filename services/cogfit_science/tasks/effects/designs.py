"""One outcome's design matrices, checked and made into a unit."""

from itertools import islice

import numpy as np
import pyarrow as pa

from cogfit_science.brain.edges import as_lists
from cogfit_science.design import contrasts, transforms
from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.effects import random_terms
from cogfit_science.tasks.effects.outcomes import Outcome
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.protocol import Tables
from cogfit_science.trials.factors import Factor

_MOST_CELLS = 50_000_000
_ALIASED = 1e-9
_AT = ("formula",)
TABLES = ("model", "terms", "rows", "random", "people")
"""These make up a unit."""


def factors_among(variables: contrasts.Variables) -> dict[str, Factor]:
    return {name: values for name, values in variables.items() if isinstance(values, Factor)}


def unit(spec: EffectsSpec, outcome: Outcome, *, has_draws: bool) -> Tables:
    """With draws the outcome need not vary, since everyone may share a term of the population."""
    people = np.unique(outcome.people, return_inverse=True)[1]
    outcome = outcome._replace(variables=_with_transforms(spec, outcome.variables))
    terms, x = _fixed(spec, outcome, int(people.max()) + 1, has_draws)
    random = random_terms.choose(spec, outcome.variables, people)
    rows = {"x": as_lists(x), "y": outcome.values, "person": people}
    if random and not spec.is_classical:
        rows["z"] = as_lists(np.hstack([term.columns for term in random]))
    return {
        "model": pa.table({"outcome": [outcome.name], "family": [outcome.family]}),
        "terms": pa.table({"outcome": [outcome.name] * len(terms), "term": terms}),
        "rows": pa.table(rows),
        "random": pa.table(
            {
                "term": pa.array([term.name for term in random], pa.string()),
                "width": pa.array([term.columns.shape[1] for term in random], pa.int64()),
                "unit": pa.array([term.unit for term in random], pa.float64()),
            }
        ),
        "people": pa.table({"group": random_terms.groups(outcome.variables, people)}),
    }


def _with_transforms(spec: EffectsSpec, variables: contrasts.Variables) -> contrasts.Variables:
    """As in R, a scaling is that of the rows which the model has."""
    for field, text in (("formula", spec.formula), ("random", spec.random or "~ 1")):
        formula = formulas.parse(text)
        for name, transform in formula.transforms.items():
            if isinstance(variables[transform.variable], Factor):
                raise InputError(f"{name} needs numbers, and {quoted(transform.variable)} is a factor.", at=(field,))
        variables = transforms.with_transforms(formula, variables, transforms.scaling_of(formula, variables, (field,)))
    return variables


def _fixed(spec: EffectsSpec, outcome: Outcome, people: int, has_draws: bool) -> tuple[list[str], Floats]:
    formula, name, y = formulas.parse(spec.formula), outcome.name, outcome.values
    for key, factor in factors_among(outcome.variables).items():
        if len(factor.levels) < 2:
            raise InputError(f"For {name}, {quoted(key)} has under two levels: {listed(factor.levels)}.", at=_AT)
        if key in spec.reference and cells.folded(factor.levels[0]) != cells.folded(str(spec.reference[key])):
            raise InputError(f"{name} has no values at that level.", at=("reference", key))
    count = len(list(islice(contrasts.coefficients(formula, outcome.variables), formulas.MOST_COEFFICIENTS + 1)))
    if count > formulas.MOST_COEFFICIENTS or count * len(y) > _MOST_CELLS:
        limits = f"{formulas.MOST_COEFFICIENTS} coefficients, and {_MOST_CELLS:,} rows times coefficients"
        raise InputError(f"The model is past the limits of {limits}.", at=_AT)
    if len(y) < count + 2 or people < 2:
        counts = f"{len(y):,} rows of {people:,} participants, for {count} coefficients"
        raise InputError(f"{name} has {counts}. A test takes several people, and rows to spare.", at=("data",))
    terms, x = contrasts.design(formula, outcome.variables, len(y), spec.coding)
    both = np.column_stack([x, y])
    # R's diagonal is the length of what is left of each column once those before it are projected out.
    *aliased, y_is_explained = np.abs(np.diag(np.linalg.qr(both, mode="r"))) <= _ALIASED * np.linalg.norm(both, axis=0)
    if any(aliased):
        term = terms[aliased.index(True)]
        raise InputError(f"For {name}, the data cannot tell {term} from the terms before it.", at=_AT)
    if (y_is_explained or np.ptp(y) == 0) and not has_draws:
        raise InputError(f"{name} does not vary beyond what the formula says.", at=("outcomes",))
    return terms, x
