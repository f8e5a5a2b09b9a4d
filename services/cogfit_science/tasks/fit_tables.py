"""The `estimates` and `fits` tables, and the warnings that they call for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.arrays import Floats, Ints
from cogfit_science.errors import listed
from cogfit_science.methods.protocol import Fit
from cogfit_science.models.parameters import Settings
from cogfit_science.models.protocol import Model
from cogfit_science.tasks.protocol import Tables

_NUMBERS = ("estimate", "se", "lower", "upper")
COLUMNS = {"parameter", *_NUMBERS, "status", "n_trials", "loglik", "aic", "bic", "converged", "message"}

_DOUBTS = {
    "unidentified": "Not determined by the data, and left without an estimate",
    "prior": "Set more by the prior than by the data",
    "at_bound": "Ended on a bound",
}


def tabulate(model: Model, settings: Settings, keys: pa.Table, sizes: Ints, fits: Sequence[Fit | str]) -> Tables:
    """A group that could not be fitted has the reason in place of its fit."""
    names = [p.name for p in model.parameters] + [d.name for d in model.derived]
    fitted = {index: fit for index, fit in enumerate(fits) if isinstance(fit, Fit)}
    numbers = np.concatenate([np.empty((0, len(_NUMBERS))), *(fit.numbers for fit in fitted.values())])
    labels = keys.take(np.repeat(np.array(list(fitted), dtype=np.int64), len(names)))
    estimates = {
        **dict(zip(keys.column_names, labels.columns, strict=True)),
        "parameter": pa.array(names * len(fitted), pa.string()),
        **{name: _nullable(column) for name, column in zip(_NUMBERS, numbers.T, strict=True)},
        "status": pa.array([status for fit in fitted.values() for status in fit.statuses], pa.string()),
    }
    free = sum(bool(setting.free) for setting in settings.values())
    loglik = np.array([fit.loglik if isinstance(fit, Fit) else np.nan for fit in fits])
    summary = {
        **dict(zip(keys.column_names, keys.columns, strict=True)),
        "n_trials": sizes,
        "loglik": _nullable(loglik),
        "aic": _nullable(2 * free - 2 * loglik),
        "bic": _nullable(np.log(np.maximum(sizes, 1)) * free - 2 * loglik),
        "converged": [isinstance(fit, Fit) and bool(fit.converged) for fit in fits],
        "message": pa.array([fit.message if isinstance(fit, Fit) else fit for fit in fits], pa.string()),
    }
    return {"estimates": pa.table(estimates), "fits": pa.table(summary)}


def _nullable(values: Floats) -> pa.Array:
    return pa.array(values, pa.float64(), mask=~np.isfinite(values))


def warnings(tables: Tables) -> list[str]:
    fits, estimates, found = tables["fits"], tables["estimates"], []
    unfitted = pc.is_null(fits["loglik"])
    for rows, what in (
        (unfitted, "could not be fitted"),
        (pc.and_not(pc.invert(fits["converged"]), unfitted), "did not converge"),
    ):
        if len(people := fits["participant"].filter(rows)):
            who = listed(pc.unique(people).to_pylist(), most=5)
            found.append(f"{len(people):,} of {len(fits):,} groups {what} ({who}); the table 'fits' says why.")

    fitted = len(fits) - fits["loglik"].null_count
    for status, doubt in _DOUBTS.items():
        by_count: dict[int, list[str]] = {}
        doubted = estimates["parameter"].filter(pc.equal(estimates["status"], status))
        for tally in pc.value_counts(doubted).to_pylist():
            by_count.setdefault(tally["counts"], []).append(tally["values"])
        if by_count:
            where = "; ".join(f"{', '.join(names)} in {count:,}" for count, names in by_count.items())
            found.append(f"{doubt}: {where} of {fitted:,} fits.")
    return found
