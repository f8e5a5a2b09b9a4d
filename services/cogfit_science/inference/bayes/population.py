"""The population that participants share: its terms, their priors, and how they give each person's parameters.

A term that involves a variable which differs only between people has a mean alone. Every other *varies*, and has an SD
too. The sampler's terms are the formulas' own, but with covariates centred and scaled:

    beta = A mu                  the means of the formulas' terms, from those of the sampler's
    g(theta_i) = o_i + X_i u_i   a person's values on their links' scales, from their varying terms
    mean of u_i = E_i mu         which folds that person's between-people variables into their varying terms

A constant term, as all those of a shared parameter are, has no SD. It keeps a place at the end of u_i, where `kernel`
ties it to its mean.

A is `to_formulas`, and `basis` gives o, X and E.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.design.design_matrix import DesignMatrix, term_name
from cogfit_science.design.parameters import Parameter
from cogfit_science.design.settings import factors_and_covariates, item_variables
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.numerics.prior_density import unnormalised
from cogfit_science.numerics.priors import Prior
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.trials.variables import stored

MOST_VARYING = 40


class Term(NamedTuple):
    matrix: DesignMatrix
    term: str
    is_level: bool
    """Whether it is the parameter itself in some cell, and so takes the parameter's prior."""
    is_between: bool
    size: float
    """The root mean square of its centred covariates, or 1 if it has none."""

    @property
    def parameter(self) -> Parameter:
        return self.matrix.parameter

    @property
    def name(self) -> str:
        return name_of(self.matrix, self.term)


class ItemTerm(NamedTuple):
    """A formula's `(1 | variable)`."""

    matrix: DesignMatrix
    variable: str

    @property
    def parameter(self) -> Parameter:
        return self.matrix.parameter

    @property
    def term(self) -> str:
        return f"(1 | {self.variable})"

    @property
    def name(self) -> str:
        return name_of(self.matrix, self.term)

    @property
    def size(self) -> int:
        return len(self.matrix.items[self.variable].levels)


class Moments(NamedTuple):
    """Draws of the population of the formulas' terms."""

    means: Floats
    sds: Floats
    correlations: Floats


def name_of(matrix: DesignMatrix, term: str) -> str:
    return term_name(matrix.parameter.name, term) if matrix.varies else matrix.parameter.name


def width(parameter: Parameter, prior: Prior) -> float:
    """Returns a prior's SD on the scale of the parameter's formula."""
    link = parameter.formula_link
    lowest, highest = link.linked(np.array(link.inside(parameter.bounds)))
    grid, spacing = np.linspace(lowest, highest, 20_001, retstep=True)
    density, _, _ = unnormalised(prior.coefficients.with_jacobian(link), link.natural(grid))
    return float(np.sqrt(np.cov(grid, aweights=np.exp(density - density.max()), ddof=0)) + spacing)


def between_people(design: Design, each: Iterable[Trials]) -> set[str]:
    """Returns the formulas' variables, those of items included, that are constant within every participant."""
    settings = {matrix.parameter.name: matrix.setting for matrix in design.matrices}
    constant = {*factors_and_covariates(settings), *item_variables(settings)} - design.model.built_in
    for trials in each:
        columns = {name: stored(trials, name)[scored(trials)] for name in constant}
        constant = {name for name, values in columns.items() if (values == values[:1]).all()}
    return constant


class Population:
    def __init__(self, design: Design, spec: BayesSpec) -> None:
        self.matrices, between = _free_matrices(design), spec.between or ()
        self.all_names = [name_of(matrix, term) for matrix in self.matrices for term in matrix.terms]
        self.terms, centres = list[Term](), list[tuple[int, int, float]]()
        for matrix in self.matrices:
            columns, first = np.nan_to_num(matrix.weights) @ matrix.rows, len(self.terms)
            has_level = matrix.setting.fixed is None
            for k, (term, variables) in enumerate(zip(matrix.terms, matrix.term_variables, strict=True)):
                if k == _pivot(matrix):
                    continue
                is_numeric = any(name not in matrix.reference for name in variables)
                centre = columns[:, k].mean() * (
                    is_numeric and len(variables) == 1 and has_level and matrix.formula.intercept
                )
                size = float(np.sqrt(np.mean((columns[:, k] - centre) ** 2))) if is_numeric else 1
                centres.append((first, len(self.terms), centre))
                is_level = has_level and not is_numeric and variables == matrix.term_variables[0]
                self.terms.append(Term(matrix, term, is_level, any(name in between for name in variables), size or 1))
        self.to_formulas = np.diag([1 / term.size for term in self.terms])
        for intercept, k, centre in centres:
            self.to_formulas[intercept, k] -= centre / self.terms[k].size
        within = [k for k, term in enumerate(self.terms) if not term.is_between]
        constant = {term.name for term in self.terms if term.matrix.setting.shared} | set(spec.constant)
        self.varying = np.array([k for k in within if self.terms[k].name not in constant], dtype=np.int64)
        self.individual = np.array([*self.varying, *(k for k in within if k not in self.varying)], dtype=np.int64)
        """The terms that u has."""
        self.varying_terms = [self.terms[k] for k in self.varying]
        self.varying_to_formulas = self.to_formulas[np.ix_(self.varying, self.varying)]
        self.item_terms = [ItemTerm(matrix, variable) for matrix in self.matrices for variable in matrix.items]

    def values(self, people: int) -> int:
        """Counts the values of people and items that one draw has."""
        return people * len(self.all_names) + sum(term.size for term in self.item_terms)

    def completed(self, spec: BayesSpec) -> BayesSpec:
        """Returns the spec with a prior for every effect and SD."""
        names = [term.name for term in self.terms]
        for name in sorted(set(spec.constant).difference(names)):
            message = f"There is no such term as {quoted(name)}. {choices(name, names)}"
            raise InputError(message, at=("method", "constant"))
        if not 0 < len(self.varying) <= MOST_VARYING:
            message = f"A population has 1 to {MOST_VARYING} varying terms, and this has {len(self.varying)}."
            raise InputError(message, at=("model", "parameters"))
        widths = {t.name: _rounded(width(t.parameter, t.parameter.prior) / t.size) for t in self.terms}
        effects = {t.name: Prior(normal=(0, widths[t.name])) for t in self.terms if not t.is_level}
        sds = {t.name: widths[t.name] / 2 for t in self.varying_terms}
        sds |= {t.name: _rounded(width(t.parameter, t.parameter.prior)) / 2 for t in self.item_terms}
        for field, known in (("effects", effects), ("sds", sds)):
            for name in sorted(getattr(spec, field).keys() - known.keys()):
                others = choices(name, known) if known else "The model has no formula."
                raise InputError(f"There is no such term as {quoted(name)}. {others}", at=("method", field, name))
        for name, prior in spec.effects.items():
            if not prior.normal:
                raise InputError("An effect takes a normal prior.", at=("method", "effects", name))
        return spec.model_copy(update={"effects": effects | spec.effects, "sds": sds | spec.sds})

    def moments(self, shared: Floats, roots: Floats) -> Moments:
        """Converts draws of the sampler's coordinates, means first, and of Cholesky's factor of its covariance."""
        means = shared[..., : len(self.terms)]
        roots = self.varying_to_formulas @ roots[..., : len(self.varying), : len(self.varying)]
        sds = np.linalg.norm(roots, axis=-1)
        return Moments(means @ self.to_formulas.T, sds, roots @ roots.mT / sds[..., None] / sds[..., None, :])

    def linked_terms(self, individual: Floats) -> Floats:
        """Takes people's values as a file of draws has them, and returns their `terms` on the formulas' scales."""
        terms = individual[..., [self.all_names.index(term.name) for term in self.terms]]
        for k, term in enumerate(self.terms):
            if not term.matrix.varies:
                terms[..., k] = term.parameter.formula_link.linked(terms[..., k])
        return terms

    def all_terms(self, design: Design) -> tuple[Floats, Floats]:
        """Returns an offset and weights that give a person's formulas' terms, the one that `fixed` settles included."""
        offset, weights = np.zeros(len(self.all_names)), np.zeros((len(self.all_names), len(self.terms)))
        weights[[self.all_names.index(term.name) for term in self.terms]] = self.to_formulas
        for matrix, pooled in zip(_free_matrices(design), self.matrices, strict=True):
            if (pivot := _pivot(pooled)) is not None:
                row = self.all_names.index(name_of(pooled, pooled.terms[pivot]))
                anchor = self._placed(matrix, matrix.anchor)[0]
                offset[row] = pooled.link.linked(np.array([pooled.setting.fixed]))[0] / anchor[row]
                weights[row] = -anchor @ weights / anchor[row]
        return offset, weights

    def _placed(self, matrix: DesignMatrix, rows: Floats) -> Floats:
        """Widens rows of one parameter's terms to rows of all the terms."""
        placed = np.zeros((len(rows), len(self.all_names)))
        placed[:, [self.all_names.index(name_of(matrix, term)) for term in matrix.terms]] = rows
        return placed

    def columns(self, design: Design, matrix: DesignMatrix) -> Floats:
        """Returns the weights of the sampler's terms in each slot of one of a person's parameters."""
        return self._placed(matrix, matrix.weights @ matrix.rows) @ self.all_terms(design)[1]

    def basis(self, design: Design) -> tuple[Floats, Floats, Floats]:
        """Returns o, X and E for a person's design."""
        offset, weights = self.all_terms(design)
        placed = np.vstack(
            [self._placed(m, m.rows) if m.setting.bounds else np.zeros((1, len(offset))) for m in design.matrices]
        )
        columns, expected = placed @ weights, np.eye(len(self.terms))[self.individual]
        varying = columns[:, self.individual]
        for k, term in enumerate(self.terms):
            if term.is_between:
                expected[:, k] = np.linalg.lstsq(varying, columns[:, k])[0]
                if not np.allclose(varying @ expected[:, k], columns[:, k]):
                    message = f"{quoted(term.term)} differs between people, so the formula needs the same term without"
                    at = ("model", "parameters", term.parameter.name, "formula")
                    raise InputError(f"{message} that variable, such as the {INTERCEPT}. Join them with *.", at=at)
        return placed @ offset, varying, expected


def _free_matrices(design: Design) -> list[DesignMatrix]:
    return [matrix for matrix in design.matrices if matrix.setting.bounds]


def _rounded(size: float) -> float:
    return float(f"{min(max(size, 2e-4), 1e4):.2g}")


def _pivot(matrix: DesignMatrix) -> int | None:
    """Returns the term that follows from the others, where the reference cell is fixed."""
    return None if matrix.setting.fixed is None else int(np.argmax(matrix.anchor[0] != 0))
