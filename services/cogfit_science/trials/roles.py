"""Which column plays which role in a model."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Ints, Trials
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.specs.fields import Spec, Text, Value, omitted
from cogfit_science.trials.sheet import Sheet


class Marked(Spec):
    """A yes-or-no role that is yes where `column` holds one of `values`."""

    column: Text
    values: Annotated[list[Value], Field(min_length=1, max_length=100)]
    no: Annotated[list[Value], Field(min_length=1, max_length=100)] | None = omitted()
    """If given, only these mean no, and null stands for a blank. By default, all that is not missing does."""

    def rows(self, sheet: Sheet) -> tuple[Flags, Flags]:
        """Return the rows that say yes, and those that say no."""
        yes = sheet.holds(self.column, self.values)
        return yes, ~yes & (
            sheet.holds(self.column, self.no) if self.no else ~sheet.holds(self.column, [None, *cells.CODES])
        )


Column = Text | Marked | None
Columns = dict[str, Column]
Unit = Literal["s", "ms"]
ClockUnit = Literal["ns", "us", "ms", "s", "min", "h", "d"]


class Units(Spec):
    """A unit left out is inferred where the values leave no doubt."""

    rt: Unit | None = omitted()
    onset: ClockUnit | None = omitted()
    """This is the unit of onsets and of durations."""


@dataclass(frozen=True)
class Role:
    name: str
    meaning: str
    usual: str = ""
    """The role also goes by these names, which are between spaces, in lower case and without punctuation."""
    last_resort: str = ""
    """These names count only if no column has a usual one."""
    yes_or_no: bool = False
    yes: tuple[str, ...] = ("1",)
    """These words mean yes, besides the usual ones. Error messages suggest the first."""
    no: tuple[str, ...] = ("0",)


@dataclass(frozen=True)
class TrialFormat:
    """A kind of trial data, which several models may share."""

    roles: tuple[Role, ...]
    find: Callable[[Sheet, Columns], Columns]
    """Takes the columns that the spec gives, and returns the column of every role."""
    read: Callable[[Sheet, Columns, Units, Ints], tuple[Trials, Units]]
    """Takes each row's fit last, excludes the rows of no use, and returns a value for every row, in seconds."""
    schedule: TrialFormat | None = None
    """This is the format of the same trials before anyone has responded to them."""
    takes_deadline: bool = False
    """Whether a spec or a column can give its trials a deadline."""
    history: bool = False
    """If true, a trial bears on later ones even if it is not scored, and `read` gives `scored`."""
    chance_by: str | None = None
    """In a task of two choices, a participant must beat chance within each level of this column of the trials."""
    most_trials: int = 10_000_000
    """A simulated participant may have this many trials."""

    @property
    def has_rts(self) -> bool:
        return any(role.name == "rt" for role in self.roles)

    def check_deadline(self, deadline: float | str | None) -> None:
        if deadline is not None and not self.takes_deadline:
            raise InputError("This model takes no deadline. It may have an option of its own.", at=("deadline",))


PARTICIPANT = Role(
    "participant",
    "Who did the trial; null if the file holds one person",
    "participants participantid participantnr participantnumber subject subjects subjectid subjectnr "
    "subjectnumber subj subjid subjidx sub subid pp ppn ppt pid person userid prolificpid workerid",
    last_resort="id runid participantno participantnum participantcode participantprivateid subjectno subjectnum "
    "subjectcode subjno subjnr subjnum subjcode subno subnr subnum ppid ppnr vp vpn sid prolificid sonaid",
)
STUDY = Role("study", "Marks trials that are never scored", "isstudy studytrial", yes_or_no=True)


def column_of(column: Column) -> str | None:
    return column.column if isinstance(column, Marked) else column


def existing(sheet: Sheet, name: str, *at: str | int) -> str:
    """Return the column that a spec names, in whatever letter case if that leaves no doubt."""
    columns = sheet.dataset.columns
    alike = [name] if name in columns else [c for c in columns if cells.folded(c) == cells.folded(name)]
    if len(alike) != 1:
        raise InputError(f"The data have no column {quoted(name)}. {choices(name, columns)}", at=at)
    return alike[0]


def check_given(sheet: Sheet, roles: tuple[Role, ...], given: Mapping[str, Column]) -> Columns:
    by_name = {role.name: role for role in roles}
    checked: Columns = {}
    for name, column in given.items():
        if name not in by_name:
            raise InputError(f"There is no role {quoted(name)}. {choices(name, by_name)}", at=("columns", name))
        if not isinstance(column, Marked):
            checked[name] = None if column is None else existing(sheet, column, "columns", name)
        elif by_name[name].yes_or_no:
            checked[name] = column.model_copy(update={"column": existing(sheet, column.column, "columns", name)})
        else:
            raise InputError(f"The role {name} takes just a column's name.", at=("columns", name))
    return checked


def named_like(sheet: Sheet, role: Role, taken: Collection[Column] = ()) -> list[str]:
    """Return the columns that have a role's name or, if none has, one of its usual names."""
    free = [name for name in sheet.dataset.columns if name not in taken]
    # "RT (ms)" is rt, and so is a second column of that name, "rt (2)".
    plain = {name: re.sub(r"\(.*\)|\[.*]|[\W_]", "", name.casefold()) for name in free}
    for names in ([role.name.replace("_", "")], role.usual.split(), role.last_resort.split()):
        if matching := [name for name in free if plain[name] in names]:
            return matching
    return []


def look_for(sheet: Sheet, role: Role, given: Columns) -> Column:
    """Return the column given for a role, or else the one that is named like it."""
    if role.name in given:
        return given[role.name]
    candidates = named_like(sheet, role, given.values())
    if empty := list(filter(sheet.is_empty, candidates)):
        candidates = named_like(sheet, role, [*given.values(), *empty]) or candidates
    # A copy of a column leaves no doubt.
    if any(not sheet.dataset.cells[name].equals(sheet.dataset.cells[candidates[0]]) for name in candidates[1:]):
        message = f"More than one column could be {role.name}: {listed(candidates)}. Name the right one."
        raise InputError(message, at=("columns", role.name))
    return candidates[0] if candidates else None


def not_found(sheet: Sheet, role: Role, advice: str = "") -> InputError:
    message = f"No column was found for {role.name}. Name one of {listed(sheet.dataset.columns, most=40)}{advice}."
    if row := sheet.dataset.read.header_row:
        message += f" (These are row {row}; the read option header_row picks another.)"
    elif row == 0:
        first = (sheet.dataset.cells[name][0].as_py() for name in sheet.dataset.columns)
        message += f" (The file has no header, and its first row is {listed(first, 40)}.)"
    return InputError(message, at=("columns", role.name))


def yes_or_no(sheet: Sheet, role: Role, column: str | Marked) -> tuple[Flags, Flags]:
    """Return the rows that say yes, and those that say nothing."""
    if isinstance(column, Marked):
        yes, no = column.rows(sheet)
        if not yes.any():
            levels = listed(sheet.labels(column.column).levels)
            message = f"No row holds {listed(column.values)}. The column {quoted(column.column)} has {levels}."
            raise InputError(message, at=("columns", role.name, "values"))
        return yes, ~yes & ~no

    labels = sheet.labels(column)
    spellings = {*cells.YES, *role.yes}, {*cells.NO, *role.no}, cells.MISSING | cells.CODES
    yes, no, missing = (labels.where(words.__contains__) for words in spellings)
    remedy = f'say which values mean yes: "{role.name}": {{"column": {quoted(column)}, "values": [...]}}.'
    remedy = remedy.replace("'", '"')
    sheet.refuse(
        ~(yes | no | missing), column, f"is not a yes or a no. Use {role.yes[0]} and {role.no[0]}, or {remedy}"
    )
    if np.any(labels.where("0".__eq__) & sheet.kept):
        doubt = f"stands beside 0, so it may mean a miss. Leave out such rows with select.where, or {remedy}"
        sheet.refuse(labels.where("-1".__eq__), column, doubt)
    return yes, missing
