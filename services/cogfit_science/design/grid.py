"""The cells that a participant's trials fall into: one for each combination of the formulas' variables."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.model import ACCUMULATOR, MATCH, Model
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.variables import coded, coefficient_order, stored

MATCHES = ["false", "true"]


@dataclass(frozen=True)
class Grid:
    """Rows of the formulas' variables. A factor's levels are in their natural order, whichever is the reference."""

    variables: dict[str, Factor | Floats]
    means: dict[str, float]
    """Each covariate's mean over the trials."""
    rows: int

    def distinct(self, names: Iterable[str]) -> tuple[Grid, Ints]:
        """Returns a row for each combination of some variables, and which of them each of this grid's rows has.

        Any other covariates are at their means.
        """
        names = list(names)
        keys = _combined((self.variables[name] for name in names), self.rows)
        _, firsts, combinations = np.unique(keys, return_index=True, return_inverse=True)
        variables: dict[str, Factor | Floats] = {name: np.full(len(firsts), mean) for name, mean in self.means.items()}
        variables |= {name: _taken(self.variables[name], firsts) for name in names}
        return Grid(variables, self.means, len(firsts)), combinations

    def labels(self, names: Iterable[str], row: int) -> dict[str, str]:
        named = ((name, self.variables[name]) for name in names)
        return {name: v.levels[v.codes[row]] if isinstance(v, Factor) else repr(float(v[row])) for name, v in named}


class CellTable(NamedTuple):
    """The cells that some trials have."""

    grid: Grid
    """It has a row for each accumulator of each cell."""
    answers: Ints
    by_name: bool
    conditions: Ints
    """These three are as in `Cells`."""

    @property
    def identity(self) -> Hashable:
        columns = (
            (tuple(v.levels), v.codes.tobytes()) if isinstance(v, Factor) else v.tobytes()
            for v in self.grid.variables.values()
        )
        return self.by_name, self.answers.tobytes(), *columns, *self.grid.means.values()


def names_matter(model: Model, variables: Iterable[str]) -> bool:
    """Says whether the responses must be coded by name, because the model or its formulas can favour one."""
    return model.favours_responses or ACCUMULATOR in model.built_in.intersection(variables)


def find_cells(
    model: Model, is_factor: Mapping[str, bool], trials: Trials, items: Sequence[str] = ()
) -> tuple[CellTable, Ints]:
    """Returns the cells, and each trial's. A trial that is not scored, and is like none that is, goes in the first.

    Variables of `items` make cells as factors do, but like covariates they make no conditions.
    """
    items = [name for name in items if name not in is_factor]
    is_factor = {**is_factor, **dict.fromkeys(items, True)}
    counted, columns = scored(trials), dict[str, Factor | Floats]()
    for name in (name for name in is_factor if name not in model.built_in):
        values = stored(trials, name)
        columns[name] = (
            _factor(pa.array(values, from_pandas=True), counted) if is_factor[name] else values.astype(float)
        )
    by_name = "answer" in trials and names_matter(model, is_factor)
    answers = coded(trials["answer"], model.responses) if by_name else np.zeros(len(counted), dtype=np.int64)
    answer = Factor(list(model.responses), answers)

    keys = _combined([*columns.values(), answer], len(counted))
    present, firsts = np.unique(keys[counted], return_index=True)
    cells, examples = np.searchsorted(present, keys) % len(present), np.flatnonzero(counted)[firsts]
    rows = examples.repeat(model.accumulators)
    variables = {name: _taken(values, rows) for name, values in columns.items()}
    if MATCH in model.built_in:
        responses = np.arange(len(rows)) % model.accumulators
        variables[MATCH] = Factor(MATCHES, (responses == answers[rows]).astype(np.int64))
        variables[ACCUMULATOR] = Factor(answer.levels, responses)
    means = {name: float(np.sort(v[counted]).mean()) for name, v in columns.items() if not isinstance(v, Factor)}
    named = (*(values for name, values in columns.items() if name not in items), answer)
    factors, conditions = (_taken(v, examples) for v in named if isinstance(v, Factor)), cells[examples]
    if means or items:
        conditions = np.unique(_combined(factors, len(examples)), return_inverse=True)[1]
    table = CellTable(Grid(variables, means, len(rows)), answers[examples], by_name, conditions)
    return table, np.where(present[cells] == keys, cells, 0)


def _factor(values: pa.Array, counted: Flags) -> Factor:
    encoded = values.cast(pa.string()).dictionary_encode(null_encoding="encode")
    labels, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    levels = sorted((labels[code] for code in np.unique(codes[counted])), key=coefficient_order)
    code_of = {level: code for code, level in enumerate(levels)}
    return Factor(levels, np.array([code_of.get(label, len(levels)) for label in labels])[codes])


def _combined(variables: Iterable[Factor | Floats], rows: int) -> Ints:
    """Gives each row a key, which sorts as its values do."""
    keys = np.zeros(rows, dtype=np.int64)
    for values in variables:
        codes = values.codes if isinstance(values, Factor) else np.unique(values, return_inverse=True)[1]
        keys = keys * (codes.max() + 1) + codes
        keys = np.unique(keys, return_inverse=True)[1] if keys.max() > rows else keys
    return keys


def _taken(values: Factor | Floats, rows: Ints) -> Factor | Floats:
    return Factor(values.levels, values.codes[rows]) if isinstance(values, Factor) else values[rows]
