"""What a fit reports: each parameter and derived quantity in each of its cells, and each formula's coefficients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design_matrix import DesignMatrix, labelled, term_name
from cogfit_science.design.grid import Grid
from cogfit_science.design.layout import Kind
from cogfit_science.design.model import Model
from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import InputError

MOST_CELLS = 500


class Quantity(NamedTuple):
    parameter: str
    levels: dict[str, str]
    term: str | None
    kind: Kind
    which: int
    """Among the model's parameters, or its derived quantities."""
    weights: Floats
    """On the whole basis: for each parameter that it depends on, those that give its value on its formula's scale."""

    @property
    def name(self) -> str:
        return term_name(self.parameter, self.term) if self.term else labelled(self.parameter, self.levels)


def quantities(model: Model, spreads: Sequence[DesignMatrix], grid: Grid) -> list[Quantity]:
    def whole(own: dict[int, Floats], rows: int) -> Floats:
        return np.hstack([own.get(k, np.zeros((rows, len(spread.basis)))) for k, spread in enumerate(spreads)])

    found = []
    sources = [(p.name, Kind.VALUE, k, [k]) for k, p in enumerate(model.parameters)]
    sources += [(d.name, Kind.DERIVED, k, list(map(model.names.index, d.of))) for k, d in enumerate(model.derived)]
    for name, kind, which, of in sources:
        factors = list(dict.fromkeys(factor for k in of for factor in spreads[k].reference))
        cells, _ = grid.distinct(factors)
        if cells.rows > MOST_CELLS:
            message = f"The formulas give {name} a value in {cells.rows:,} cells, and a fit may have {MOST_CELLS}."
            raise InputError(message, at=("model", "parameters"))
        weights = whole({k: spreads[k].weights_in(cells) for k in of}, cells.rows)
        found += [Quantity(name, cells.labels(factors, row), None, kind, which, w) for row, w in enumerate(weights)]
    for k, spread in enumerate(spreads):
        if spread.varies:
            weights = whole({k: spread.weights_of(np.eye(len(spread.terms)))}, len(spread.terms))
            name, terms = spread.parameter.name, zip(spread.terms, weights, strict=True)
            found += [Quantity(name, {}, term, Kind.COEFFICIENT, k, w) for term, w in terms]
    return found
