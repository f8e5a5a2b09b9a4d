"""What the checks add to each step of a `fit` job.

The plan marks each trial with its level of the split, and sets aside the columns that the model leaves out. A unit
tests each of its fits, and lists their trials. Those lists become the tables `checks` and `omitted` at the end.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.observable import Observable
from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Ints, Trials
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fit.checks import columns, goodness, omitted, remedy, smooth_test, table
from cogfit_science.tasks.fit.checks.residuals import residuals
from cogfit_science.tasks.fit.checks.restatements import is_named_as_outcome
from cogfit_science.tasks.fit.checks.spec import Checks
from cogfit_science.tasks.fit.checks.split import split_trials
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting.attempts import Fitted
from cogfit_science.tasks.protocol import Tables
from cogfit_science.trials.roles import column_of
from cogfit_science.trials.selection import Selection

TABLES = ("goodness", "checks", "omitted")
RESERVED = {*goodness.COLUMNS, goodness.ADJUSTED}

# No user's column begins with a space.
_LEVEL, _PLACE = " level", " place"
_LABELS, _CELLS, _SAMPLE = "labels of checks", "omitted cells", "sample of fits"
_TRIALS, _NODES, _RESIDUALS = "checked trials", "checked nodes", "residuals"

# So many trials settle whether a column explains 1% of anything, and more would only take time.
_MOST_SCREENED, _LEAST_SCREENED, _MOST_CELLS = 20_000, 3_000, 500_000
_A_FIT = 200
_NOT_PREDICTORS = ("participant", "item", "responded_at", "deadline", "study", *columns.OUTCOMES)


class Planned(NamedTuple):
    resolved: Checks
    trials: pa.Table
    """The model's columns of the trials, and the checks' own."""
    carried: Tables


def plan(spec: FitSpec, dataset: Dataset, chosen: Selection) -> Planned:
    """The spec is resolved, but for its checks."""
    if spec.checks.skip:
        return Planned(Checks(skip=True), chosen.trials.select(chosen.roles), Tables())
    model = spec.model.build()
    split = split_trials(spec, model, dataset, chosen)
    trials, carried = chosen.trials.select(chosen.roles), Tables()
    if split.by:
        trials, carried[_LABELS] = trials.append_column(_LEVEL, pa.array(split.levels)), split.labels
    used = [*spec.by, *resolution.formula_variables(spec.model)]
    used += filter(None, (column_of(spec.columns.get(role)) for role in _NOT_PREDICTORS))
    taken = set(map(cells.folded, used))
    if left_out := [c for c in dataset.columns if not (cells.folded(c) in taken or is_named_as_outcome(c) or "`" in c)]:
        fits, places = np.arange(len(chosen.sizes)).repeat(chosen.sizes), np.full(len(trials), -1)
        screened = _screened(fits, int(np.clip(_MOST_CELLS // len(left_out), _LEAST_SCREENED, _MOST_SCREENED)))
        places[screened], rows = np.arange(len(screened)), columns.source_rows(dataset, chosen.trials.take(screened))
        carried[_CELLS] = dataset.cells.select(left_out).take(rows)
        carried[_SAMPLE] = remedy.sample(trials, fits, places, model.trials.history)
        trials = trials.append_column(_PLACE, pa.array(places))
    return Planned(Checks(by=split.by), trials, carried)


def _screened(fits: Ints, most: int) -> Ints:
    """Picks about that many trials from the whole job, with enough of each fit that is picked to compare them."""
    share_of_fits = min(most / min(len(fits), _A_FIT * (fits[-1] + 1)), 1)
    picked = np.flatnonzero(fits * share_of_fits % 1 < share_of_fits)
    return np.sort(np.random.default_rng(0).choice(picked, most, replace=False)) if len(picked) > most else picked


def carried_on(carried: Tables) -> Tables:
    """Returns what the checks need of the tables that one round has carried to the next."""
    return {name: carried[name] for name in (_LABELS, _CELLS, _SAMPLE) if name in carried}


def tabulate(
    keys: pa.Table, attempts: Sequence[Fitted | str], *, by_likelihood: bool = True, skip: bool = False
) -> Tables:
    """Nothing is tested unless the fits were made `by_likelihood`, since the tests need estimates near its peak."""
    scores, lists = np.full((len(keys), len(goodness.COLUMNS)), np.nan), defaultdict[str, list[Trials]](list)
    for k, attempt in enumerate(attempts):
        if skip or isinstance(attempt, str):
            continue
        design, trials, fit = attempt
        levels = trials.get(_LEVEL, np.zeros(len(trials["rt"]), dtype=np.int64))
        predicted, p = Observable(design, fit.values, trials, levels=levels), math.nan
        if not (len(predicted.rows) and np.isfinite(predicted.nodes.counts).all()):
            continue
        if by_likelihood:
            left = residuals(predicted)
            p = smooth_test.p_value(predicted, left)
            if _PLACE in trials and trials[_PLACE].max() >= 0:
                lists[_RESIDUALS].append(omitted.of_trials(predicted, left, trials[_PLACE]))
        scores[k] = goodness.score(predicted, p)
        lists[_TRIALS].append(table.of_trials(predicted, levels))
        lists[_NODES].append(table.of_nodes(predicted, levels))
    tables = {name: _stacked(parts) for name, parts in lists.items()}
    if _NODES in tables:
        tables[_NODES] = table.added_up(tables[_NODES])
    return {"goodness": tabular.tabulate(keys, goodness.COLUMNS, scores)} | tables


def _stacked(parts: list[Trials]) -> pa.Table:
    return pa.table({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def finish(spec: FitSpec, tables: Tables, carried: Tables) -> tuple[Tables, list[str]]:
    """Returns a job's tables with the checks in the place of the units' lists, and the checks' warnings."""
    made = {name: made for name, made in tables.items() if name not in (_TRIALS, _NODES, _RESIDUALS)}
    made["goodness"] = goodness.with_adjusted_p(tables["goodness"])
    made["checks"] = table.checks(carried.get(_LABELS, pa.table({})), tables.get(_TRIALS), tables.get(_NODES))
    made["omitted"] = omitted.SCHEMA.empty_table()
    if len(tables.get(_RESIDUALS, ())):
        made["omitted"] = omitted.omitted(spec.model, carried[_CELLS], tables[_RESIDUALS], carried[_SAMPLE])
    warnings = goodness.warnings(made["goodness"]) + table.warnings(made["checks"]) + omitted.warnings(made["omitted"])
    return made, warnings
