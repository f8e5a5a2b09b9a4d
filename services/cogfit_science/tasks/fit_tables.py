"""The `estimates` and `fits` tables, and the warnings that they call for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.arrays import Ints
from cogfit_science.errors import listed
from cogfit_science.methods import METHODS
from cogfit_science.methods.protocol import Fit, Method
from cogfit_science.models.parameters import Settings
from cogfit_science.models.protocol import Model
from cogfit_science.tasks.groups import columns, nullable
from cogfit_science.tasks.protocol import Tables

_NUMBERS = ("estimate", "se", "lower", "upper")
COLUMNS = {"parameter", *_NUMBERS, "status", "n_trials", "loglik", "aic", "bic", "fitted", "converged", "message"}
COLUMNS |= {name for method in METHODS.values() for name in method.scores}

_DOUBTS = {
    "unidentified": "Not determined by the data, and left without an estimate",
    "prior": "Set more by the prior than by the data",
    "at_bound": "Ended on a bound",
}


def estimates(model: Model, keys: pa.Table, fits: Sequence[Fit | str]) -> pa.Table:
    """A group that could not be fitted has the reason in place of its fit, and no rows."""
    fitted = {index: fit for index, fit in enumerate(fits) if isinstance(fit, Fit)}
    numbers = np.concatenate([np.empty((0, len(_NUMBERS))), *(fit.numbers for fit in fitted.values())])
    return pa.table(
        {
            **columns(keys.take(np.repeat(np.array(list(fitted), dtype=np.int64), len(model.names)))),
            "parameter": pa.array(model.names * len(fitted), pa.string()),
            **{name: nullable(column) for name, column in zip(_NUMBERS, numbers.T, strict=True)},
            "status": pa.array([status for fit in fitted.values() for status in fit.statuses], pa.string()),
        }
    )


def summary(method: Method, settings: Settings, keys: pa.Table, sizes: Ints, fits: Sequence[Fit | str]) -> pa.Table:
    free = sum(bool(setting.free) for setting in settings.values())
    loglik = np.array([fit.loglik if isinstance(fit, Fit) else np.nan for fit in fits])
    return pa.table(
        {
            **columns(keys),
            "n_trials": sizes,
            "loglik": nullable(loglik),
            "aic": nullable(2 * free - 2 * loglik),
            "bic": nullable(np.log(np.maximum(sizes, 1)) * free - 2 * loglik),
            **{
                name: nullable(np.array([fit.scores[name] if isinstance(fit, Fit) else np.nan for fit in fits]))
                for name in method.scores
            },
            "fitted": [isinstance(fit, Fit) for fit in fits],
            "converged": [isinstance(fit, Fit) and bool(fit.converged) for fit in fits],
            "message": pa.array([fit.message if isinstance(fit, Fit) else fit for fit in fits], pa.string()),
        }
    )


def warnings(tables: Tables) -> list[str]:
    fits, estimates, found = tables["fits"], tables["estimates"], []
    unfitted = pc.invert(fits["fitted"])
    for rows, what in (
        (unfitted, "could not be fitted"),
        (pc.and_not(pc.invert(fits["converged"]), unfitted), "did not converge"),
    ):
        if len(people := fits["participant"].filter(rows)):
            who = listed(pc.unique(people).to_pylist(), most=5)
            found.append(f"{len(people):,} of {len(fits):,} groups {what} ({who}); the table 'fits' says why.")

    fitted = pc.sum(fits["fitted"]).as_py()
    for status, doubt in _DOUBTS.items():
        by_count: dict[int, list[str]] = {}
        doubted = estimates["parameter"].filter(pc.equal(estimates["status"], status))
        for tally in pc.value_counts(doubted).to_pylist():
            by_count.setdefault(tally["counts"], []).append(tally["values"])
        if by_count:
            where = "; ".join(f"{', '.join(names)} in {count:,}" for count, names in by_count.items())
            found.append(f"{doubt}: {where} of {fitted:,} fits.")
    return found
