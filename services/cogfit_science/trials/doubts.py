"""Readings that would discard most of a file or every error, or pool two tasks. Each is refused with its choices."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogfit_science.files import cells
from cogfit_science.files.table import FILE
from cogfit_science.numerics.arrays import Flags, Ints
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials.roles import Columns, Marked, column_of
from cogfit_science.trials.sheet import Labels, Sheet

_LEAST_ROWS = 10
_LEAST_WITHHELD = 0.05
_MOST_MISSED = 0.25
_MOST_KINDS = 20
_SAMPLES = ("group", "site", "cohort", "sample", "lab", "study", "experiment", "exp")
_WHERE = ("select", "where")


@dataclass
class Outcomes:
    """What the kept rows show before any is left out for it. A row may be neither right nor wrong."""

    timed: Flags
    right: Flags
    wrong: Flags

    @cached_property
    def withheld(self) -> Flags:
        """Mark the trials in which it was right not to respond, if they are part of the task."""
        rows = self.right & ~self.timed
        return rows & (rows.sum() >= max(_LEAST_ROWS / 2, _LEAST_WITHHELD * (self.right | self.wrong).sum()))

    @property
    def errors_are_untimed(self) -> bool:
        return bool(self.wrong.sum() >= _LEAST_ROWS and not (self.wrong & self.timed).any())


def _where(column: str, values: object) -> str:
    return f"select.where, as {json.dumps({column: values}, ensure_ascii=False)[1:-1]}"


def require_one_task(sheet: Sheet, columns: Collection[str], fits: Ints) -> None:
    for column in columns:
        labels, named = sheet.labels(column), sheet.kept & (sheet.reasons.codes == 0) & ~sheet.equals(column, "")
        named &= np.bincount(labels.codes, named)[labels.codes] > 1  # A lone cell is a slip, and no task.
        one = np.zeros(fits.max() + 1, dtype=np.int64)
        one[fits[named]] = labels.codes[named]
        if (labels.codes[named] != one[fits[named]]).any():
            tasks = labels.among(named)
            raise InputError(
                f"One participant has trials of several kinds, by {quoted(column)}: {listed(tasks, 10)}. Pick one "
                f"with {_where(column, tasks[:1])}; list several there to pool them; or fit them apart with by.",
                at=_WHERE,
            )


def require_distinct_ids(sheet: Sheet, columns: Collection[str], people: Labels) -> None:
    """Ids may start again from 1 in each group, in a table that has one group after another."""
    for column in (name for name in columns if name.casefold() in _SAMPLES):
        labels, rows = sheet.labels(column), sheet.kept & ~sheet.equals(column, "")
        rows &= np.bincount(labels.codes, rows)[labels.codes] > 1
        pairs = people.codes[rows] * len(labels.levels) + labels.codes[rows]
        stretches, count = np.count_nonzero(np.diff(pairs)) + 1, len(np.unique(pairs))
        if len(people.among(rows)) < count == stretches and np.count_nonzero(np.diff(labels.codes[rows])) < len(
            labels.levels
        ):
            raise InputError(
                f"Some ids are in more than one level of {quoted(column)}, so they may be of different people. "
                "If so, fit them apart with by, or give each an id of their own. If not, name the ids' column.",
                at=("columns", "participant"),
            )


def require_choices(sheet: Sheet, columns: Columns, outcomes: Outcomes) -> None:
    """A model of choices needs a timed response of each kind. Catch trials that nobody answers do no harm."""
    if not (withheld := outcomes.withheld).any():
        return
    message = f"In {withheld.sum():,} trials it was right not to respond, as in a go/no-go or a stop-signal task"
    advice, are_unanswered = "", False
    for column in (name for name in sheet.dataset.columns if name not in map(column_of, columns.values())):
        if len((labels := sheet.labels(column)).levels) <= _MOST_KINDS:
            is_no_go = np.isin(labels.codes, labels.codes[withheld])
            if not (is_no_go & outcomes.timed).any():
                are_unanswered = True
            elif not advice and not (is_no_go & outcomes.timed & outcomes.right).any():
                advice = f"Keep only the others, with {_where(column, labels.among(sheet.kept & ~is_no_go))}"
    if advice or not are_unanswered:
        advice = advice or "Keep only the trials that called for a choice, with select.where"
        raise InputError(f"{message}. These models need an RT for every choice. {advice}.", at=_WHERE)


def require_right_answers(columns: Columns, outcomes: Outcomes) -> None:
    if (
        (score := column_of(columns.get("correct")))
        and outcomes.wrong.sum() > _LEAST_ROWS / 2
        and not (outcomes.right & outcomes.timed).any()
    ):
        raise InputError(
            f"{quoted(score)} scores all {outcomes.wrong.sum():,} trials as wrong, as when no right answer was "
            "set. Name another column as correct, or name both response and answer.",
            at=("columns", "correct"),
        )


def require_errors(columns: Columns, outcomes: Outcomes, *, had_no_response: bool) -> None:
    """A few trials that are known to have had no response may be the only ones that were not right."""
    are_few = had_no_response and outcomes.wrong.sum() < _MOST_MISSED * outcomes.right.sum()
    if outcomes.errors_are_untimed and not are_few and (score := column_of(given := columns.get("correct"))):
        yes = given.values if isinstance(given, Marked) else [True]
        raise InputError(
            f"None of the {outcomes.wrong.sum():,} errors has an RT, so everyone would seem always right. If they "
            f"timed out, give the deadline. To fit the right responses alone, use "
            f"{_where(score, yes)}.",
            at=("columns", "rt"),
        )


def require_scores(columns: Columns, outcomes: Outcomes) -> None:
    unscored = outcomes.timed & ~outcomes.right & ~outcomes.wrong
    loses_errors = not outcomes.wrong.any() and unscored.sum() >= _LEAST_ROWS / 2
    if (score := column_of(columns.get("correct"))) and (
        loses_errors or 2 * unscored.sum() > max(int(outcomes.timed.sum()), 2 * _LEAST_ROWS)
    ):
        raise InputError(
            f"{unscored.sum():,} of {outcomes.timed.sum():,} responses have no score in {quoted(score)}. If that means "
            f'an error, give "correct": {{"column": "{score}", "values": [true], "no": [null]}}. If they are no '
            f"trials, use {_where(score, [True, False])}.",
            at=("columns", "correct"),
        )


def require_one_rt_column(sheet: Sheet, columns: Columns, outcomes: Outcomes) -> None:
    rt, scored = str(columns["rt"]), outcomes.right | outcomes.wrong
    if FILE in sheet.dataset.cells.column_names:
        files = sheet.labels(FILE)
        lacking = (np.bincount(files.codes, scored) >= _LEAST_ROWS) & (
            np.bincount(files.codes, ~sheet.equals(rt, "")) == 0
        )
        for other in filter(cells.names_an_rt, sheet.dataset.columns) if lacking.any() else ():
            if len(rows := np.flatnonzero(lacking[files.codes] & (sheet.parsed(other) > 0))):
                message = f"Its RTs are in {quoted(other)}, and other files' in {quoted(rt)}. Name them alike"
                raise InputError(f"{message}, or pick files with the read option files.", at=("read", "files")).within(
                    files.levels[files.codes[rows[0]]]
                )


def require_rts(columns: Columns, outcomes: Outcomes) -> None:
    rt, scored = str(columns["rt"]), outcomes.right | outcomes.wrong
    if 2 * (untimed := (scored & ~outcomes.timed & ~outcomes.withheld).sum()) > max(int(scored.sum()), 2 * _LEAST_ROWS):
        raise InputError(
            f"{untimed:,} of {scored.sum():,} trials have no RT in {quoted(rt)}. If they timed out, give the deadline. "
            f"Or else name another column as rt, or keep the rest with {_where(rt, {'min': 0.001})}.",
            at=("columns", "rt"),
        )
