"""From a dataset to groups of trials: the columns, the filters, and an account of every row left out."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from cogfit_science.arrays import Flags, Ints, Trials
from cogfit_science.errors import InputError, listed, quoted
from cogfit_science.readers import cells
from cogfit_science.readers.roles import (
    PARTICIPANT,
    STUDY,
    Column,
    Columns,
    TrialFormat,
    Units,
    check_given,
    column_of,
    existing,
    look_for,
    not_found,
    yes_or_no,
)
from cogfit_science.readers.sheet import Labels, Sheet
from cogfit_science.readers.table import Dataset
from cogfit_science.spec import LONGEST_TEXT, Count, Range, Spec, Text, Value

ONE_PERSON = "1"
_SUMMARIES = ("average", "grand total", "mean", "median", "sd", "sum", "total")


class Select(Spec):
    where: Annotated[
        dict[Text, Annotated[list[Value], Field(min_length=1, max_length=10_000)]], Field(max_length=50)
    ] = {}
    """Keep the rows in which each of these columns holds one of its values."""
    rt: Range | None = None
    """Keep RTs within this window, in seconds, ends included."""
    min_trials: Count = 0
    min_errors: Count = 0
    scope: Literal["group", "participant"] = "group"
    """What is left out when a group falls under a minimum."""


class TrialsSpec(Spec):
    columns: dict[Text, Column] = {}
    """The column for each role. One left out is found under its own or a usual name; null means none."""
    units: Units = Units()
    by: Annotated[list[Text], Field(max_length=10)] = []
    """A group is a participant with one combination of these columns."""
    select: Select = Select()


@dataclass(frozen=True)
class Selection:
    resolved: TrialsSpec
    keys: pa.Table
    """The participant and the `by` columns of each group."""
    offsets: Ints
    """Where each group's rows start in `trials`, and where the last one's end."""
    trials: pa.Table
    roles: list[str]
    """The columns of `trials` that the model takes."""
    excluded: pa.Table
    warnings: list[str]


def select_trials(dataset: Dataset, form: TrialFormat, spec: TrialsSpec, reserved: set[str]) -> Selection:
    """`reserved` are the names that the task's tables need, which no `by` column may have."""
    sheet = Sheet(dataset)
    columns = _find_columns(sheet, form, spec.columns)
    reserved = reserved | {"participant", "row", "reason"} | {role.name for role in form.roles}
    by = _check_by(sheet, spec.by, reserved)

    _exclude_furniture(sheet, columns)
    _filter(sheet, spec.select)
    if study := columns["study"]:
        sheet.exclude(yes_or_no(sheet, STUDY, study)[0], "study trial", asked="study" in spec.columns)
    factors = {"participant": _factor(sheet, column_of(columns["participant"]))}
    factors |= {name: _factor(sheet, column) for name, column in by.items()}
    groups, firsts = _number_groups(list(factors.values()), sheet.kept)

    values, units = form.read(sheet, columns, spec.units)
    if window := spec.select.rt:
        outside = (values["rt"] < window[0]) | (values["rt"] > window[1])
        sheet.exclude(outside, f"rt outside {window[0]:g} to {window[1]:g} s", asked=True)
    enough = _apply_minimums(sheet, spec.select, values, groups, factors["participant"].codes[firsts])
    if not sheet.kept.any():
        counts = np.bincount(sheet.reasons.codes)
        why = "; ".join(f"{r} ({n:,})" for r, n in zip(sheet.reasons.levels[1:], counts[1:], strict=True))
        raise InputError(f"No trials are left to fit. Rows left out: {why}.", at=("select",))

    def labelled(rows: Ints) -> dict[str, pa.Array]:
        return {name: labels.texts(rows) for name, labels in factors.items()}

    kept, dropped = np.flatnonzero(sheet.kept), np.flatnonzero(~sheet.kept)
    kept = kept[np.argsort(groups[kept], kind="stable")]
    sizes = np.bincount(groups[kept], minlength=len(firsts))[enough]
    return Selection(
        resolved=TrialsSpec(columns=columns, units=units, by=spec.by, select=spec.select),
        keys=pa.table(labelled(firsts[enough])),
        offsets=np.concatenate([[0], np.cumsum(sizes)]),
        trials=pa.table({"row": sheet.rows[kept], **labelled(kept), **{k: v[kept] for k, v in values.items()}}),
        roles=list(values),
        excluded=pa.table({"row": sheet.rows[dropped], **labelled(dropped), "reason": sheet.reasons.texts(dropped)}),
        warnings=sheet.warnings,
    )


def _find_columns(sheet: Sheet, form: TrialFormat, named: Columns) -> Columns:
    given = check_given(sheet, (PARTICIPANT, *form.roles, STUDY), named)
    columns = {"participant": look_for(sheet, PARTICIPANT, given), **form.find(sheet, given)}
    # Pooling people unasked would give a wrong result, so any unclaimed column leaves a doubt.
    unclaimed = set(sheet.dataset.columns) - set(map(column_of, columns.values()))
    if columns["participant"] is None and "participant" not in given and unclaimed:
        raise not_found(sheet, PARTICIPANT, ", or give null if the file holds one person")
    study = look_for(sheet, STUDY, given)
    if isinstance(study, str) and "study" not in given:
        # A column of that name more often says which study a row is from.
        words = sheet.words(study) - cells.MISSING
        study = study if words & cells.NO and words <= cells.YES | cells.NO else None
    return columns | {"study": study}


def _check_by(sheet: Sheet, named: list[str], reserved: set[str]) -> dict[str, str]:
    """Each factor's column. Results spell a factor as the spec does."""
    by: dict[str, str] = {}
    for index, name in enumerate(named):
        column = existing(sheet, name, "by", index)
        if column in by.values():
            raise InputError(f"{quoted(name)} is given twice.", at=("by", index))
        if name in reserved:
            advice = "Fits are always by participant." if name == "participant" else "Rename it in the file."
            raise InputError(f"The results have a column {quoted(name)} of their own. {advice}", at=("by", index))
        by[name] = column
    return by


def _exclude_furniture(sheet: Sheet, columns: Columns) -> None:
    """The rows that joining files, or summing in a spreadsheet, leaves among the trials."""
    headings = [sheet.equals(name, name) for name in map(column_of, columns.values()) if name]
    sheet.exclude(np.logical_and.reduce(headings), "a repeat of the header")
    first = sheet.dataset.columns[0]
    for text in sheet.dataset.cells[first][-5:].to_pylist():
        if cells.folded(text).rstrip(":") in _SUMMARIES and (rows := sheet.equals(first, text)).sum() == 1:
            sheet.exclude(rows, "a summary row")


def _filter(sheet: Sheet, select: Select) -> None:
    for name, values in select.where.items():
        column = existing(sheet, name, "select", "where", name)
        wanted = sheet.holds(column, values)
        if not wanted.any():
            levels = listed(sheet.labels(column).levels)
            message = f"No row holds {listed(values)}. The column {quoted(column)} has {levels}."
            raise InputError(message, at=("select", "where", name))
        present = sheet.words(column)
        if absent := [v for v in values if isinstance(v, str) and cells.folded(v) not in present]:
            sheet.warnings.append(f"select.where asks for {listed(absent)} in {quoted(column)}, which no row has.")
        sheet.exclude(~wanted, f"{column} not selected", asked=True)


def _factor(sheet: Sheet, column: str | None) -> Labels:
    if column is None:
        return Labels([ONE_PERSON], np.zeros(len(sheet.rows), dtype=np.int64))
    labels = sheet.labels(column)
    sheet.exclude(sheet.equals(column, ""), f"{column} is blank")
    sheet.refuse(labels.where(lambda text: len(text) > LONGEST_TEXT), column, f"is over {LONGEST_TEXT} characters.")
    levels = labels.among(sheet.kept)
    spellings = Counter(map(cells.folded, levels))
    if alike := [level for level in levels if spellings[cells.folded(level)] > 1]:
        sheet.warnings.append(f"{quoted(column)} has labels that look alike, and are kept apart: {listed(alike)}.")
    return labels


def _number_groups(factors: list[Labels], rows: Flags) -> tuple[Ints, Ints]:
    """Each row's group, in the order in which labels first appear, and the first row of each group."""
    indices = np.flatnonzero(rows)
    numbers = firsts = np.zeros(len(indices), dtype=np.int64)
    for labels in factors:
        combined = numbers * len(labels.levels) + labels.codes[indices]
        _, firsts, numbers = np.unique(combined, return_index=True, return_inverse=True)
    groups = np.zeros(len(rows), dtype=np.int64)
    groups[indices] = numbers
    return groups, indices[firsts]


def _apply_minimums(sheet: Sheet, select: Select, values: Trials, groups: Ints, people: Ints) -> Flags:
    """Exclude the groups that fall under a minimum, and return which do not. `people` is by group."""
    enough = np.ones(len(people), dtype=bool)
    if not len(people):
        return enough
    trials = np.bincount(groups[sheet.kept], minlength=len(people))
    errors = np.bincount(groups[sheet.kept & ~values["correct"]], minlength=len(people))
    for counts, least, what in ((trials, select.min_trials, "trials"), (errors, select.min_errors, "errors")):
        enough &= counts >= least
        sheet.exclude((counts < least)[groups], f"fewer than {least} {what}", asked=True)
    if select.scope == "participant":
        enough &= ~np.isin(people, people[~enough])
        sheet.exclude(~enough[groups], "another of the participant's groups is under a minimum", asked=True)
    if not enough.all():
        sheet.warnings.append(f"{(~enough).sum():,} of {len(enough):,} groups left out by the minimums in select.")
    return enough
