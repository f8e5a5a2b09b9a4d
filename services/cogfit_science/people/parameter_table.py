"""A table of people's parameters: a column for each, or a row for each, as in a fit's estimates."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from cogfit_science.files import cells
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Floats, repeated
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.trials.roles import PARTICIPANT, named_like
from cogfit_science.trials.selection import ONE_PERSON, number_fits
from cogfit_science.trials.sheet import Labels, Sheet

_AT = ("values",)


def read_parameters(
    dataset: Dataset, bounds: Mapping[str, tuple[float, float]], known: Collection[str]
) -> tuple[pa.Table, dict[str, Floats], list[str]]:
    """Return each person's keys, the values of those parameters in `bounds` that the table has, and warnings.

    The keys are the participant and any columns between that and the first parameter. `known`
    are the names that may be passed over in silence.
    """
    sheet, spelled = Sheet(dataset), {cells.folded(name): name for name in dataset.columns}
    # Case matters only between names that differ in nothing else, such as F and f.
    exact = {a for a in bounds for b in known if a != b and cells.folded(a) == cells.folded(b)}
    if long := {"parameter", "estimate"} <= set(spelled):
        names = spelled["parameter"]
        rows = {name: sheet.equals(names, name) if name in exact else sheet.holds(names, [name]) for name in bounds}
        sources = {name: spelled["estimate"] for name in bounds if rows[name].any()}
        others = sheet.labels(spelled["parameter"]).levels
    else:
        columns = {name: name if name in exact else spelled.get(cells.folded(name), name) for name in bounds}
        sources = {name: column for name, column in columns.items() if column in dataset.columns}
        rows, others = dict.fromkeys(sources, sheet.kept), dataset.columns
    if not sources:
        raise InputError(f"The table has none of the parameters {listed(bounds)}; it has {listed(others)}.", at=_AT)

    factors = _factors(sheet, [spelled["parameter"]] if long else list(sources.values()), known)
    if long and any(not labels.levels[code] for labels in factors.values() for code in set(labels.codes.tolist())):
        message = "These estimates have a value for each cell of a formula. Name the fit's job and table instead"
        raise InputError(f"{message}, or give each term a column, such as v:match[true].", at=_AT)
    people, firsts = number_fits(list(factors.values()), sheet.kept)
    values = {}
    for name, column in sources.items():
        numbers, (lowest, highest), given = sheet.numbers(column), bounds[name], np.flatnonzero(rows[name])
        outside = rows[name] & ((numbers < lowest) | (numbers > highest))
        sheet.refuse(outside, column, f"is no value for {name}, which must lie from {lowest:g} to {highest:g}.")
        sheet.refuse(repeated(people, rows[name]), column, f"is a second value of {name} for the same participant.")
        values[name] = np.full(len(firsts), np.nan)
        values[name][people[given]] = numbers[given]

    used = {*map(cells.folded, (*known, *factors, *named_like(sheet, PARTICIPANT)))}
    unused = [name for name in others if cells.folded(name) not in used]
    warnings = [f"The table of values also has {listed(unused, 8)}, which the model does not."] if unused else []
    return pa.table({name: labels.texts(firsts) for name, labels in factors.items()}), values, warnings


def _factors(sheet: Sheet, value_columns: list[str], known: Collection[str]) -> dict[str, Labels]:
    columns, named = sheet.dataset.columns, named_like(sheet, PARTICIPANT)
    if len(named) > 1:
        raise InputError(f"More than one column could be participant: {listed(named)}.", at=_AT)
    if not named:  # Either each row is a person, or all the rows are one.
        count = len(sheet.rows) if cells.folded(value_columns[0]) != "parameter" else 1
        names = [str(number) for number in range(int(ONE_PERSON), count + 1)]
        return {"participant": Labels(names, np.arange(len(sheet.rows)) % count)}
    sheet.refuse(sheet.equals(named[0], ""), named[0], "names no participant.")
    between = columns[columns.index(named[0]) + 1 : min(map(columns.index, value_columns))]
    return {"participant": sheet.labels(named[0])} | {name: sheet.labels(name) for name in between if name not in known}
