"""From a dataset to each fit's trials: the columns, the filters, and the reason for every row left out."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Flags, Ints, Trials, scored
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.specs.fields import LONGEST_TEXT
from cogfit_science.trials import doubts, limits, reading, recognition
from cogfit_science.trials.chance import exclude_at_chance
from cogfit_science.trials.copies import exclude_copies
from cogfit_science.trials.exports.registry import recognise
from cogfit_science.trials.filters import apply_where, exclude_furniture
from cogfit_science.trials.practice import exclude_practice
from cogfit_science.trials.roles import (
    STUDY,
    Columns,
    TrialFormat,
    column_of,
    existing,
    yes_or_no,
)
from cogfit_science.trials.sheet import Labels, Sheet
from cogfit_science.trials.spec import Select, TrialsSpec
from cogfit_science.trials.tables import to_table
from cogfit_science.trials.unstated import Layout, allow_for_limits
from cogfit_science.trials.variables import Wanted, read_for_model

ONE_PERSON = "1"
_OUTCOMES = ("rt", "correct", "response")


@dataclass(frozen=True)
class Selection:
    resolved: TrialsSpec
    keys: pa.Table
    """Each fit has a row here, with its participant and its `by` columns."""
    sizes: Ints
    """Each fit has this many rows in `trials`, where the fits come in turn."""
    trials: pa.Table
    roles: list[str]
    """The model takes these columns of `trials`."""
    excluded: pa.Table
    warnings: list[str]
    reading: list[str]
    """These lines say how the table was read."""
    counts: dict[str, int]


def select_trials(
    dataset: Dataset,
    form: TrialFormat,
    spec: TrialsSpec,
    reserved: set[str],
    wanted: Mapping[str, Wanted] | None = None,
    named: Collection[str] | None = None,
) -> Selection:
    """Read a dataset's trials, apply the spec's filters, and sort what remains into fits.

    `reserved` are the names that the task's tables need, and `wanted` the variables of the model's formulas. An
    analysis without a model lists the columns that it has `named`, and then has practice left out as a fit does.
    """
    form.check_deadline(spec.deadline)
    sheet = Sheet(dataset, None if isinstance(spec.deadline, str) else spec.deadline)
    deadline = {"deadline": existing(sheet, spec.deadline, "deadline")} if isinstance(spec.deadline, str) else {}
    program = recognise(sheet)
    columns = recognition.find_columns(sheet, program, form, spec.columns | deadline)
    select = _complete(spec.select, form)
    by = _check_by(sheet, spec.by)

    exclude_furniture(sheet, columns)
    apply_where(sheet, select.where, "select", "where")
    recognition.exclude_screens(sheet, program, columns, form)
    if study := columns["study"]:
        is_study, _ = yes_or_no(sheet, STUDY, study)
        sheet.exclude(is_study, "study trial", asked="study" in spec.columns, remembered=form.history)
    are_responses, keep = bool(form.schedule) or named is not None, select.keep or ()
    used = set(map(cells.folded, [*select.where, *by, *(wanted or ()), *(named or ())]))
    if are_responses and "practice" not in keep:
        exclude_practice(sheet, used, remembered=form.history)
        if program.practice and not form.history and (rows := program.practice(sheet, columns)) is not None:
            sheet.exclude(rows, "practice, by its loop")
    factors = {"participant": _factor(sheet, column_of(columns["participant"]))}
    factors |= {name: _factor(sheet, column) for name, column in by.items()}
    fits, first_rows = number_fits(list(factors.values()), sheet.kept)
    if are_responses:
        recognition.require_one_task(sheet, program, columns, fits, used)
        if columns["participant"] and "participant" not in spec.columns:
            others = [name for name in sheet.dataset.columns if name not in by.values()]
            doubts.require_distinct_ids(sheet, others, factors["participant"])
        if columns.get("rt") and "copies" not in keep and exclude_copies(sheet, sheet.parsed(str(columns["rt"])), fits):
            fits, first_rows = number_fits(list(factors.values()), sheet.kept)  # A whole fit may have been a copy.

    values, units = form.read(sheet, columns, spec.units, fits)
    output_columns = {"participant", "reason", *limits.COLUMNS, *sheet.places(first_rows), *values}
    _check_reserved(spec.by, reserved | output_columns)
    if wanted:
        _check_variables(wanted, columns, by)
        counted = sheet.kept & scored(values) & (sheet.reasons.codes == 0)
        taken = output_columns | {"scored", "fold", "trial", *(role.name for role in form.roles), *_OUTCOMES}
        values = read_for_model(sheet, wanted, values, taken, counted) | values
        sheet.kept &= form.history | (sheet.reasons.codes == 0)
    read = sheet.kept.copy()
    if select.rt:
        rt_min, rt_max = select.rt
        outside = (values["rt"] < rt_min) | (values["rt"] > rt_max)
        sheet.exclude(outside, f"rt outside {rt_min:g} to {rt_max:g} s", asked=True, remembered=form.history)
        if select.renormalize:
            values |= {"rt_min": np.full(len(fits), rt_min), "rt_max": np.full(len(fits), rt_max)}
    if form.history:
        values["scored"] = scored(values) & (sheet.reasons.codes == 0)
        if values["scored"][sheet.kept].all():  # They can then be compared with those of a model without a history.
            del values["scored"]
    people = Labels(factors["participant"].levels, factors["participant"].codes[first_rows])
    enough = _screen(sheet, select, form, values, fits, people)
    if not (sheet.kept & scored(values)).any():
        why = "; ".join(f"{reason} ({count:,})" for reason, count in sheet.reason_counts().items())
        raise InputError(f"No trials are left. Rows left out: {why or 'none'}.", at=("select",))

    if select.infer_limits:
        layout = Layout(fits, factors["participant"].codes, [factors[name].codes for name in by], list(wanted or ()))
        values = allow_for_limits(sheet, values, layout, read, form.history)

    def labelled(rows: Ints) -> dict[str, pa.Array]:
        return {name: labels.texts(rows) for name, labels in factors.items()}

    kept, dropped = np.flatnonzero(sheet.kept), np.flatnonzero(sheet.reasons.codes)
    kept = sheet.in_order(kept, fits)
    counted = sheet.kept & scored(values)
    sizes = np.bincount(fits[kept], minlength=len(first_rows))[enough]
    return Selection(
        resolved=TrialsSpec(columns=columns, units=units, by=spec.by, select=select, deadline=spec.deadline),
        keys=pa.table(labelled(first_rows[enough])),
        sizes=sizes,
        trials=to_table({role: column[kept] for role, column in values.items()}, sheet.places(kept) | labelled(kept)),
        roles=list(values),
        excluded=pa.table({**sheet.places(dropped), **labelled(dropped), "reason": sheet.reasons.texts(dropped)}),
        warnings=[*dataset.annex.warnings, *sheet.warnings],
        reading=reading.describe(sheet, columns, units, factors["participant"], values, counted),
        counts=reading.counts(factors["participant"], counted),
    )


def _complete(select: Select, form: TrialFormat) -> Select:
    if select.above_chance and not form.chance_by:
        raise InputError("This model has no test against chance.", at=("select", "above_chance"))
    # Only a model's trials have a schedule, and only a model has a likelihood that could allow for limits.
    can_infer = form.schedule and select.renormalize is not False
    if select.infer_limits and not can_infer:
        raise InputError("This needs a model's likelihood, with renormalize left on.", at=("select", "infer_limits"))
    applies = {"above_chance": form.chance_by, "renormalize": select.rt, "infer_limits": can_infer}
    return select.model_copy(update={name: getattr(select, name) is not False for name in applies if applies[name]})


def _check_by(sheet: Sheet, named: list[str]) -> dict[str, str]:
    """Return each factor's column. Results spell a factor as the spec does."""
    by: dict[str, str] = {}
    for index, name in enumerate(named):
        column = existing(sheet, name, "by", index)
        if column in by.values():
            raise InputError(f"{quoted(name)} is given twice.", at=("by", index))
        by[name] = column
    return by


def _check_reserved(by: list[str], reserved: set[str]) -> None:
    for index, name in enumerate(by):
        if name in reserved:
            advice = "Fits are always by participant." if name == "participant" else "Rename it in the file."
            raise InputError(f"The results have a column {quoted(name)} of their own. {advice}", at=("by", index))


def _check_variables(wanted: Mapping[str, Wanted], columns: Columns, by: dict[str, str]) -> None:
    outcomes = {cells.folded(column_of(columns.get(role)) or role) for role in _OUTCOMES}
    outcomes |= {cells.folded(str(columns["reward"])), "reward"} if "reward" in columns else set()
    for name, variable in wanted.items():
        if cells.folded(name) in outcomes:
            message = f"{quoted(name)} is what the model predicts, so no parameter can depend on it."
            raise InputError(message, at=variable.at)
        if cells.folded(name) in map(cells.folded, by):
            raise InputError(f"{quoted(name)} is in by, so each fit has only one level of it.", at=variable.at)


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


def number_fits(factors: list[Labels], rows: Flags) -> tuple[Ints, Ints]:
    """Number the fits in the order in which their labels first appear. Return each row's, and each one's first row."""
    indices, fits = np.flatnonzero(rows), np.zeros(len(rows), dtype=np.int64)
    numbers, count = np.zeros(len(indices), dtype=np.int64), 1
    for labels in factors:
        numbers, count = _ranks(numbers * len(labels.levels) + labels.codes[indices], count * len(labels.levels))
    fits[indices], first_rows = numbers, np.full(count, len(rows))
    np.minimum.at(first_rows, numbers, indices)
    return fits, first_rows


def _ranks(codes: Ints, limit: int) -> tuple[Ints, int]:
    """Number the distinct codes in order, and count them. Counting is quicker than sorting, unless they are sparse."""
    if limit > 4 * len(codes):
        distinct, ranks = np.unique(codes, return_inverse=True)
        return ranks, len(distinct)
    is_present = np.bincount(codes, minlength=limit) > 0
    return (is_present.cumsum() - 1)[codes], int(is_present.sum())


def _screen(sheet: Sheet, select: Select, form: TrialFormat, values: Trials, fits: Ints, people: Labels) -> Flags:
    """Exclude the fits that are under a minimum or at chance, and return which remain. `people` labels each fit."""
    enough, counted = np.ones(len(people.codes), dtype=bool), sheet.kept & scored(values)
    if not counted.any():
        return enough
    for least, what in ((select.min_trials, "trials"), (select.min_errors, "errors")):
        if least:
            rows = counted & ~values["correct"] if what == "errors" else counted
            counts = np.bincount(fits[rows], minlength=len(enough))
            enough &= counts >= least
            sheet.exclude((counts < least)[fits], f"fewer than {least} {what}", asked=True)
    if not enough.all():
        sheet.warnings.append(f"{(~enough).sum():,} of {len(enough):,} fits left out by the minimums in select.")
    if select.above_chance and form.chance_by:
        enough &= ~exclude_at_chance(sheet, values, form.chance_by, fits, people)
    if select.scope == "participant":
        enough &= ~np.isin(people.codes, people.codes[~enough])
        sheet.exclude(~enough[fits], "another of the participant's groups was left out", asked=True)
    return enough
