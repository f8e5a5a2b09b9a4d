"""Checks that fits are of the same trials, and gives those trials an order and limits that all the fits share."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.numerics.arrays import Ints, scored
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.trials import limits
from cogfit_science.trials.tables import from_table, to_table

RESCORED = (
    "The fits had inferred different limits for their RTs, so all were scored again under the finest of those. "
    "Their log-likelihoods here differ from those in their own tables."
)

_IDENTIFYING = ("participant", "rt", "correct", "deadline", "scored", "onset", "item", *limits.COLUMNS)
"""Those of these columns that a fit's trials have must be the same in every fit."""


def in_shared_order(fit: FitSpec, trials: pa.Table) -> tuple[pa.Table, Ints]:
    """Returns the sorted identifying columns, and the place that each of the fit's trials has among them."""
    roles = {role.name for role in fit.model.build().trials.roles}
    # A factor may have a name, such as `item`, that is a role only in other models.
    factors = {*fit.by, *resolution.formula_variables(fit.model).keys() - roles}
    identifying = trials.select([name for name in _IDENTIFYING if name in trials.column_names and name not in factors])
    order = pc.sort_indices(identifying, [(name, "ascending") for name in identifying.column_names]).to_numpy()
    return identifying.take(order), np.argsort(order)


def under_common_limits(fits: Sequence[FitSpec], tables: Sequence[pa.Table]) -> list[pa.Table] | None:
    """Returns the fits' tables of trials with the same cuts, or None if they can be compared as they are.

    A fit has a cut for each cell of its own formulas, so likelihoods can be conditional on different trials. The common
    cuts are those of the cells that all the fits make together. Timeouts that were only inferred are left out.
    """
    if not any("sets_cut" in table.column_names for table in tables):
        return None
    identifying = [in_shared_order(fit, table)[0] for fit, table in zip(fits, tables, strict=True)]
    if all(other.equals(identifying[0]) for other in identifying[1:]):
        return None
    tables = [_as_stated(fit, table) for fit, table in zip(fits, tables, strict=True)]
    bare = [table.drop_columns([name for name in limits.COLUMNS if name in table.column_names]) for table in tables]
    ordered, places = zip(*map(in_shared_order, fits, bare, strict=True), strict=True)
    for index, other in enumerate(ordered):
        require_same(ordered[0], other, at=("jobs", index))

    shared, strata, earliest = from_table(ordered[0]), [ordered[0]["participant"].to_numpy()], np.zeros(len(ordered[0]))
    allowances = []
    for table, place in zip(tables, places, strict=True):
        if "most_trimmed" in table.column_names:
            allowances.append(table["most_trimmed"].to_numpy()[np.argsort(place)])
        if "rt_max" in table.column_names:
            windows = from_table(table.select(["rt_min", "rt_max"]).take(np.argsort(place)))
            strata, earliest = [*strata, windows["rt_max"]], np.maximum(earliest, windows["rt_min"])
    timed = scored(shared) & ~np.isnan(shared["rt"])
    common = limits.with_cuts(shared, timed, limits.numbered(strata, len(timed)), earliest)
    common["most_trimmed"] = np.max(allowances, axis=0)
    columns = to_table({name: common[name] for name in limits.COLUMNS}, {})
    return [
        pa.Table.from_arrays([*table.columns, *columns.take(place).columns], [*table.column_names, *limits.COLUMNS])
        for table, place in zip(bare, places, strict=True)
    ]


def _as_stated(fit: FitSpec, trials: pa.Table) -> pa.Table:
    """Takes out an inferred deadline with its timeouts. It becomes the end of the window, so its strata stay apart."""
    if "deadline" not in trials.column_names or fit.deadline or fit.columns.get("deadline"):
        return trials
    trials = trials.filter(trials["rt"].is_valid())
    latest = pc.min_element_wise(trials["rt_max"], trials["deadline"])
    return trials.set_column(trials.column_names.index("rt_max"), "rt_max", latest).drop_columns("deadline")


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
