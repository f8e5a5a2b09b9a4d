"""PsychoPy's and Pavlovia's exports. Each component is a part of a trial, and each loop counts its rows."""

import re

import numpy as np
import pyarrow.compute as pc

from cogfit_science.numerics.arrays import Flags, repeated
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.trials.exports import parts
from cogfit_science.trials.exports.program import Program
from cogfit_science.trials.participants import number_runs
from cogfit_science.trials.practice import KEEP, names_practice
from cogfit_science.trials.roles import Columns
from cogfit_science.trials.sheet import Sheet

_COUNTER = re.compile(r"[._ ]this ?N$", re.IGNORECASE)
_SHORT = 0.25
"""A first loop with under this share of the trials may well be practice, whatever its name."""


def _parts(sheet: Sheet) -> list[parts.Part]:
    """A mouse has a `time` where a keyboard has an `rt`."""
    clicks = parts.parts_of(sheet, score="corr", response="keys", rt="time")
    return parts.parts_of(sheet, score="corr", response="keys") + clicks


def _prepare(sheet: Sheet) -> None:
    _unwrap_key_presses(sheet)
    if date := sheet.column_like("date"):  # It is when the run began.
        number_runs(sheet, ~repeated(sheet.labels(date).codes) & ~sheet.equals(date, ""))


def _unwrap_key_presses(sheet: Sheet) -> None:
    """A keyboard that stores all keys writes even one press as a list, such as `['left']`."""
    for column in sheet.dataset.columns:
        if column.lower().endswith((".rt", ".keys", ".time", ".corr")) and sheet.starts_with(column, r"\["):
            sheet.put(
                column, pc.replace_substring_regex(sheet.dataset.cells[column], r"""^\[['"]?([^,'"]+)['"]?\]$""", r"\1")
            )


def _practice(sheet: Sheet, columns: Columns) -> Flags | None:
    loops = {name: sheet.kept & ~sheet.holds(name, [None]) for name in sheet.dataset.columns if _COUNTER.search(name)}
    loops = {name: rows for name, rows in loops.items() if 0 < rows.sum() < sheet.kept.sum()}
    if named := {name: rows for name, rows in loops.items() if names_practice(name)}:
        practice: Flags = np.logical_or.reduce(list(named.values()))
        if 2 * practice.sum() > sheet.kept.sum():
            message = f"Most trials are in {listed(named)}, which is named as practice. Pick a loop with select.where"
            raise InputError(f'{message}, as "{min(named)}": {{"min": 0}}, or {KEEP}.', at=("select", "where"))
        return practice
    if len(loops) > 1:
        first, main = min(loops, key=lambda name: loops[name].argmax()), max(loops, key=lambda name: loops[name].sum())
        short, long = loops[first].sum(), loops[main].sum()
        if short < _SHORT * long and not (loops[first] & loops[main]).any():
            counts = f"{short:,} trials in the loop {quoted(_COUNTER.sub('', first))}"
            raise InputError(
                f"There are {counts} before {long:,} in {quoted(_COUNTER.sub('', main))}, and the first may be "
                f'practice. Leave them out with select.where, as "{main}": {{"min": 0}}, or {KEEP}.',
                at=("select", "where"),
            )
    return None


PSYCHOPY = Program(
    "PsychoPy",
    recognises=lambda sheet: bool(_parts(sheet)),
    prepare=_prepare,
    roles=lambda sheet, given: parts.roles(sheet, given, _parts(sheet)),
    screens=parts.not_run,
    practice=_practice,
    task="expName",
)
