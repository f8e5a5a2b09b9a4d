"""The levels into which the table `checks` splits a job's trials."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.model import Model
from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.tasks.fit.checks import columns, table
from cogfit_science.tasks.fit.checks.columns import Coded
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, fit_tables
from cogfit_science.trials.selection import Selection
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import natural_order

_MOST_VALUES, _RANGES = 12, 6  # A column with more numbers than the first is cut into as many ranges as the second.


class Split(NamedTuple):
    by: list[str]
    labels: pa.Table
    """It has a row for each combination of the columns that some trial has, unless there are no columns."""
    levels: Ints
    """Each trial's row in that."""


def split_trials(spec: FitSpec, model: Model, dataset: Dataset, chosen: Selection) -> Split:
    """The spec is resolved, but for its checks."""
    factors = fit_tables.factors(spec.model.parameters)
    factors = [*spec.by, *(name for name in factors if name not in model.built_in)]
    by = list(dict.fromkeys([*factors, *model.checked_by])) if spec.checks.by is None else spec.checks.by
    counted = chosen.trials["scored"].to_numpy() if "scored" in chosen.roles else np.ones(len(chosen.trials), bool)
    levels, each = np.zeros(len(counted), dtype=np.int64), dict[str, tuple[list[str], Ints]]()
    for index, name in enumerate(by):
        if cells.folded(name) in map(cells.folded, by[:index]):
            raise InputError(f"{quoted(name)} is given twice.", at=("checks", "by", index))
        column = _column(name, spec, model, dataset, chosen, ("checks", "by", index))
        labels, codes = _levels(columns.coded(column, as_text=name in (*factors, "participant")), counted)
        each[f"~{name}" if name in table.COLUMNS else name] = labels, codes
        levels = np.unique(levels * (len(labels) + 1) + codes, return_inverse=True)[1]
    firsts = np.unique(levels, return_index=True)[1] if by else levels[:1]
    named = {name: pa.array([*labels, None], pa.string()).take(codes[firsts]) for name, (labels, codes) in each.items()}
    return Split(by, pa.table(named), levels)


def _column(
    name: str, spec: FitSpec, model: Model, dataset: Dataset, chosen: Selection, at: tuple[str | int, ...]
) -> pa.ChunkedArray:
    """Looks among what the model was given, then in the data, and then among what the model works out."""
    present = {cells.folded(column): column for column in dataset.columns}
    source = name if name in dataset.columns else present.get(cells.folded(name))
    if f"~{name}" in chosen.roles:
        return chosen.trials[f"~{name}"]
    if source in columns.outcome_columns(spec.columns) or (name in columns.OUTCOMES and not source):
        raise InputError(f"{quoted(name)} is what the model predicts, so it cannot split the checks.", at=at)
    if name in {*chosen.keys.column_names, *chosen.roles} - set(columns.OUTCOMES):
        return chosen.trials[name]
    if source:
        return dataset.cells[source].take(columns.source_rows(dataset, chosen.trials))
    fits = batching.each_fit(from_table(chosen.trials.select(chosen.roles)), chosen.sizes)
    worked_out = [model.covariates(trials) for trials in fits if len(trials["rt"])]
    if name not in worked_out[0]:
        advice = choices(name, [*dataset.columns, *worked_out[0]])
        raise InputError(f"The data have no column {quoted(name)}. {advice}", at=at)
    return pa.chunked_array([np.concatenate([covariates[name] for covariates in worked_out])])


def _levels(column: Coded, counted: Flags) -> tuple[list[str], Ints]:
    """Returns labels in their order, and each trial's index among them. That of a missing value is past their end."""
    values, codes = column
    if isinstance(values, list):
        order = sorted(range(len(values)), key=lambda code: natural_order(values[code]))
        return [values[code] for code in order], np.append(np.argsort(order), len(values)).astype(np.int64)[codes]
    given = np.sort(codes[counted & (codes >= 0)])
    starts = np.unique(given)
    if len(starts) <= _MOST_VALUES:
        labels = [f"{value:.15g}" for value in values[starts]]
    else:
        starts = np.unique(given[np.arange(_RANGES) * len(given) // _RANGES])
        labels = _ranges(values[starts], values[given[np.searchsorted(given, [*starts[1:], len(values)]) - 1]])
    return labels, np.where(codes < 0, len(labels), (np.searchsorted(starts, codes, side="right") - 1).clip(0))


def _ranges(lowest: Floats, highest: Floats) -> list[str]:
    """Writes each range with as few digits as keep them apart."""
    ends = np.column_stack([lowest, highest])
    for digits in range(3, 17):
        texts = [[f"{end:.0f}" if abs(end) >= 10**digits else f"{end:.{digits}g}" for end in pair] for pair in ends]
        if all(first[0] != second[0] for first, second in pairwise(texts)):
            break
    return [" to ".join(dict.fromkeys(pair)) for pair in texts]
