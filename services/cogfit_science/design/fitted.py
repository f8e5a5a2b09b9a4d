"""A finished job's fits, read back from its tables."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.design_matrix import term_name
from cogfit_science.design.settings import ModelSpec
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.specs.formulas import INTERCEPT


def fitted_values(spec: ModelSpec, by: Sequence[str], table: Callable[[str], pa.Table]) -> tuple[pa.Table, pa.Table]:
    """Returns each fit's keys, and its values as `Design.values_at` takes them, with NaN where it has no estimate."""
    estimates, names = table("estimates"), ["participant", *by]
    fits, values = _number_fits(estimates.select(names)), dict[str, Floats]()
    keys = estimates.select(names).take(np.flatnonzero(np.diff(fits, prepend=-1)))
    coefficients = table("coefficients") if any(setting.varies for setting in spec.parameters.values()) else None
    for name, setting in spec.parameters.items():
        if coefficients is None or not setting.terms.terms:
            values[name] = estimates["estimate"].filter(pc.equal(estimates["parameter"], name)).to_numpy()
            continue
        fits, is_parameter = _number_fits(coefficients.select(names)), pc.equal(coefficients["parameter"], name)
        for term in dict.fromkeys([INTERCEPT, *pc.unique(coefficients["term"].filter(is_parameter)).to_pylist()]):
            rows = pc.and_(is_parameter, pc.equal(coefficients["term"], term)).to_numpy()
            values[term_name(name, term)] = column = np.zeros(len(keys))  # a participant may lack a level
            column[fits[rows]] = coefficients["estimate"].to_numpy()[rows]
    return keys, pa.table(values)


def _number_fits(keys: pa.Table) -> Ints:
    """Numbers each row by its fit, whose rows are together."""
    codes = np.array([column.combine_chunks().dictionary_encode().indices.to_numpy() for column in keys.columns])
    fits: Ints = np.cumsum(np.diff(codes, prepend=-1).any(axis=0)) - 1
    return fits
