"""Practice trials, which are slower and less accurate than those that a study is about."""

import re
from collections.abc import Collection

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags
from cogfit_science.specs.errors import quoted
from cogfit_science.trials.sheet import Sheet

KEEP = 'keep them with select.keep, as ["practice"]'

_FLAG = re.compile(r"(is|values)?(practi[cs]e|prac|training|warmup)(trials?|block)?")
_PHASE = re.compile(
    r"(trial|block|task|exp|test|source|spreadsheet)?"
    r"(block|phase|part|stage|type|name|task|running|procedure|code|display|sender|section)|column\d+"
)
_WORDS = re.compile(r"(?i:warm.?up)|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PRACTICE = re.compile(
    r"prac|pract|\w*(?<!un)(?<!non)practi[cs]e(?!d)\w*|prac(list|proc|trial|block)\w*|training|warm.?up"
)
_NEGATIONS = {"no", "non", "not", "post", "after", "end"}
_MOST = 1 / 3
"""Where more of the trials are practice, it is what the study is about, as in retrieval practice."""


def names_practice(text: str) -> bool:
    words = {word.lower() for word in _WORDS.findall(text[:200])}
    return any(map(_PRACTICE.fullmatch, words)) and not words & _NEGATIONS


def is_phase(column: str) -> bool:
    """Say whether a column is named as one that says which part of an experiment a row is from."""
    return bool(_PHASE.fullmatch(_plain(column)))


def exclude_practice(sheet: Sheet, used: Collection[str], *, remembered: bool) -> None:
    """Leaves out the rows that a column marks as practice, unless the spec has `used` that column itself."""
    named = set(map(cells.folded, used))
    for column in (column for column in sheet.dataset.columns if cells.folded(column) not in named):
        if (marked := _marked(sheet, column)) is None or not 0 < (
            count := (marked & sheet.kept).sum()
        ) < sheet.kept.sum():
            continue
        if count <= _MOST * sheet.kept.sum():
            sheet.exclude(marked, f"practice, by the column {quoted(column)}", remembered=remembered)
        else:
            message = f"{quoted(column)} marks {count:,} trials as practice. They are so many that they count"
            sheet.warnings.append(f"{message}; select.where can leave them out.")


def _plain(column: str) -> str:
    return cells.letters(column.partition("[")[0])


def _marked(sheet: Sheet, column: str) -> Flags | None:
    if _FLAG.fullmatch(_plain(column)) and sheet.words(column) <= cells.YES | cells.NO | cells.MISSING:
        return sheet.holds(column, [True])
    if (is_phase(column) or _FLAG.fullmatch(_plain(column))) and sheet.starts_with(
        column, r"(?i).*(prac|training|warm)"
    ):
        labels = sheet.labels(column)
        return np.array(list(map(names_practice, labels.levels)))[labels.codes]
    return None
