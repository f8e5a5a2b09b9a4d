"""The population's value of a parameter or a derived quantity in a cell, as a function of the means mu.

    value = g^-1(x' beta),        beta = offset + weights mu

x is the cell's row of the design matrix, with covariates at their means over the study's trials, and g is the
parameter's link. People are normal on that scale, so this is the median participant's value. A derived quantity is
computed from those values of its parameters. An average over cells is taken of x, and so on the link's scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.design.design_matrix import DesignMatrix
from cogfit_science.design.grid import Grid
from cogfit_science.design.model import Model
from cogfit_science.inference.bayes.population import Population, name_of
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link


class Cell(NamedTuple):
    """Its `links`, `offsets` and `weights` are by parameter. Only a derived quantity has several."""

    name: str
    levels: dict[str, str]
    links: Sequence[Link]
    offsets: Floats
    weights: Floats

    def values(self, model: Model, means: Floats) -> Floats:
        """Returns the value on the natural scale, for each row of `means`."""
        linked = self.offsets + means @ self.weights.T
        natural = np.column_stack([link.natural(column) for link, column in zip(self.links, linked.T, strict=True)])
        derived = [quantity.name for quantity in model.derived]
        if self.name not in derived:
            return natural[:, 0]
        from cogfit_science.numerics.batches import evaluate_each

        return evaluate_each(model.kernels().derived, natural, np.array([float(derived.index(self.name))]))


class PopulationCells:
    def __init__(self, design: Design, population: Population) -> None:
        self.model, self._population = design.model, population
        self._matrices = {matrix.parameter.name: matrix for matrix in design.matrices}
        self._offsets, self._weights = population.all_terms(design)

    @property
    def terms(self) -> dict[str, Cell]:
        """The population's mean of each formula's terms, on that formula's scale."""
        names = enumerate(self._population.all_names)
        return {
            name: Cell(name, {}, [Link.IDENTITY], self._offsets[[k]], self._weights[[k]])
            for k, name in names
            if name not in self._matrices
        }

    def covariates(self, name: str) -> list[str]:
        """Lists the covariates on which a parameter or a derived quantity depends."""
        return list({v: None for m in self._sources(name) for v in m.formula.kinds if v not in m.reference})

    def of(self, name: str, covariates: Mapping[str, float] = {}) -> list[Cell]:
        """Returns the cells that the study has of a parameter or derived quantity, at these values of covariates."""
        sources = self._sources(name)
        factors = list(dict.fromkeys(factor for matrix in sources for factor in matrix.reference))
        grid, _ = sources[0].grid.distinct(factors)
        grid = replace(grid, variables=grid.variables | {v: np.full(grid.rows, at) for v, at in covariates.items()})
        passed = sources if name in self._matrices else list(self._matrices.values())
        offsets = np.tile([_held(matrix) for matrix in passed], (grid.rows, 1))
        weights, links = np.zeros((*offsets.shape, len(self._population.terms))), [Link.IDENTITY] * len(passed)
        for k, matrix in enumerate(passed):
            if matrix in sources and matrix.setting.bounds:
                links[k] = matrix.parameter.formula_link
                offsets[:, k], weights[:, k] = self._linked(matrix, grid)
        return [Cell(name, grid.labels(factors, row), links, offsets[row], weights[row]) for row in range(grid.rows)]

    def _sources(self, name: str) -> list[DesignMatrix]:
        parts = next((quantity.of for quantity in self.model.derived if quantity.name == name), (name,))
        return [self._matrices[part] for part in parts]

    def _linked(self, matrix: DesignMatrix, grid: Grid) -> tuple[Floats, Floats]:
        places = [self._population.all_names.index(name_of(matrix, term)) for term in matrix.terms]
        rows = matrix.rows_in(grid)
        return rows @ self._offsets[places], rows @ self._weights[places]


def averaged(cells: Sequence[Cell]) -> Cell:
    offsets, weights = np.mean([cell.offsets for cell in cells], 0), np.mean([cell.weights for cell in cells], 0)
    return cells[0]._replace(offsets=offsets, weights=weights)


def _held(matrix: DesignMatrix) -> float:
    """Returns a fixed parameter's value, or one that may stand in where a free parameter does not matter."""
    return float(matrix.parameter.typical if matrix.setting.fixed is None else matrix.setting.fixed)
