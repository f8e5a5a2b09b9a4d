"""The population that participants share: its terms, their priors, and how they give each person's parameters.

A term that involves a variable which differs only between people has a mean alone. Every other has an SD too.
The sampler's terms are the formulas' own, but with covariates centred and scaled.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.design.design_matrix import DesignMatrix, term_name
from cogfit_science.design.parameters import Parameter
from cogfit_science.design.settings import factors_and_covariates
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Prior
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.trials.variables import stored

MOST_VARYING = 40


class Term(NamedTuple):
    spread: DesignMatrix
    term: str
    is_level: bool
    """Whether it is the parameter itself in some cell, and so takes the parameter's prior."""
    is_between: bool
    size: float
    """Of its covariates."""

    @property
    def name(self) -> str:
        return name_of(self.spread, self.term)


def name_of(spread: DesignMatrix, term: str) -> str:
    return term_name(spread.parameter.name, term) if spread.varies else spread.parameter.name


def width(parameter: Parameter, prior: Prior) -> float:
    """A prior's SD on the parameter's scale."""
    scale = parameter.formula_link
    lowest, highest = scale.linked(np.array(scale.inside(parameter.bounds)))
    grid = np.linspace(lowest, highest, 20_001)
    x, (a, b, c, d, e) = scale.natural(grid), prior.coefficients
    logs = np.log(x) if scale != Link.IDENTITY else np.zeros_like(x)
    rest = np.log1p(-x) if scale == Link.LOGIT else np.zeros_like(x)
    density = a * x + b * x**2 + (c + 1) * logs + d * logs**2 + (e + 1) * rest
    return float(np.sqrt(np.cov(grid, aweights=np.exp(density - density.max()), ddof=0)) + grid[1] - grid[0])


def between_people(design: Design, each: Iterable[Trials]) -> set[str]:
    settings = {spread.parameter.name: spread.setting for spread in design.matrices}
    constant = factors_and_covariates(settings).keys() - design.model.built_in
    for trials in each:
        own = {name: stored(trials, name)[scored(trials)] for name in constant}
        constant = {name for name, values in own.items() if (values == values[:1]).all()}
    return constant


class Population:
    def __init__(self, design: Design, between: Collection[str]) -> None:
        self.matrices = [spread for spread in design.matrices if spread.setting.bounds]
        self.all_names = [name_of(spread, term) for spread in self.matrices for term in spread.terms]
        self.terms, centres = list[Term](), list[tuple[int, int, float]]()
        for spread in self.matrices:
            columns, first = np.nan_to_num(spread.weights) @ spread.rows, len(self.terms)
            has_level = spread.setting.fixed is None
            for k, (term, variables) in enumerate(zip(spread.terms, spread.term_variables, strict=True)):
                if k == _pivot(spread):
                    continue
                is_numeric = any(name not in spread.reference for name in variables)
                centre = columns[:, k].mean() * (
                    is_numeric and len(variables) == 1 and has_level and spread.formula.intercept
                )
                size = float(np.sqrt(np.mean((columns[:, k] - centre) ** 2))) if is_numeric else 1
                centres.append((first, len(self.terms), centre))
                is_level = has_level and not is_numeric and variables == spread.term_variables[0]
                self.terms.append(Term(spread, term, is_level, any(name in between for name in variables), size or 1))
        self.raw = np.diag([1 / term.size for term in self.terms])
        """From the sampler's terms to the formulas'."""
        for intercept, k, centre in centres:
            self.raw[intercept, k] -= centre / self.terms[k].size
        self.varying = np.flatnonzero([not term.is_between for term in self.terms])

    def completed(self, spec: BayesSpec) -> BayesSpec:
        if not 0 < len(self.varying) <= MOST_VARYING:
            message = f"A population has 1 to {MOST_VARYING} varying terms, and this has {len(self.varying)}."
            raise InputError(message, at=("model", "parameters"))
        widths = {t.name: _rounded(width(t.spread.parameter, t.spread.parameter.prior) / t.size) for t in self.terms}
        effects = {t.name: Prior(normal=(0, widths[t.name])) for t in self.terms if not t.is_level}
        sds = {t.name: widths[t.name] / 2 for t in self.terms if not t.is_between}
        for field, known in (("effects", effects), ("sds", sds)):
            for name in sorted(getattr(spec, field).keys() - known.keys()):
                others = choices(name, known) if known else "The model has no formula."
                raise InputError(f"There is no such term as {quoted(name)}. {others}", at=("method", field, name))
        for name, prior in spec.effects.items():
            if not prior.normal:
                raise InputError("An effect takes a normal prior.", at=("method", "effects", name))
        return spec.model_copy(update={"effects": effects | spec.effects, "sds": sds | spec.sds})

    def own_terms(self, design: Design) -> tuple[Floats, Floats]:
        """An offset and a matrix that give all of a person's formulas' terms, the one that `fixed` settles included."""
        offset, matrix = np.zeros(len(self.all_names)), np.zeros((len(self.all_names), len(self.terms)))
        matrix[[self.all_names.index(term.name) for term in self.terms]] = self.raw
        for spread, whole in zip((own for own in design.matrices if own.setting.bounds), self.matrices, strict=True):
            if (pivot := _pivot(whole)) is not None:
                row = self.all_names.index(name_of(whole, whole.terms[pivot]))
                anchor = self._placed(spread, spread.anchor)[0]
                offset[row] = whole.link.linked(np.array([whole.setting.fixed]))[0] / anchor[row]
                matrix[row] = -anchor @ matrix / anchor[row]
        return offset, matrix

    def _placed(self, spread: DesignMatrix, rows: Floats) -> Floats:
        placed = np.zeros((len(rows), len(self.all_names)))
        placed[:, [self.all_names.index(name_of(spread, term)) for term in spread.terms]] = rows
        return placed

    def basis(self, design: Design) -> tuple[Floats, Floats, Floats]:
        """A person's basis is `offset + rows @ u` on its scales, and the mean of their `u` is `expected @ means`."""
        offset, matrix = self.own_terms(design)
        placed = np.vstack(
            [self._placed(s, s.rows) if s.setting.bounds else np.zeros((1, len(offset))) for s in design.matrices]
        )
        whole, expected = placed @ matrix, np.eye(len(self.terms))[self.varying]
        rows = whole[:, self.varying]
        for k, term in enumerate(self.terms):
            if term.is_between:
                expected[:, k] = np.linalg.lstsq(rows, whole[:, k])[0]
                if not np.allclose(rows @ expected[:, k], whole[:, k]):
                    message = f"{quoted(term.term)} differs between people, so the formula needs the same term without"
                    at = ("model", "parameters", term.spread.parameter.name, "formula")
                    raise InputError(f"{message} that variable, such as the {INTERCEPT}. Join them with *.", at=at)
        return placed @ offset, rows, expected


def _rounded(size: float) -> float:
    return float(f"{min(max(size, 2e-4), 1e4):.2g}")


def _pivot(spread: DesignMatrix) -> int | None:
    """The term that follows from the others, where the reference cell is fixed."""
    return None if spread.setting.fixed is None else int(np.argmax(spread.anchor[0] != 0))
