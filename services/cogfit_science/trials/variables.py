"""The columns that a formula names, as factors or as numbers."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.fields import LONGEST_TEXT
from cogfit_science.specs.formulas import Formula
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.roles import existing
from cogfit_science.trials.sheet import Sheet

MOST_CODES = 10


class Wanted(NamedTuple):
    kind: str | None
    at: tuple[str, ...]
    """The formula that names it."""


def read_variables(sheet: Sheet, formula: Formula, reference: Mapping[str, str]) -> dict[str, Factor | Floats]:
    """Rows that lack one are excluded. A column is a factor if it has text, or only a few whole numbers."""
    for name in reference:
        if name not in formula.kinds:
            message = f"The formula has no {quoted(name)}. {choices(name, formula.kinds)}"
            raise InputError(message, at=("reference", name))
    columns = {name: existing(sheet, name, "formula") for name in formula.kinds}
    for column in columns.values():
        sheet.exclude(sheet.labels(column).where(lambda text: text in ("", "na", "nan", "n/a")), f"{column} is missing")
    found: dict[str, Factor | Floats] = {}
    for name, column in columns.items():
        words = set(map(cells.folded, sheet.labels(column).among(sheet.kept)))
        is_codes = len(words) <= MOST_CODES and all(word.lstrip("-").isdecimal() for word in words)
        is_numbers = cells.mostly_numeric(words)
        kind = formula.kinds[name] or ("numeric" if is_numbers and not is_codes and name not in reference else "factor")
        if kind == "factor":
            found[name] = _factor(sheet, column, name, reference.get(name))
        else:
            found[name] = numbers = sheet.numbers(column)
            sheet.exclude(np.isnan(numbers), f"{column} is missing")
    return found


def read_for_model(
    sheet: Sheet, wanted: Mapping[str, Wanted], roles: Trials, taken: Collection[str], counted: Flags
) -> Trials:
    """Only the rows that are `counted` need a value. Those without one get their reason, but stay kept.

    A variable may be one of the `roles`, if no column has its name. One whose name is `taken` gets a ~ before it.
    """
    found, kept, sheet.kept = {}, sheet.kept, counted.copy()
    for name, (kind, at) in wanted.items():
        present = {cells.folded(column): column for column in sheet.dataset.columns}
        if name in roles and cells.folded(name) not in present:
            sheet.exclude(roles[name] == np.inf, f"{name} is missing")
            continue
        column = present.get(cells.folded(f"~{name}")) or existing(sheet, name, *at)
        values = read_variables(sheet, Formula(True, (), {column: kind}), {})[column]
        if isinstance(values, Factor):
            sheet.refuse(sheet.labels(column).where(lambda text: len(text) > LONGEST_TEXT), column, "is too long.")
        key = f"~{name}" if name in taken else name
        found[key] = (
            np.array([*values.levels, None], dtype=object)[values.codes] if isinstance(values, Factor) else values
        )
    sheet.kept = kept
    return found


def stored(trials: Trials, name: str) -> NDArray[Any]:
    return trials[f"~{name}"] if f"~{name}" in trials else trials[name]


def coded(labels: NDArray[Any], levels: Sequence[str]) -> Ints:
    """A label that is missing gets the code 0."""
    codes: Ints = pc.index_in(pa.array(labels, pa.string(), from_pandas=True), pa.array(levels)).fill_null(0).to_numpy()
    return codes.astype(np.int64)


def natural_order(label: str) -> list[tuple[int, str]]:
    """So that session 10 comes after session 2."""
    return [(len(part), part) if k % 2 else (0, part) for k, part in enumerate(re.split(r"(\d+)", cells.folded(label)))]


def _factor(sheet: Sheet, column: str, name: str, reference: str | None) -> Factor:
    labels = sheet.labels(column)
    spellings = {cells.folded(level): level for level in labels.among(sheet.kept)[::-1]}
    keys = sorted(spellings, key=natural_order)
    if reference is not None:
        if cells.folded(reference) not in spellings:
            message = f"{quoted(name)} has no level {quoted(reference)}. {choices(reference, spellings.values())}"
            raise InputError(message, at=("reference", name))
        keys.insert(0, keys.pop(keys.index(cells.folded(reference))))
    place = {key: code for code, key in enumerate(keys)}
    codes = np.array([place.get(cells.folded(level), -1) for level in labels.levels])
    return Factor([spellings[key] for key in keys], codes[labels.codes])
