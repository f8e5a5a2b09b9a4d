"""The `estimates` and `fits` tables, and the warnings that they call for."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.settings import Settings
from cogfit_science.inference.protocol import Fit, Method
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Ints
from cogfit_science.specs.errors import listed
from cogfit_science.tasks.fitting.attempts import Fitted
from cogfit_science.tasks.fitting.batching import columns, nullable
from cogfit_science.tasks.protocol import Tables
from cogfit_science.trials.tables import to_table

_NUMBERS = ("estimate", "se", "lower", "upper")
COLUMNS = {"parameter", *_NUMBERS, "status", "n_trials", "loglik", "aic", "bic", "fitted", "converged", "message"}
COLUMNS |= {"term", "n_parameters"} | {
    name for method in METHODS.values() for name in (*method.scores, *method.columns)
}

_DOUBTS = {
    "unidentified": "Not determined by the data, and left without an estimate",
    "prior": "Set more by the prior than by the data",
    "at_bound": "Ended on a bound",
}


def factors(settings: Settings) -> list[str]:
    return list(dict.fromkeys(name for setting in settings.values() for name in setting.levels))


def estimates(method: Method, settings: Settings, keys: pa.Table, fits: Sequence[Fitted | str]) -> Tables:
    """And the coefficients, if there is a formula. A group that could not be fitted has no rows."""
    fitted = {index: fit for index, fit in enumerate(fits) if isinstance(fit, Fitted)}
    quantities = [quantity for found in fitted.values() for quantity in found.design.quantities]
    counts = np.array([len(found.design.rows) for found in fitted.values()], dtype=np.int64)
    names = (*_NUMBERS, *method.columns)
    numbers, statuses = [np.empty((0, len(names)))], list[str]()
    for design, _, fit in fitted.values():
        numbers.append(np.where(design.rows[:, None] < 0, np.nan, fit.numbers[design.rows]))
        given = [fit.statuses[row] if row >= 0 else "unidentified" for row in design.rows.tolist()]
        for k, quantity in enumerate(design.quantities if fit.lent else ()):
            if quantity.name in fit.lent:
                numbers[-1][k], given[k] = fit.lent[quantity.name], "estimated"
        statuses += given
    table = pa.table(
        {
            **columns(keys.take(np.repeat(np.array(list(fitted), dtype=np.int64), counts))),
            **{name: pa.array([q.levels.get(name) for q in quantities], pa.string()) for name in factors(settings)},
            "parameter": pa.array([quantity.parameter for quantity in quantities], pa.string()),
            "term": pa.array([quantity.term for quantity in quantities], pa.string()),
            **{name: nullable(column) for name, column in zip(names, np.concatenate(numbers).T, strict=True)},
            "status": pa.array(statuses, pa.string()),
        }
    )
    if not any(setting.varies for setting in settings.values()):
        return {"estimates": table.drop_columns("term")}
    return {
        "estimates": table.filter(table["term"].is_null()).drop_columns("term"),
        "coefficients": table.filter(table["term"].is_valid()).drop_columns(factors(settings)),
    }


def own(keys: pa.Table, fits: Sequence[Fitted | str]) -> Tables:
    """Those that the model declares."""
    made = {
        index: found.design.model.tables(
            found.trials, found.design.slots_at(found.fit.values), found.design.cells(found.trials)
        )
        for index, found in enumerate(fits)
        if isinstance(found, Fitted) and found.design.model.tables
    }
    tables = {}
    for name, first in next(iter(made.values()), {}).items():
        parts = [each[name] for each in made.values()]
        labels = keys.take(np.repeat(list(made), [len(next(iter(part.values()))) for part in parts]))
        tables[name] = to_table({key: np.concatenate([part[key] for part in parts]) for key in first}, columns(labels))
    return tables


def summary(method: Method, keys: pa.Table, sizes: Ints, attempts: Sequence[Fitted | str]) -> pa.Table:
    fits = [found.fit if isinstance(found, Fitted) else found for found in attempts]
    free = np.array([found.design.free.sum() if isinstance(found, Fitted) else 0 for found in attempts])
    loglik = np.array([fit.loglik if isinstance(fit, Fit) else np.nan for fit in fits])
    return pa.table(
        {
            **columns(keys),
            "n_trials": sizes,
            "n_parameters": pa.array(free, mask=np.array([isinstance(fit, str) for fit in fits])),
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
        # A parameter counts once for a fit, in however many cells.
        labels = [*fits.column_names[: fits.column_names.index("n_trials")], "parameter"]
        doubted = estimates.filter(pc.equal(estimates["status"], status)).group_by(labels, use_threads=False)
        for tally in pc.value_counts(doubted.aggregate([])["parameter"]).to_pylist():
            by_count.setdefault(tally["counts"], []).append(tally["values"])
        if by_count:
            where = "; ".join(f"{', '.join(names)} in {count:,}" for count, names in by_count.items())
            found.append(f"{doubt}: {where} of {fitted:,} fits.")
    return found
