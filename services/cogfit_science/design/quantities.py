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
    index_in_model: int
    """Its place among the model's parameters, or among its derived quantities."""
    weights: Floats
    """Over the whole basis, they give the linked value of each parameter that the quantity depends on."""

    @property
    def name(self) -> str:
        return term_name(self.parameter, self.term) if self.term else labelled(self.parameter, self.levels)


def quantities(model: Model, matrices: Sequence[DesignMatrix], grid: Grid) -> list[Quantity]:
    def over_whole_basis(weights: dict[int, Floats], rows: int) -> Floats:
        return np.hstack([weights.get(k, np.zeros((rows, len(matrix.basis)))) for k, matrix in enumerate(matrices)])

    reported = []
    sources = [(p.name, Kind.VALUE, k, [k]) for k, p in enumerate(model.parameters)]
    sources += [(d.name, Kind.DERIVED, k, list(map(model.names.index, d.of))) for k, d in enumerate(model.derived)]
    for name, kind, index, parameters in sources:
        factors = list(dict.fromkeys(factor for k in parameters for factor in matrices[k].reference))
        cells, _ = grid.distinct(factors)
        if cells.rows > MOST_CELLS:
            message = f"The formulas give {name} a value in {cells.rows:,} cells, and a fit may have {MOST_CELLS}."
            raise InputError(message, at=("model", "parameters"))
        weights = over_whole_basis({k: matrices[k].weights_in(cells) for k in parameters}, cells.rows)
        reported += [Quantity(name, cells.labels(factors, row), None, kind, index, w) for row, w in enumerate(weights)]
    for k, matrix in enumerate(matrices):
        if matrix.varies:
            weights = over_whole_basis({k: matrix.weights_of(np.eye(len(matrix.terms)))}, len(matrix.terms))
            name, terms = matrix.parameter.name, zip(matrix.terms, weights, strict=True)
            reported += [Quantity(name, {}, term, Kind.COEFFICIENT, k, w) for term, w in terms]
    return reported
