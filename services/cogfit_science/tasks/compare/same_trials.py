"""Checks that fits are of the same trials, and gives those trials an order that all the fits share."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.numerics.arrays import Ints
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.fit.spec import FitSpec

_IDENTIFYING = ("participant", "rt", "correct", "deadline", "rt_min", "rt_max", "scored", "onset", "item")
"""Those of these columns that a fit's trials have must be the same in every fit."""


def in_shared_order(fit: FitSpec, trials: pa.Table) -> tuple[pa.Table, Ints]:
    """Returns the sorted identifying columns, and the place that each of the fit's trials has among them."""
    roles = {role.name for role in fit.model.build().trials.roles}
    # A factor may have a name, such as `item`, that is a role only in other models.
    factors = {*fit.by, *resolution.formula_variables(fit.model).keys() - roles}
    identifying = trials.select([name for name in _IDENTIFYING if name in trials.column_names and name not in factors])
    order = pc.sort_indices(identifying, [(name, "ascending") for name in identifying.column_names]).to_numpy()
    return identifying.take(order), np.argsort(order)


def require_same(first: pa.Table, other: pa.Table, at: Sequence[str | int]) -> None:
    if first.column_names != other.column_names:
        difference = f"only one of them has {listed(sorted({*first.column_names} ^ {*other.column_names}))}"
    elif len(first) != len(other):
        difference = f"that has {len(first):,}, and this {len(other):,}"
    elif not first.equals(other):
        difference = f"they differ in {listed(name for name in first.column_names if first[name] != other[name])}"
    else:
        return
    raise InputError(f"This fit is not of the same trials as the first: {difference}.", at=at)
