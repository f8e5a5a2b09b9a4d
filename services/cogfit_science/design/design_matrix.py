"""One parameter's design matrix over a participant's cells.

With X for the matrix, g for the parameter's link and beta for the formula's coefficients, the values in the cells are
g^-1(X beta). A method does not move beta. It moves the values x in as many cells, the basis, whose rows X_b of X are
independent. Then

    beta = X_b^-1 g(x),   and the cells' linked values are W g(x),   where the weights are W = X X_b^-1.

So bounds and priors mean what they do without a formula, whichever level is the reference. The effects of a
cell's items, if the formula has any, are added to its linked value. So the basis has the values for a typical item.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from cogfit_science.design import contrasts, transforms
from cogfit_science.design.grid import Grid
from cogfit_science.design.model import MATCH
from cogfit_science.design.parameters import Parameter
from cogfit_science.design.settings import Setting
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.links import Link
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.trials.factors import Factor

MOST_TERMS = 60
_ROUNDING = 1e-9


def labelled(name: str, levels: Mapping[str, str]) -> str:
    return f"{name}[{', '.join(f'{factor}={level}' for factor, level in sorted(levels.items()))}]" if levels else name


def term_name(parameter: str, term: str) -> str:
    return f"{parameter}:{term}"


def item_name(parameter: str, variable: str, level: str) -> str:
    return term_name(parameter, f"{variable}[{level}]")


class DesignMatrix:
    def __init__(self, parameter: Parameter, setting: Setting, grid: Grid) -> None:
        self.parameter, self.setting, self.formula, self.grid = parameter, setting, setting.terms, grid
        self.varies, self.reference = setting.varies, setting.levels
        self.link = parameter.formula_link if self.varies else Link.IDENTITY
        cells, self.slots = grid.distinct([*sorted(self.formula.kinds), *self.formula.items])
        """Each row's slot. Rows share one if the formula cannot tell them apart."""
        self.items = {name: v for name in self.formula.items if isinstance(v := cells.variables[name], Factor)}
        """Each slot's item, for each variable that has random intercepts."""
        coefficients = list(islice(contrasts.coefficients(self.formula, self._coded(cells.variables)), MOST_TERMS + 1))
        if len(coefficients) > MOST_TERMS:
            message = f"This formula has more than {MOST_TERMS} coefficients. Is a covariate being read as a factor?"
            raise InputError(message, at=("model", "parameters", parameter.name, "formula"))
        self.terms, matrix = contrasts.design(self.formula, self._coded(cells.variables), cells.rows, setting.coding)
        self.term_variables = [tuple(self.formula.variable(part.name) for part in parts) for parts in coefficients]
        self._sizes = np.where(matrix.any(axis=0), np.abs(matrix).max(axis=0), 1)

        self.anchor = anchor = self._anchor(cells) if setting.fixed is not None else matrix[:0]
        anchor_slots = np.flatnonzero((matrix == anchor).all(axis=1)) if len(anchor) else np.zeros(0, dtype=np.int64)
        # The right answer's cells come first, so that none of them rests on errors, which may be lacking.
        right = match.codes if isinstance(match := cells.variables.get(MATCH), Factor) else np.zeros(cells.rows)
        chosen, held = _independent(np.vstack([anchor, matrix]) / self._sizes, len(anchor), right > 0)
        self.basis: Ints = np.sort(
            np.append(chosen - len(anchor), anchor_slots[:1] if len(anchor_slots) else [-1] * held)
        ).astype(int)
        """The slots that a method moves; -1 for a fixed reference cell that no trial is in."""
        self.held = int(np.argmax(self.basis == (anchor_slots[0] if len(anchor_slots) else -1))) if held else None
        """Which of the basis is the fixed reference cell, if one is."""
        self.rows = np.vstack([matrix, anchor])[self.basis]
        self._inverse = np.linalg.pinv(self.rows / self._sizes)
        self.weights = self.weights_of(matrix)
        """W, by slot and basis."""
        self.saturated = len(self.basis) == cells.rows and self.basis[0] == 0 and not self.items
        """Whether every slot is in the basis."""
        self.names = [
            labelled(parameter.name, cells.labels(self.formula.kinds, slot) if slot >= 0 else {"cell": "reference"})
            for slot in self.basis
        ]

    def _coded(self, variables: contrasts.Variables) -> dict[str, Factor | Floats]:
        """Adds the transforms, and puts each factor's reference first, even if this participant lacks that level."""
        coded = transforms.with_transforms(self.formula, variables, self.setting.scaling or {})
        for name, reference in self.reference.items():
            factor = coded[name]
            assert isinstance(factor, Factor)
            levels = list(dict.fromkeys([reference, *(self.setting.summed or {}).get(name, ()), *factor.levels]))
            code_of = {level: code for code, level in enumerate(levels)}
            coded[name] = Factor(levels, np.array([code_of[level] for level in factor.levels])[factor.codes])
        return coded

    def _anchor(self, grid: Grid) -> Floats:
        """Returns the row of the reference cell, with covariates at their means."""
        first = np.zeros(1, dtype=np.int64)
        coded = self._coded(grid.variables | {name: np.array([mean]) for name, mean in grid.means.items()})
        at_reference = {name: Factor(v.levels, first) if isinstance(v, Factor) else v for name, v in coded.items()}
        return contrasts.design(self.formula, at_reference, 1, self.setting.coding)[1]

    def rows_in(self, cells: Grid) -> Floats:
        """Returns X for other cells."""
        return contrasts.design(self.formula, self._coded(cells.variables), cells.rows, self.setting.coding)[1]

    def weights_in(self, cells: Grid) -> Floats:
        return self.weights_of(self.rows_in(cells))

    def weights_of(self, rows: Floats) -> Floats:
        """Turns combinations of the coefficients into those of the basis, or NaN where the cells leave one open."""
        weights = rows / self._sizes @ self._inverse
        misses = np.abs((weights @ self.rows - rows) / self._sizes).max(axis=1)
        sizes = np.abs(weights).max(axis=1, keepdims=True)
        whole = np.rint(weights)
        weights = np.where(np.abs(weights - whole) < _ROUNDING * sizes, whole, weights)
        return np.where((misses > 1e-6 * np.abs(rows / self._sizes).max(axis=1))[:, None], np.nan, weights)

    def expanded(self) -> list[tuple[Parameter, Setting]]:
        """Makes each of the basis a parameter with a setting."""
        parameter, setting = self.parameter, self.setting
        link = Link.LOG if self.link == Link.LOG and not self.saturated else parameter.link
        parameter = replace(parameter, link=link, bounds=self.link.inside(parameter.bounds))
        return [
            (
                replace(parameter, name=name),
                Setting(fixed=setting.fixed)
                if k == self.held or not setting.bounds
                else Setting(free=True, bounds=self.link.inside(setting.bounds), prior=setting.prior),
            )
            for k, name in enumerate(self.names)
        ]

    def basis_at(self, values: Mapping[str, float]) -> Floats:
        """Returns the basis, given the parameter's value, which stands for the intercept, and any of its terms'."""
        name = self.parameter.name
        if not self.varies:
            return np.array([values[name]])
        intercept = values.get(term_name(name, INTERCEPT))
        effects = np.array([0 if term == INTERCEPT else values.get(term_name(name, term), 0) for term in self.terms])
        if intercept is None:
            intercept = self.link.linked(np.clip([values[name]], *self.link.inside(self.parameter.bounds)))[0]
        return self.link.natural(intercept + self.rows @ effects)


def _independent(matrix: Floats, anchors: int, preferred: Flags) -> tuple[Ints, bool]:
    """Picks rows that span the rest and lie far apart, by pivoted Gram-Schmidt.

    If the matrix starts with an anchor that the other rows span, that is picked first, and is reported apart.
    """
    _, sizes, directions = np.linalg.svd(matrix[anchors:], full_matrices=False)
    directions, sizes = directions[sizes > 1e-11 * sizes[0]], sizes[sizes > 1e-11 * sizes[0]]
    rest = matrix @ directions.T
    held = bool(anchors and np.allclose(rest[0] @ directions, matrix[0], rtol=0, atol=1e-7))
    rest, chosen = rest / sizes, list[int]()  # now the same however the factors are coded
    for step in range(len(sizes)):
        lengths = np.square(rest[anchors:]).sum(axis=1)
        lengths *= preferred if lengths[preferred].sum() > 1e-3 else 1
        row = 0 if held and not step else anchors + int(np.argmax(lengths > lengths.max() * (1 - 1e-6)))
        chosen.append(row)
        rest = rest - np.outer(rest @ rest[row], rest[row] / (rest[row] @ rest[row]))
    return np.array(chosen[held:], dtype=np.int64), held
