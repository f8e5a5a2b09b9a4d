"""Practice trials, which are slower and less accurate than those that a study is about."""

import re
from collections.abc import Collection

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags
from cogfit_science.specs.errors import quoted
from cogfit_science.trials.sheet import Sheet

_FLAG = re.compile(r"(is)?practi[cs]e(trial|block)?")
_PHASE = re.compile(r"(trial|block|task|exp)?(block|phase|part|stage|type|name|task|running|procedure)")
_PRACTICE = re.compile(r"prac(ti[cs]e)?[\W_]*(\d*|trials?|block\d*|list|proc)")
_MOST = 1 / 3
"""Where more of the trials are practice, it is what the study is about, as in retrieval practice."""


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


def _marked(sheet: Sheet, column: str) -> Flags | None:
    name = re.sub(r"[\W_]", "", column.casefold())
    if _FLAG.fullmatch(name):
        is_flag = sheet.words(column) <= cells.YES | cells.NO | cells.MISSING
        return sheet.holds(column, [True]) if is_flag else None
    return sheet.labels(column).where(lambda text: bool(_PRACTICE.fullmatch(text))) if _PHASE.fullmatch(name) else None
