"""Splits what a job has read into outcomes, each of which gets a model of its own.

A parameter's cells are kept apart, since an effect that raises the right answer's rate and lowers the wrong one's
would otherwise cancel.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cogfit_science.design import contrasts
from cogfit_science.design.design_matrix import labelled, term_name
from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.tasks.effects.reader import ROW, TERM, Reader, cell_columns, column_of, parameter_of
from cogfit_science.tasks.effects.spec import EffectsSpec, Family
from cogfit_science.tasks.fit import caveats
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.roles import existing
from cogfit_science.trials.selection import Selection, number_fits
from cogfit_science.trials.sheet import Labels, Sheet

_MOST_OUTCOMES = 1000


class Outcome(NamedTuple):
    name: str
    asked_as: str
    """The entry of the spec's `outcomes` that this is, or is a cell of."""
    family: Family
    values: Floats
    rows: Ints
    """Each value's place in the sheet."""
    people: Ints
    """Each value's place among the selection's participants."""
    variables: contrasts.Variables


def name_of(base: str, levels: dict[str, str]) -> str:
    """Names a cell or a term as fits do. A blank level does not apply."""
    levels = {column: level for column, level in levels.items() if level}
    return labelled(term_name(base, levels.pop(TERM)) if TERM in levels else base, levels)


def columns_to_split_by(spec: EffectsSpec, sheet: Sheet, variables: contrasts.Variables) -> list[str]:
    in_formula = set(map(cells.folded, variables))
    if spec.by is None:
        return [column for column in cell_columns(sheet) if cells.folded(column) not in in_formula]
    for index, name in enumerate(spec.by):
        if cells.folded(name) in in_formula:
            raise InputError(f"{quoted(name)} is in the formula, so it cannot also be in by.", at=("by", index))
    return list(dict.fromkeys(existing(sheet, name, "by", index) for index, name in enumerate(spec.by)))


def split(spec: EffectsSpec, reader: Reader, chosen: Selection, by: list[str], *, has_draws: bool) -> list[Outcome]:
    """Leaves out the parameters and cells that have nothing to test, unless the spec names nothing else of theirs."""
    sheet, outcomes = reader.sheet, list[Outcome]()
    rows, people = chosen.trials[ROW].to_numpy(), np.repeat(np.arange(len(chosen.keys)), chosen.sizes)
    for index, (asked, family) in enumerate(reader.families.items()):
        values, count = chosen.trials[column_of(asked)].to_numpy(), len(outcomes)
        for name, kept in _cells(sheet, asked, rows, ~np.isnan(values), by, at=("outcomes", index)):
            if not caveats.holds_estimates(sheet) or _varies(sheet, values[kept], rows[kept], has_draws):
                variables = _within(reader.variables, rows[kept])
                outcomes.append(Outcome(name, asked, family, values[kept], rows[kept], people[kept], variables))
            if len(outcomes) > _MOST_OUTCOMES:
                raise InputError(f"This makes more than {_MOST_OUTCOMES:,} models.", at=("by",))
        if spec.outcomes and len(outcomes) == count:
            raise InputError(_why_untestable(sheet, asked), at=("outcomes", index))
    if not outcomes:
        raise InputError("No parameter varies.", at=("outcomes",))
    return outcomes


def _cells(
    sheet: Sheet, asked: str, rows: Ints, known: Flags, by: list[str], at: tuple[str, int]
) -> Iterator[tuple[str, Flags]]:
    """Yields each cell's name, and which of the rows it has. A name has only the levels that set it apart."""
    base = parameter_of(sheet, asked) if caveats.holds_estimates(sheet) else asked
    labels, alike = {column: sheet.labels(column) for column in by}, Labels([""], np.zeros_like(rows))
    numbers, firsts = number_fits([Labels(of.levels, of.codes[rows]) for of in labels.values()] or [alike], known)
    levels = [{column: of.levels[of.codes[rows[first]]] for column, of in labels.items()} for first in firsts]
    if base != asked and levels:
        if asked not in (names := [name_of(base, cell) for cell in levels]):
            raise InputError(f"{base} has no cell or term {quoted(asked)}. {choices(asked, names)}", at=at)
        yield asked, known & (numbers == names.index(asked))
        return
    # A fixed cell has no values here, but is still one that the others differ from.
    of_base = sheet.kept & sheet.equals("parameter", base) if caveats.holds_estimates(sheet) else sheet.kept
    differing = [column for column, of in labels.items() if len(of.among(of_base)) > 1]
    for number, cell in enumerate(levels):
        yield name_of(base, {column: cell[column] for column in differing}), known & (numbers == number)


def _varies(sheet: Sheet, estimates: Floats, rows: Ints, has_draws: bool) -> bool:
    """Values that everyone shares are one estimate and not many, unless posterior draws carry its uncertainty."""
    of_cells = np.zeros((len(rows), 1), np.int64), *(sheet.labels(c).codes[rows] for c in cell_columns(sheet))
    cell_count = len(np.unique(np.column_stack(of_cells), axis=0))
    return has_draws or len(np.unique(estimates)) > cell_count or len(rows) == cell_count


def _why_untestable(sheet: Sheet, asked: str) -> str:
    if not caveats.holds_estimates(sheet):
        return f"{asked} has no values."
    rows = sheet.equals("parameter", parameter_of(sheet, asked))
    if not (rows & sheet.kept).any():
        reason = sheet.reasons.levels[sheet.reasons.codes[rows][0]]
        return f"Every row of {asked} was left out, the first because {reason}."
    return f"{asked} is fixed, shared or undetermined, so no estimates of it differ between people."


def _within(variables: contrasts.Variables, rows: Ints) -> dict[str, Factor | Floats]:
    """Returns the variables at these rows, without the levels that the rows lack."""
    restricted: dict[str, Factor | Floats] = {}
    for name, values in variables.items():
        if isinstance(values, Factor):
            present, codes = np.unique(values.codes[rows], return_inverse=True)
            restricted[name] = Factor([values.levels[code] for code in present], codes)
        else:
            restricted[name] = values[rows]
    return restricted
