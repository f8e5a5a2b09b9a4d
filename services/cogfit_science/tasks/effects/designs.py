"""One outcome's design matrix, checked and made into a unit."""

from itertools import islice

import numpy as np
import pyarrow as pa

from cogfit_science.brain.edges import as_lists
from cogfit_science.design import contrasts
from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.effects.spec import EffectsSpec, Family
from cogfit_science.tasks.protocol import Tables
from cogfit_science.trials.factors import Factor

_MOST_CELLS = 50_000_000
_ALIASED = 1e-9


def within(variables: contrasts.Variables, rows: Ints) -> dict[str, Factor | Floats]:
    """Returns the variables at these rows, without the levels that the rows lack."""
    restricted: dict[str, Factor | Floats] = {}
    for name, values in variables.items():
        if isinstance(values, Factor):
            present, codes = np.unique(values.codes[rows], return_inverse=True)
            restricted[name] = Factor([values.levels[code] for code in present], codes)
        else:
            restricted[name] = values[rows]
    return restricted


def factors_among(variables: contrasts.Variables) -> dict[str, Factor]:
    return {name: values for name, values in variables.items() if isinstance(values, Factor)}


def unit(
    spec: EffectsSpec, name: str, family: Family, y: Floats, people: Ints, variables: contrasts.Variables
) -> Tables:
    formula, people, at = formulas.parse(spec.formula), np.unique(people, return_inverse=True)[1], ("formula",)
    for key, factor in factors_among(variables).items():
        if len(factor.levels) < 2:
            levels = listed(factor.levels) or "none"
            raise InputError(f"For {name}, {quoted(key)} has under two levels: {levels}.", at=at)
        if key in spec.reference and cells.folded(factor.levels[0]) != cells.folded(str(spec.reference[key])):
            raise InputError(f"{name} has no values at that level.", at=("reference", key))
    count = len(list(islice(contrasts.coefficients(formula, variables), formulas.MOST_COEFFICIENTS + 1)))
    if count > formulas.MOST_COEFFICIENTS or count * len(y) > _MOST_CELLS:
        limits = f"{formulas.MOST_COEFFICIENTS} coefficients, and {_MOST_CELLS:,} rows times coefficients"
        raise InputError(f"The model is past the limits of {limits}.", at=at)
    if len(y) < count + 2 or not 1 < len(set(people)) < len(y):
        counts = f"{len(y):,} rows of {len(set(people)):,} participants, for {count} coefficients"
        raise InputError(f"{name} has {counts}. A mixed model takes several people with several rows.", at=("data",))
    terms, x = contrasts.design(formula, variables, len(y))
    both = np.column_stack([x, y])
    # R's diagonal is the length of what is left of each column once those before it are projected out.
    *aliased, y_is_explained = np.abs(np.diag(np.linalg.qr(both, mode="r"))) <= _ALIASED * np.linalg.norm(both, axis=0)
    if any(aliased):
        term = terms[aliased.index(True)]
        raise InputError(f"For {name}, the data cannot tell {term} from the terms before it.", at=at)
    if y_is_explained or np.ptp(y) == 0:
        raise InputError(f"{name} does not vary beyond what the formula says.", at=("outcomes",))
    return {
        "terms": pa.table({"outcome": [name] * count, "term": terms, "family": [family] * count}),
        "rows": pa.table({"x": as_lists(x), "y": y, "person": people}),
    }
