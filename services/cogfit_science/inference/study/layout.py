"""The study's coordinates, and how they give each fit's values.

The study's coordinates mu are the shared and pooled values of the design that one fit of everyone's trials would have,
each on its link's scale. A fit may have other cells, so the two meet in the formulas' coefficients beta:

    beta = b + A mu,        m_i = X_i beta = o_i + W_i mu

X_i are the rows of fit i's design matrices for its own values, and m_i are those values on the same scales. Where all
have the same cells, W_i is the identity. A fit's values take the first of their parameter's *places* among the study's
coordinates, so that every fit's arrays have one shape.
"""

import json
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.design.design_matrix import DesignMatrix, term_name
from cogfit_science.inference.bayes.population import width
from cogfit_science.models.shared_parameters import is_onset
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.prior_density import Coefficients

SHARED = -1


class Layout(NamedTuple):
    """From `links` to `central`, each array is by coordinate."""

    names: str
    """The names of the coordinates and of the terms, as JSON, since a record holds no lists."""
    term_offsets: Floats
    """b."""
    to_terms: Floats
    """A."""
    links: Ints
    bounds: Floats
    open_ends: Flags
    priors: Floats
    owners: Ints
    """The index of the model's parameter."""
    onsets: Flags
    """Marks the non-decision times."""
    groups: Ints
    """The index of the spread, which a pooled parameter's cells have in common, or else `SHARED`."""
    central: Flags
    """Marks the pooled coordinates at whose centre every fit is held in the end."""
    spread_scales: Floats
    """The mode of each spread's prior."""
    width: int
    """No fit has more values than this, the fixed ones included."""

    @property
    def is_pooled(self) -> Flags:
        pooled: Flags = self.groups != SHARED
        return pooled

    @property
    def coordinate_names(self) -> list[str]:
        return list(json.loads(self.names)["coordinates"])


class Placement(NamedTuple):
    """Each array has a row for each of one fit's shared and pooled values."""

    columns: Ints
    """The value's index in the fit's design."""
    places: Ints
    offsets: Floats
    """o."""
    weights: Floats
    """W."""


def layout_of(design: Design, shared: Collection[str], pooled: Collection[str]) -> Layout:
    """Takes the design of everyone's trials, and the names of some of the model's free parameters."""
    matrices = {k: matrix for k, matrix in enumerate(design.matrices) if matrix.parameter.name in {*shared, *pooled}}
    spread_owners = {k: matrix.parameter for k, matrix in matrices.items() if matrix.parameter.name in pooled}
    terms = [term_name(matrix.parameter.name, term) for matrix in matrices.values() for term in matrix.terms]
    columns = _columns(design, matrices)
    owners = np.array([k for k, matrix in matrices.items() for _ in _free_rows(matrix)])
    offsets, to_terms = np.zeros(len(terms)), np.zeros((len(terms), len(columns)))
    for k, matrix in matrices.items():
        sizes = np.abs(matrix.rows).max(axis=0).clip(1e-100)
        inverse, rows = np.linalg.pinv(matrix.rows / sizes) / sizes[:, None], _term_rows(matrix, terms)
        to_terms[np.ix_(rows, owners == k)] = inverse[:, _free_rows(matrix)]
        if matrix.held is not None:
            offsets[rows] = inverse[:, matrix.held] * _linked_anchor(matrix)

    links, bounds, open_ends, priors = [], [], [], []
    for column, owner in zip(columns, owners, strict=True):
        parameter, link = design.parameters[column], _link(matrices[owner], owner in spread_owners)
        setting = design.settings[parameter.name]
        assert setting.bounds
        links.append(link)
        bounds.append(link.linked(np.array(link.inside(setting.bounds), dtype=float)))
        open_ends.append(np.array(parameter.open_ends) & np.equal(setting.bounds, parameter.bounds))
        priors.append(setting.prior.coefficients if setting.prior else Coefficients())
    return Layout(
        names=json.dumps({"coordinates": [design.names[column] for column in columns], "terms": terms}),
        term_offsets=offsets,
        to_terms=to_terms,
        links=np.array(links, dtype=np.int64),
        bounds=np.array(bounds),
        open_ends=np.array(open_ends),
        priors=np.array(priors, dtype=float),
        owners=owners,
        onsets=np.array([is_onset(matrices[k].parameter.name) for k in owners]),
        groups=np.array([list(spread_owners).index(k) if k in spread_owners else SHARED for k in owners]),
        central=np.array([k in spread_owners and bool(matrices[k].setting.central) for k in owners]),
        spread_scales=np.array([width(parameter, parameter.prior) / 2 for parameter in spread_owners.values()]),
        width=len(design.parameters) + len(design.matrices),
    )


def place(layout: Layout, design: Design) -> Placement:
    """Takes the design of one fit."""
    terms, places, offsets, weights = json.loads(layout.names)["terms"], [], [], []
    matrices = {k: design.matrices[k] for k in np.unique(layout.owners).tolist()}
    for k, matrix in matrices.items():
        rows, terms_at, anchor = matrix.rows[_free_rows(matrix)], _term_rows(matrix, terms), 0.0
        if matrix.held is not None:  # A fixed cell has its covariates at this fit's own means.
            rows, anchor = rows - matrix.rows[matrix.held], _linked_anchor(matrix)
        places.append(np.flatnonzero(layout.owners == k)[: len(rows)])
        offsets.append(anchor + rows @ layout.term_offsets[terms_at])
        weights.append(rows @ layout.to_terms[terms_at])
    columns = _columns(design, matrices)
    return Placement(columns, np.concatenate(places), np.concatenate(offsets).round(12), np.vstack(weights).round(12))


def _columns(design: Design, owners: Collection[int]) -> Ints:
    is_owned = [k in owners for k, matrix in enumerate(design.matrices) for _ in matrix.basis]
    return np.flatnonzero(design.free & is_owned)


def _link(matrix: DesignMatrix, is_pooled: bool) -> Link:
    """A single shared value keeps its own link, on which it can reach a bound of 0."""
    return matrix.parameter.formula_link if matrix.varies or is_pooled else matrix.parameter.link


def _free_rows(matrix: DesignMatrix) -> list[int]:
    return [row for row in range(len(matrix.basis)) if row != matrix.held]


def _term_rows(matrix: DesignMatrix, terms: list[str]) -> list[int]:
    return [terms.index(term_name(matrix.parameter.name, term)) for term in matrix.terms]


def _linked_anchor(matrix: DesignMatrix) -> float:
    return float(matrix.link.linked(np.array(matrix.setting.fixed, dtype=float)))
