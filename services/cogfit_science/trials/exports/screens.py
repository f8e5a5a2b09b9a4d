"""Ways to tell trials from the other screens of a program that logs them all."""

import re
from collections.abc import Sequence

import numpy as np

from cogfit_science.numerics.arrays import Flags
from cogfit_science.trials.limits import numbered
from cogfit_science.trials.practice import is_phase
from cogfit_science.trials.roles import Columns, column_of
from cogfit_science.trials.sheet import Sheet

_SCREEN = r"(instructions?|instr|fixation|feedback|iti|isi|break|pause|rest|welcome|consent|debrief|blank)[ _-]?\d*"


def unscored(sheet: Sheet, columns: Columns) -> Flags:
    """Mark the rows without a score. A missed trial has one."""
    return sheet.holds(str(column_of(columns.get("correct")) or columns["answer"]), [None])


def named_screens(sheet: Sheet, columns: Columns) -> Flags:
    """Mark the rows of any table that a column calls instructions or the like, unless their scores vary."""
    marked, score = np.zeros(len(sheet.rows), dtype=bool), column_of(columns.get("correct"))
    for column in filter(is_phase, sheet.dataset.columns) if score else ():
        labels = sheet.labels(column) if sheet.starts_with(column, f"(?i){_SCREEN}$") else None
        for code, level in enumerate(labels.levels if labels else ()):
            if labels and re.fullmatch(_SCREEN, level, re.IGNORECASE):
                rows = labels.codes == code
                marked |= rows & (len(set(sheet.labels(str(score)).among(rows)) - {""}) < 2)
    return marked


def like(sheet: Sheet, kinds: Sequence[str], examples: Flags) -> Flags:
    """Mark the rows that agree with any of the `examples` in all those of the columns `kinds` that the table has."""
    codes = numbered((sheet.labels(name).codes for name in map(sheet.column_like, kinds) if name), len(examples))
    return np.asarray(np.bincount(codes, examples)[codes] > 0)
