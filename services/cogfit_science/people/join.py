"""Gives each row of a dataset its participant's values from a table of people, such as their group and age."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Ints
from cogfit_science.people import ids
from cogfit_science.people.table import People, PeopleSpec
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.specs.fields import Data
from cogfit_science.trials.exports.registry import recognise
from cogfit_science.trials.filters import apply_where, exclude_furniture
from cogfit_science.trials.participants import find_participant
from cogfit_science.trials.roles import PARTICIPANT, check_given, existing, not_found
from cogfit_science.trials.sheet import Labels, Sheet
from cogfit_science.trials.spec import Bounds, TrialsSpec

FIELD = "people"
SOURCE = f"{FIELD}/data"
"""This is the table's key in a spec's `sources` and a job's inputs."""


class PeopleTable(PeopleSpec):
    data: Data
    """A table with a row for each participant, whose columns can then stand in formulas and filters."""


class Joined(NamedTuple):
    dataset: Dataset
    resolved: PeopleTable | None
    warnings: list[str]


def people_beside(dataset: Dataset) -> pa.Table | None:
    """Returns the table of people that was in the folder of these trials."""
    return pa.table(dataset.annex.people) if dataset.annex.people else None


def join_people(
    datasets: Mapping[str, Dataset],
    spec: PeopleTable | None,
    reading: TrialsSpec,
    kinds: Mapping[str, str | None],
    beside: pa.Table | None,
) -> Joined:
    """Adds to a job's `data` the people's columns that `reading` filters or splits by, or that `kinds` names.

    `kinds` says of each whether it is a "factor" or "numeric", if the spec does. No other column is added, so that
    none is mistaken for one of the trials' roles. Without a `spec`, the people are those that came `beside` the
    trials, and they give only the columns that the data lack.
    """
    dataset = datasets["data"]
    filters = {
        name: "numeric" if isinstance(values, Bounds) else "factor" for name, values in reading.select.where.items()
    }
    wanted: dict[str, str | None] = {**filters, **dict.fromkeys(reading.by, "factor"), **kinds}
    in_data = set(map(cells.folded, dataset.columns))
    if spec:
        table = datasets[SOURCE]
    elif beside and (lacking := set(map(cells.folded, wanted)) - in_data) & set(map(cells.folded, beside.column_names)):
        table, wanted = (
            Dataset.of(beside),
            {name: kind for name, kind in wanted.items() if cells.folded(name) in lacking},
        )
    else:
        return Joined(dataset, None, [])
    sheet, in_table = Sheet(dataset), set(map(cells.folded, table.columns))
    participants = _participants(sheet, reading)
    try:
        people = People(table, spec or PeopleSpec(), FIELD)
        places = _places(participants, sheet, people)
        texts = {
            column: _texts(people, column, kind, dataset.read.decimal or ".")
            for name, kind in wanted.items()
            if cells.folded(name) in in_table and (column := people.column(name)) != people.id
        }
    except InputError as error:
        raise error if error.pointer else error.within(FIELD).under(FIELD, "data") from None
    if not texts:
        unknown = [name for name in wanted if cells.folded(name) not in in_data]
        advice = choices(unknown[0], table.columns) if unknown else f"It has {listed(table.columns)}."
        people.sheet.warnings.append(f"The job uses no column of the table of people. {advice}")
    for column, by_person in texts.items():
        # The last text is for the rows that are of no participant, or are filtered out.
        by_row = Labels([*by_person, ""], np.where(places < 0, len(by_person), places)[participants.codes])
        filled = pa.array(by_row.levels, pa.string()).take(by_row.codes)
        name = column
        if cells.folded(column) in in_data:
            # A fit's estimates have a group only in the rows of those parameters that depend on it.
            name = existing(sheet, column, FIELD)
            _require_agreement(sheet, name, by_row, participants)
            filled = pc.if_else(sheet.equals(name, ""), filled, dataset.cells[name])
        dataset = dataset.with_column(name, filled)
    warnings = [f"In the table of people: {warning}" for warning in people.sheet.warnings]
    return Joined(dataset, spec and spec.model_copy(update={"id": people.id}), warnings)


def _participants(sheet: Sheet, reading: TrialsSpec) -> Labels:
    """Returns each row's participant, and leaves kept only the rows that need a row in the table of people."""
    named = {role: column for role, column in reading.columns.items() if role == PARTICIPANT.name}
    column = find_participant(sheet, recognise(sheet), reading.columns | check_given(sheet, (PARTICIPANT,), named))
    if column is None:
        raise not_found(sheet, PARTICIPANT, ", since the table of people is joined by it")
    exclude_furniture(sheet, {PARTICIPANT.name: column})
    present = set(map(cells.folded, sheet.dataset.columns))
    filters = {name: values for name, values in reading.select.where.items() if cells.folded(name) in present}
    apply_where(sheet, filters, "select", "where")
    sheet.exclude(sheet.equals(column, ""), f"{column} is blank")
    return sheet.labels(column)


def _places(participants: Labels, sheet: Sheet, people: People) -> Ints:
    """Returns the place among the people of each of the participants' labels, or -1 for one that no kept row has."""
    if people.id is None:
        columns = listed(people.sheet.dataset.columns, 10)
        raise InputError(f"Rows are joined by id. Name the column of ids, among {columns}.", at=(FIELD, "id"))
    needed, theirs = np.unique(participants.codes[sheet.kept]), people.ids()
    ours = [participants.levels[code] for code in needed]
    matched = ids.match(ours, theirs)
    if len(ours) and (matched < 0).all():
        sides = f"the data have {listed(ours, 3)}, and the table of people has {listed(theirs, 3) or 'none'}"
        raise InputError(f"No ids match: {sides}.", at=(FIELD, "id"))
    if lacking := [ours[k] for k in np.flatnonzero(matched < 0)]:
        advice = "Add the rows, in which a blank cell leaves that person out, or filter them out with select.where."
        raise InputError(f"The table of people has no row for {listed(lacking, 10)}. {advice}", at=(FIELD, "data"))
    places = np.full(len(participants.levels), -1)
    places[needed] = matched
    return places


def _texts(people: People, column: str, kind: str | None, decimal: str) -> list[str]:
    """Returns each person's cell, with any number written as the data write theirs."""
    labels = people.sheet.labels(column)
    texts = [labels.levels[code] for code in labels.codes[people.sheet.kept]]
    words = set(map(cells.folded, texts)) - cells.MISSING
    if not (all(map(cells.looks_numeric, words)) if kind == "factor" else kind or cells.mostly_numeric(words)):
        return texts
    return [
        "" if np.isnan(number) else text if text.isdecimal() else f"{number:.15g}".replace(".", decimal)
        for text, number in zip(texts, people.numbers([column])[:, 0], strict=True)
    ]


def _require_agreement(sheet: Sheet, column: str, theirs: Labels, participants: Labels) -> None:
    ours = sheet.labels(column)
    folded = [np.array(list(map(cells.folded, side.levels)), dtype=object)[side.codes] for side in (ours, theirs)]
    if len(differing := np.flatnonzero((folded[0] != folded[1]) & (folded[0] != "") & sheet.kept)):
        who, here, there = (quoted(side.levels[side.codes[differing[0]]]) for side in (participants, ours, theirs))
        raise InputError(
            f"The data and the table of people both have {quoted(column)}, and disagree: for {who}, the data say "
            f"{here} and the table {there}. Rename or remove one of the two columns.",
            at=(FIELD, "data"),
        )
