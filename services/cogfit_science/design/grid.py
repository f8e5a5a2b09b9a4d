"""The cells that a group's trials fall into: one for each combination of the formulas' variables."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cogfit_science.design.model import ACCUMULATOR, MATCH, Model
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.variables import coded, natural_order, stored

MATCHES = ["false", "true"]


@dataclass(frozen=True)
class Grid:
    """A row for each accumulator of each cell. Levels are in their natural order, whichever is the reference."""

    variables: dict[str, Factor | Floats]
    means: dict[str, float]
    """Of the covariates, over the trials."""
    rows: int

    @property
    def identity(self) -> Hashable:
        own = (
            (tuple(v.levels), v.codes.tobytes()) if isinstance(v, Factor) else v.tobytes()
            for v in self.variables.values()
        )
        return *own, *self.means.values()

    def distinct(self, names: Iterable[str]) -> tuple["Grid", Ints]:
        """A row for each combination of some variables, with other covariates at their means; and each row's."""
        names = list(names)
        _, firsts, which = np.unique(
            _combined((self.variables[name] for name in names), self.rows), return_index=True, return_inverse=True
        )
        variables: dict[str, Factor | Floats] = {name: np.full(len(firsts), mean) for name, mean in self.means.items()}
        return Grid(
            variables | {name: _taken(self.variables[name], firsts) for name in names}, self.means, len(firsts)
        ), which

    def labels(self, names: Iterable[str], row: int) -> dict[str, str]:
        own = ((name, self.variables[name]) for name in names)
        return {name: v.levels[v.codes[row]] if isinstance(v, Factor) else repr(float(v[row])) for name, v in own}


def find_cells(model: Model, is_factor: Mapping[str, bool], trials: Trials) -> tuple[Grid, Ints]:
    """And each trial's cell. A trial that is not scored, and is like none that is, goes into the first."""
    counted, own = scored(trials), dict[str, Factor | Floats]()
    for name, kind in is_factor.items():
        if name not in model.built_in:
            values = stored(trials, name)
            own[name] = _factor(pa.array(values, from_pandas=True), counted) if kind else values.astype(float)
    by_answer = ACCUMULATOR in model.built_in and ACCUMULATOR in is_factor
    answers = coded(trials["answer"], model.responses) if by_answer else np.zeros(len(counted), dtype=np.int64)
    right = Factor(list(model.responses), answers)

    keys = _combined([*own.values(), right], len(counted))
    present, firsts = np.unique(keys[counted], return_index=True)
    cells = np.searchsorted(present, keys) % len(present)
    rows = np.flatnonzero(counted)[firsts].repeat(model.accumulators)
    variables = {name: _taken(values, rows) for name, values in own.items()}
    place = np.arange(len(rows)) % model.accumulators
    if model.built_in:
        variables[MATCH] = Factor(MATCHES, (place == 0).astype(np.int64))
        variables[ACCUMULATOR] = Factor(right.levels, in_turn(right.codes[rows], place))
    means = {name: float(np.sort(v[counted]).mean()) for name, v in own.items() if not isinstance(v, Factor)}
    return Grid(variables, means, len(rows)), np.where(present[cells] == keys, cells, 0)


def in_turn(answers: Ints, places: Ints) -> Ints:
    """The response at each place among a cell's accumulators: the right one, and then the others in order."""
    return np.where(places == 0, answers, places - (places <= answers))


def _factor(values: pa.Array, counted: Flags) -> Factor:
    encoded = values.cast(pa.string()).dictionary_encode(null_encoding="encode")
    labels, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    levels = sorted((labels[code] for code in np.unique(codes[counted])), key=natural_order)
    place = {level: code for code, level in enumerate(levels)}
    return Factor(levels, np.array([place.get(label, len(levels)) for label in labels])[codes])


def _combined(variables: Iterable[Factor | Floats], rows: int) -> Ints:
    keys = np.zeros(rows, dtype=np.int64)
    for values in variables:
        codes = values.codes if isinstance(values, Factor) else np.unique(values, return_inverse=True)[1]
        keys = keys * (codes.max() + 1) + codes
        keys = np.unique(keys, return_inverse=True)[1] if keys.max() > rows else keys
    return keys


def _taken(values: Factor | Floats, rows: Ints) -> Factor | Floats:
    return Factor(values.levels, values.codes[rows]) if isinstance(values, Factor) else values[rows]
