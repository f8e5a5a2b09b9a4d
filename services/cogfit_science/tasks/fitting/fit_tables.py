"""The `estimates` and `fits` tables, and the warnings that they call for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.settings import Settings
from cogfit_science.inference.method import Method
from cogfit_science.inference.protocol import Complexity, Status
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.specs.errors import listed
from cogfit_science.tasks.fitting import covariance
from cogfit_science.tasks.fitting.attempts import Fitted
from cogfit_science.tasks.protocol import Tables
from cogfit_science.tasks.tabular import columns, nullable
from cogfit_science.trials.tables import to_table

_NUMBERS = ("estimate", "se", "lower", "upper")
COLUMNS = {"parameter", *_NUMBERS, "status", "n_trials", "loglik", "aic", "bic", "fitted", "converged", "message"}
COLUMNS |= {"term", "n_parameters"} | {
    name for method in METHODS.values() for name in (*method.scores, *method.columns)
}

_DOUBTS = {
    "unidentified": "Not determined by the data, and left without an estimate",
    "prior": "Set more by the prior than by the data",
    "trade_off": "Trading off with each other, so that neither is set",
    "at_bound": "Ended on a bound",
}


def factors(settings: Settings) -> list[str]:
    return list(dict.fromkeys(name for setting in settings.values() for name in setting.levels))


def _rows(fitted: Fitted) -> tuple[Floats, list[Status]]:
    """Returns the numbers and the status of each of the design's quantities, even those that its cells leave open."""
    design, _, fit = covariance.with_trade_offs(fitted)
    numbers = np.where(design.rows[:, None] < 0, np.nan, fit.numbers[design.rows])
    statuses: list[Status] = [fit.statuses[row] if row >= 0 else "unidentified" for row in design.rows.tolist()]
    for k, quantity in enumerate(design.quantities if fit.borrowed else ()):
        if quantity.name in fit.borrowed:
            (numbers[k],), statuses[k] = fit.borrowed[quantity.name].rows, "estimated"
    return numbers, statuses


def estimates(method: Method[Any], settings: Settings, keys: pa.Table, attempts: Sequence[Fitted | str]) -> Tables:
    """Makes `estimates` and, if there is a formula, `coefficients`. An attempt that failed has no rows."""
    made = {index: attempt for index, attempt in enumerate(attempts) if isinstance(attempt, Fitted)}
    quantities = [quantity for fitted in made.values() for quantity in fitted.design.quantities]
    counts = np.array([len(fitted.design.rows) for fitted in made.values()], dtype=np.int64)
    names = (*_NUMBERS, *method.columns)
    numbers, statuses = [np.empty((0, len(names)))], list[Status]()
    for fit_numbers, fit_statuses in map(_rows, made.values()):
        numbers.append(fit_numbers)
        statuses += fit_statuses
    table = pa.table(
        {
            **columns(keys.take(np.repeat(np.array(list(made), dtype=np.int64), counts))),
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


def model_tables(keys: pa.Table, attempts: Sequence[Fitted | str]) -> Tables:
    """Makes the tables that the model declares."""
    made = {}
    for index, attempt in enumerate(attempts):
        if isinstance(attempt, Fitted) and attempt.design.model.tables:
            design, trials, fit = attempt
            slots, cells = design.slots_at(fit.values), design.cells(trials)
            made[index] = attempt.design.model.tables(trials, slots, cells)
            if design.model.forecasts:
                made[index] |= design.model.forecasts(trials, slots, covariance.slot_axes(attempt), cells)
    tables = {}
    for name, first in next(iter(made.values()), {}).items():
        parts = [each[name] for each in made.values()]
        labels = keys.take(np.repeat(list(made), [len(next(iter(part.values()))) for part in parts]))
        tables[name] = to_table({key: np.concatenate([part[key] for part in parts]) for key in first}, columns(labels))
    return tables


def summary(method: Method[Any], keys: pa.Table, sizes: Ints, attempts: Sequence[Fitted | str]) -> pa.Table:
    """Makes the table `fits`. With k free parameters and n trials, AIC = 2 k - 2 ln L and BIC = k ln n - 2 ln L.

    For the part of k that a study shares, n is the study's trials.
    """
    fits = [attempt.fit if isinstance(attempt, Fitted) else None for attempt in attempts]
    individual, shared, study_trials = np.array(list(map(_complexity, attempts)), dtype=float).T
    free, bic_penalty = individual + shared, individual * np.log(np.maximum(sizes, 1)) + shared * np.log(study_trials)
    messages = [attempt.fit.message if isinstance(attempt, Fitted) else attempt for attempt in attempts]
    loglik = np.array([fit.loglik if fit else np.nan for fit in fits])
    return pa.table(
        {
            **columns(keys),
            "n_trials": sizes,
            "n_parameters": nullable(free),
            "loglik": nullable(loglik),
            "aic": nullable(2 * free - 2 * loglik),
            "bic": nullable(bic_penalty - 2 * loglik),
            **{
                name: nullable(np.array([fit.scores[name] if fit else np.nan for fit in fits]))
                for name in method.scores
            },
            "fitted": [fit is not None for fit in fits],
            "converged": [bool(fit and fit.converged) for fit in fits],
            "message": pa.array(messages, pa.string()),
        }
    )


def _complexity(attempt: Fitted | str) -> Complexity:
    if isinstance(attempt, str):
        return Complexity(np.nan, 0, 1)
    return attempt.fit.complexity or Complexity(attempt.design.free.sum(), 0, 1)


def warnings(tables: Tables) -> list[str]:
    fits, estimates, messages = tables["fits"], tables["estimates"], []
    unfitted = pc.invert(fits["fitted"])
    for rows, what in (
        (unfitted, "could not be made"),
        (pc.and_not(pc.invert(fits["converged"]), unfitted), "did not converge"),
    ):
        if len(people := fits["participant"].filter(rows)):
            who = listed(pc.unique(people).to_pylist(), most=5)
            messages.append(f"{len(people):,} of {len(fits):,} fits {what} ({who}); the table 'fits' says why.")

    fitted = pc.sum(fits["fitted"]).as_py()
    statuses = pc.unique(estimates["status"]).to_pylist()
    for status, doubt in (pair for pair in _DOUBTS.items() if pair[0] in statuses):
        by_count: dict[int, list[str]] = {}
        # A parameter counts once for a fit, in however many cells.
        labels = [*fits.column_names[: fits.column_names.index("n_trials")], "parameter"]
        doubted = estimates.filter(pc.equal(estimates["status"], status)).group_by(labels, use_threads=False)
        for tally in pc.value_counts(doubted.aggregate([])["parameter"]).to_pylist():
            by_count.setdefault(tally["counts"], []).append(tally["values"])
        where = "; ".join(f"{', '.join(names)} in {count:,}" for count, names in by_count.items())
        messages.append(f"{doubt}: {where} of {fitted:,} fits.")
    return messages
