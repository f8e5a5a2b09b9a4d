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
from cogfit_science.trials.factors import Factor, is_factor, require_codes
from cogfit_science.trials.roles import existing
from cogfit_science.trials.sheet import Sheet

_NUMBER = re.compile(r"(^-?[.,]\d+|(?:^-)?\d+(?:[.,]\d+)?)")
NO_LEVEL = ("", "na", "nan", "n/a")
"""In a formula's variable only these are missing, since a word such as "none" may be a level."""


class Wanted(NamedTuple):
    """A variable that a model's formulas take from the data."""

    kind: str | None
    """This is "factor" or "numeric" if a formula says which, and otherwise the values decide."""
    at: tuple[str, ...]
    """This path leads to the formula that names the variable, for error messages."""


def read_variables(
    sheet: Sheet, formula: Formula, reference: Mapping[str, str], at: Sequence[str] = ("formula",)
) -> dict[str, Factor | Floats]:
    """Read each variable of a formula, and exclude the rows that lack one."""
    for name in reference:
        if name not in formula.kinds:
            message = f"The formula has no {quoted(name)}. {choices(name, formula.kinds)}"
            raise InputError(message, at=("reference", name))
    columns = {name: existing(sheet, name, "formula") for name in formula.kinds}
    for column in columns.values():
        sheet.exclude(sheet.labels(column).where(NO_LEVEL.__contains__), f"{column} is missing")
    variables: dict[str, Factor | Floats] = {}
    for name, column in columns.items():
        words = set(map(cells.folded, sheet.labels(column).among(sheet.kept)))
        kind = formula.kinds[name] or ("factor" if name in reference else None)
        is_whole = all(word.lstrip("-").isdecimal() for word in words)
        is_text = not cells.mostly_numeric(words)
        if is_factor(kind, len(words), is_text=is_text, is_whole=is_whole):
            if not (kind or is_text):
                require_codes(name, words, sheet.words(column), at)
            variables[name] = _factor(sheet, column, name, reference.get(name))
        else:
            variables[name] = numbers = sheet.numbers(column)
            sheet.exclude(np.isnan(numbers), f"{column} is missing")
    return variables


def read_for_model(
    sheet: Sheet, wanted: Mapping[str, Wanted], roles: Trials, taken: Collection[str], counted: Flags
) -> Trials:
    """Read the variables of a model's formulas, as labels or as numbers.

    Only the rows that are `counted` need a value. Those without one get a reason for exclusion, but stay kept.
    A variable may be one of the `roles`, if no column has its name. One whose name is `taken` gets a ~ before it.
    """
    variables: Trials = {}
    kept, sheet.kept = sheet.kept, counted.copy()
    present = {cells.folded(column): column for column in sheet.dataset.columns}
    for name, variable in wanted.items():
        if name in roles and cells.folded(name) not in present:
            sheet.exclude(roles[name] == np.inf, f"{name} is missing")
            continue
        column = present.get(cells.folded(f"~{name}")) or existing(sheet, name, *variable.at)
        values = read_variables(sheet, Formula(True, (), {column: variable.kind}), {}, variable.at)[column]
        key = f"~{name}" if name in taken else name
        if isinstance(values, Factor):
            sheet.refuse(sheet.labels(column).where(lambda text: len(text) > LONGEST_TEXT), column, "is too long.")
            variables[key] = np.array([*values.levels, None], dtype=object)[values.codes]
        else:
            variables[key] = values
    sheet.kept = kept
    return variables


def stored(trials: Trials, name: str) -> NDArray[Any]:
    """Return a formula's variable, under whichever name `read_for_model` gave it."""
    return trials[stored_name(name, trials)]


def stored_name(name: str, columns: Collection[str]) -> str:
    return f"~{name}" if f"~{name}" in columns else name


def coded(labels: NDArray[Any], levels: Sequence[str]) -> Ints:
    """Return each label's index among the levels, or 0 for a label that is missing."""
    codes: Ints = pc.index_in(pa.array(labels, pa.string(), from_pandas=True), pa.array(levels)).fill_null(0).to_numpy()
    return codes.astype(np.int64)


def natural_order(label: str) -> list[tuple[float, str]]:
    """Return a key for sorting, by which session 10 comes after session 2, 0.5 after 0.25, and 1 after -1."""
    parts = _NUMBER.split(cells.folded(label))
    return [(float(part.replace(",", ".")) if k % 2 else 0, part) for k, part in enumerate(parts)]


def coefficient_order(label: str) -> list[tuple[int, str]]:
    """Return the key by which a fit lists a factor's coefficients. Stored draws are in this order, so it is fixed."""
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
    code_of = {key: code for code, key in enumerate(keys)}
    codes = np.array([code_of.get(cells.folded(level), -1) for level in labels.levels])
    return Factor([spellings[key] for key in keys], codes[labels.codes])
