"""One outcome's design, checked and made into a unit; and its means by level."""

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
    """Without the levels that these rows lack."""
    found: dict[str, Factor | Floats] = {}
    for name, values in variables.items():
        if isinstance(values, Factor):
            present, codes = np.unique(values.codes[rows], return_inverse=True)
            found[name] = Factor([values.levels[code] for code in present], codes)
        else:
            found[name] = values[rows]
    return found


def unit(
    spec: EffectsSpec, name: str, family: Family, y: Floats, people: Ints, variables: contrasts.Variables
) -> Tables:
    formula, people, at = formulas.parse(spec.formula), np.unique(people, return_inverse=True)[1], ("formula",)
    for key, values in variables.items():
        if isinstance(values, Factor) and len(values.levels) < 2:
            raise InputError(
                f"For {name}, {quoted(key)} has under two levels: {listed(values.levels) or 'none'}.", at=at
            )
        if (
            isinstance(values, Factor)
            and key in spec.reference
            and cells.folded(values.levels[0]) != cells.folded(str(spec.reference[key]))
        ):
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
    explained = np.abs(np.diag(np.linalg.qr(both, mode="r"))) <= _ALIASED * np.linalg.norm(both, axis=0)
    if explained[:-1].any():
        raise InputError(
            f"For {name}, the data cannot tell {terms[explained.argmax()]} from the terms before it.", at=at
        )
    if explained[-1] or np.ptp(y) == 0:
        raise InputError(f"{name} does not vary beyond what the formula says.", at=("outcomes",))
    return {
        "terms": pa.table({"outcome": [name] * count, "term": terms, "family": [family] * count}),
        "rows": pa.table({"x": as_lists(x), "y": y, "person": people}),
    }


def means(name: str, values: Floats, people: pa.ChunkedArray, key: str, factor: Factor) -> pa.Table:
    """Each participant's, at each level of the formula's first factor."""
    names = people.combine_chunks().dictionary_encode()
    cell = names.indices.to_numpy().astype(np.int64) * len(factor.levels) + factor.codes
    order, (found, sizes) = np.lexsort((values, cell)), np.unique(cell, return_counts=True)
    ordered, starts = values[order], np.cumsum(sizes) - sizes
    return pa.table(
        {
            "outcome": [name] * len(found),
            "participant": names.dictionary.take(found // len(factor.levels)),
            "factor": [key] * len(found),
            "level": pa.array(factor.levels).take(found % len(factor.levels)),
            "n": sizes,
            "mean": np.add.reduceat(ordered, starts) / sizes,
            "median": (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2,
        }
    )
