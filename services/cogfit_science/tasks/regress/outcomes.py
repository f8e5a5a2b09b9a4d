"""What is to be predicted: a table's columns, or a fit's parameters with the behaviour behind them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.people.ids import match
from cogfit_science.people.roster import Roster
from cogfit_science.people.table import People
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.tasks.fit import caveats
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting.predictions import observe
from cogfit_science.tasks.protocol import Inputs, Result
from cogfit_science.tasks.regress.spec import OutcomeTable
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import natural_order

BASELINES = ("mean_rt", "accuracy")
_LEAST_IN_A_CLASS = 3


class Measured(NamedTuple):
    """One outcome, for each of the features' people."""

    name: str
    values: Floats
    """A missing one is NaN. Words have their place in `words`."""
    words: list[str] | None
    table: People
    places: Ints
    """Each person has this row, among those of the table that are kept."""
    cautions: list[str]


def read(spec: OutcomeTable, inputs: Inputs, features: People, roster: Roster, same_table: bool) -> list[Measured]:
    """Join each outcome to the features' people, and leave out whoever lacks one."""
    outcomes: list[Measured] = []
    for k, name in enumerate(spec.names):
        table, cautions = People(inputs.datasets["outcome/data"], spec, "outcome"), []
        if spec.parameter:
            _keep_parameter(table, name)
            column = "estimate"
            cautions = caveats.on_anchor(inputs.jobs.get("outcome/data"), name)
        else:
            name = column = table.column(name, "column", *[k] * isinstance(spec.column, list))
        if name in (outcome.name for outcome in outcomes):
            raise InputError(f"The outcome {quoted(name)} is named twice.", at=("outcome",))
        places = roster.join(features, table, same_table)
        values, words = _values(table, column)
        outcomes.append(Measured(name, values[places], words, table, places, cautions))
        roster.drop(np.isnan(values[places]), f"{name if len(spec.names) > 1 else 'the outcome'} is missing")
    return outcomes


def _keep_parameter(table: People, name: str) -> None:
    sheet, at = table.sheet, ("outcome", "parameter")
    if not caveats.holds_estimates(sheet):
        raise InputError(
            "A parameter is read from a fit's estimates. For this table, give the outcome's column.", at=at
        )
    if name not in (known := sheet.labels("parameter").levels):
        raise InputError(f"The estimates have no parameter {quoted(name)}. {choices(name, known)}", at=at)
    sheet.exclude(~sheet.equals("parameter", name), "another parameter", asked=True)
    sheet.warnings += caveats.on_prior(sheet, name)


def _values(table: People, column: str) -> tuple[Floats, list[str] | None]:
    labels = table.labels(column)
    if not any(labels) or cells.mostly_numeric(list(filter(None, labels))):
        return table.numbers([column])[:, 0], None
    spelled = {cells.folded(text): text for text in reversed(table.sheet.labels(column).levels)}
    words = sorted(set(filter(None, labels)), key=natural_order)
    return np.array([words.index(label) if label else np.nan for label in labels]), [spelled[word] for word in words]


def classes_of(outcome: Measured, rows: Ints) -> list[str] | None:
    """Return the two classes that these people fall in, or None if the outcome is a quantity."""
    values, counts = np.unique(outcome.values[rows], return_counts=True)
    if len(values) > 2 and outcome.words:
        words = listed([outcome.words[int(value)] for value in values], 5)
        message = f"An outcome is numbers or two classes, but {quoted(outcome.name)} has {words}."
        raise InputError(f"{message} Pick two with outcome.where.", at=("outcome", "column"))
    if len(values) != 2:
        return None
    classes = [label_of(outcome, value) for value in values]
    if counts.min() < _LEAST_IN_A_CLASS:
        message = f"{quoted(outcome.name)} has two classes, and {quoted(classes[counts.argmin()])} has {counts.min()}"
        raise InputError(f"{message} of the {_LEAST_IN_A_CLASS} people that each needs.", at=("outcome",))
    return classes


def label_of(outcome: Measured, value: float) -> str:
    return outcome.words[int(value)] if outcome.words else f"{value:.15g}"


def behaviour(fit: Result, estimates: Sequence[Measured], rows: Ints) -> dict[str, Floats]:
    """Return these people's mean RT and accuracy, over the trials of the sessions and conditions that were picked."""
    table, trials, ids = estimates[0].table, fit.table("trials"), estimates[0].table.ids()
    for column in table.sheet.dataset.columns[1 : table.sheet.dataset.columns.index("parameter")]:
        # A parameter's row is blank in the factors that it does not depend on.
        levels = {level for each in estimates for level in each.table.sheet.labels(column).among(each.table.sheet.kept)}
        if column in trials.column_names and "" not in levels:
            trials = trials.filter(pc.is_in(trials[column].cast(pa.string()), pa.array(levels)))
    if not {"rt", "correct"} <= set(trials.column_names):
        return {}
    people = trials["participant"].combine_chunks().dictionary_encode()
    codes, model = people.indices.to_numpy(), FitSpec.model_validate(fit.spec).model.build()
    observed = from_table(trials.select([name for name in ("rt", "correct", "scored") if name in trials.column_names]))
    order, wanted = np.argsort(codes, kind="stable"), [ids[place] for place in estimates[0].places[rows]]
    runs = [*np.split(order, np.cumsum(np.bincount(codes))[:-1]), order[:0]]
    measures = [
        observe(model, {name: values[runs[place]] for name, values in observed.items()})
        for place in match(wanted, people.dictionary.to_pylist())
    ]
    return dict(zip(BASELINES, np.transpose(measures), strict=True))
