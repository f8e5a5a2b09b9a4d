"""The record that describes one lab program's exports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from cogfit_science.files.archive import Archive
from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet

Rule = Callable[[Sheet, Columns], Flags | None]
"""Takes the column of each role, and marks rows."""


class Files(NamedTuple):
    """A folder's tables, where the program that wrote it says which they are."""

    trials: list[str]
    people: tuple[str, ...] = ()
    names: list[str] | None = None
    """These are the names of the columns, if the trials' files have none."""


@dataclass(frozen=True)
class Program:
    """A program gives only the fields in which its exports differ from a plain table."""

    name: str
    recognises: Callable[[Sheet], bool]
    files: Callable[[Archive], Files | None] | None = None
    """Returns nothing for a folder that is not this program's."""
    prepare: Callable[[Sheet], None] | None = None
    """Mends or adds columns, before any is read."""
    ids: tuple[str, ...] = ()
    """The first of these columns that the table has names the participant."""
    has_one_person: bool = False
    """If true, a file that names nobody is one person's."""
    roles: Callable[[Sheet, Columns], Columns] | None = None
    """Takes the columns that the spec gives, and returns those of any roles that go by unusual names."""
    screens: Rule | None = None
    """Marks the instructions, fixations and the like, which have rows of their own."""
    practice: Rule | None = None
    timeouts: Rule | None = None
    """Marks the trials that have an RT, but had no response."""
    task: str | None = None
    """This column says which task a row is from."""


def has_columns(*names: str) -> Callable[[Sheet], bool]:
    return lambda sheet: all(map(sheet.column_like, names))
