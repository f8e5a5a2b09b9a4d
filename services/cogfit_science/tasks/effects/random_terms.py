"""Chooses the effects that may differ between people, and codes them so that no result depends on a reference level.

A factor's columns are orthogonal contrasts, scaled so that the variance they share is that of a person's difference
between any two levels. A covariate is centred.
"""

from collections.abc import Iterable
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from cogfit_science.design import contrasts
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.trials.factors import Factor

MOST_COLUMNS = 24

_Term = tuple[str, ...]


class RandomTerm(NamedTuple):
    name: str
    columns: Floats
    unit: float
    """The columns have been divided by this, so that covariates' units do not upset the search."""


def check(spec: EffectsSpec) -> None:
    random, known = formulas.parse(spec.random or "~ 1"), formulas.parse(spec.formula).kinds
    if not random.intercept:
        raise InputError("Each participant always has an intercept. Leave out the 0.", at=("random",))
    for name in random.kinds:
        if name not in known:
            raise InputError(f"The formula has no {quoted(name)}. {choices(name, known)}", at=("random",))


def choose(spec: EffectsSpec, variables: contrasts.Variables, people: Ints) -> list[RandomTerm]:
    """Takes the formula's terms within people, simplest first, while a typical person has rows to spare for noise."""
    sizes, shares = np.bincount(people), _shares_varying(variables, people)
    if sizes.max() == 1 and spec.random is None:
        return []
    terms: list[_Term] = [()]
    if spec.random is None:
        within = (tuple(name for name in term if shares[name] >= 0.5) for term in formulas.parse(spec.formula).terms)
        for term in sorted({frozenset(term): term for term in within if term}.values(), key=len):
            if _width([*terms, term], variables) <= min(np.median(sizes) - 1, MOST_COLUMNS):
                terms.append(term)
    else:
        terms += formulas.parse(spec.random).terms
        if constant := [name for term in terms for name in term if not shares[name]]:
            raise InputError(f"{quoted(constant[0])} never varies within a participant.", at=("random",))
        if (width := _width(terms, variables)) > MOST_COLUMNS:
            raise InputError(f"This makes {width:,} random effects, and the limit is {MOST_COLUMNS}.", at=("random",))
    return [_coded(term, variables, len(people)) for term in terms]


def groups(variables: contrasts.Variables, people: Ints) -> Ints:
    """Numbers each participant by their levels of the factors that differ only between people."""
    shares, firsts = _shares_varying(variables, people), np.unique(people, return_index=True)[1]
    codes = [v.codes[firsts] for name, v in variables.items() if isinstance(v, Factor) and not shares[name]]
    return np.unique(np.column_stack([np.zeros_like(firsts), *codes]), axis=0, return_inverse=True)[1]


def _shares_varying(variables: contrasts.Variables, people: Ints) -> dict[str, float]:
    """Returns the share of people within whom each variable varies. A participant's rows are together."""
    firsts = np.flatnonzero(np.diff(people, prepend=-1))
    columns = {name: values.codes if isinstance(values, Factor) else values for name, values in variables.items()}
    return {
        name: float(np.mean(np.minimum.reduceat(values, firsts) < np.maximum.reduceat(values, firsts)))
        for name, values in columns.items()
    }


def _width(terms: Iterable[_Term], variables: contrasts.Variables) -> int:
    widths = {name: len(v.levels) - 1 if isinstance(v, Factor) else 1 for name, v in variables.items()}
    return sum(prod(widths[name] for name in term) for term in terms)


def _coded(term: _Term, variables: contrasts.Variables, rows: int) -> RandomTerm:
    blocks, unit = [np.ones((1, rows))], 1.0
    for values in map(variables.__getitem__, term):
        if isinstance(values, Factor):
            orthonormal = np.linalg.qr(np.ones((len(values.levels), 1)), mode="complete").Q[:, 1:]
            blocks.append(orthonormal.T[:, values.codes] / np.sqrt(2))
        else:
            blocks.append((values[None] - values.mean()) / values.std())
            unit *= values.std()
    columns = np.column_stack([prod(parts) for parts in product(*blocks)])
    return RandomTerm(":".join(term) or formulas.INTERCEPT, columns, unit)
