"""Draws from the prior of a hierarchical fit, in the symbols of `population` and `kernel`.

    mu_t ~ p_t,        sigma_k ~ HalfNormal(s_k),        R_k = sigma_k r_k / |r_k|
    r_k  = (k standard normals, sqrt(chi^2 with K + 2 eta - 1 - k degrees of freedom), 0, ..., 0)

The rows r_k are Bartlett's for a Wishart matrix, whose correlations have the distribution LKJ(eta). The fit's prior is
this one, cut to the draws in which every participant's values are within the parameters' bounds.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.bayes.population import Population, Term
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Flags, Floats

_MOST_CELLS = 16
"""A covariate makes a cell of every trial, and only this many of the outermost are set against the bounds."""


class PriorDraws(NamedTuple):
    means: Floats
    roots: Floats
    is_within_bounds: Flags


def draw(spec: BayesSpec, population: Population, people: People, count: int, rng: np.random.Generator) -> PriorDraws:
    means, roots = draw_means(spec, population, count, rng), _draw_roots(spec, population, count, rng)
    is_within, reaches = np.ones(count, dtype=bool), _draw_reaches(spec, population, count, rng)
    for design, sharers in Counter(person.design for person in people.each).items():
        offsets, weights, expected = population.basis(design)
        cells, lowest, highest = _bounded_cells(design, reaches, count)
        centres, weights = cells @ offsets + means @ (cells @ weights @ expected).T, cells @ weights
        spreads = weights[:, : len(population.varying)] @ roots
        for _ in range(sharers):
            linked = centres + np.matvec(spreads, rng.standard_normal((count, len(population.varying))))
            is_within &= ((linked >= lowest) & (linked <= highest)).all(axis=1)
    return PriorDraws(means, roots, is_within)


def draw_means(spec: BayesSpec, population: Population, count: int, rng: np.random.Generator) -> Floats:
    """Returns mu by draw and term, with no regard to the participants' bounds."""
    levels = {k: _draw_level(term, count, rng) for k, term in enumerate(population.terms) if term.is_level}
    centres, sds = effect_priors(spec, population)
    means = rng.normal(centres, sds, (count, len(sds)))
    for k, drawn in levels.items():
        means[:, k] = drawn
    return means


def effect_priors(spec: BayesSpec, population: Population) -> tuple[Floats, Floats]:
    """Returns the mean and the SD of each mu's normal prior. Both are 0 for a level, whose prior is its parameter's."""
    normals = [None if term.is_level else spec.effects[term.name].normal for term in population.terms]
    centres, sds = np.array([normal or (0, 0) for normal in normals]).T * [term.size for term in population.terms]
    return centres, sds


def _draw_level(term: Term, count: int, rng: np.random.Generator) -> Floats:
    """Draws from the parameter's prior, cut to what its link can reach."""
    from scipy import stats

    link, prior = term.parameter.formula_link, term.matrix.setting.prior
    assert prior
    if prior.normal:
        family = stats.norm(*prior.normal)
    elif prior.lognormal:
        family = stats.lognorm(prior.lognormal[1], scale=np.exp(prior.lognormal[0]))
    elif prior.gamma:
        family = stats.gamma(prior.gamma[0], scale=1 / prior.gamma[1])
    elif prior.beta:
        family = stats.beta(*prior.beta)
    else:
        family = stats.uniform(prior.support[0], np.ptp(prior.support))
    lowest, highest = family.cdf(link.natural(np.array([-np.inf, np.inf])))
    return link.linked(family.ppf(rng.uniform(lowest, highest, count)))


def _draw_roots(spec: BayesSpec, population: Population, count: int, rng: np.random.Generator) -> Floats:
    size = len(population.varying)
    rows = np.tril(rng.standard_normal((count, size, size)), -1) * spec.correlations
    rows[:, *np.diag_indices(size)] = np.sqrt(rng.chisquare(size + 2 * spec.lkj - 1 - np.arange(size), (count, size)))
    sds = np.abs(rng.normal(0, [spec.sds[term.name] * term.size for term in population.varying_terms], (count, size)))
    roots: Floats = rows * (sds / np.linalg.norm(rows, axis=2))[..., None]
    return roots


def _draw_reaches(spec: BayesSpec, population: Population, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Returns, for each parameter that has items, their least effect and their greatest in each draw."""
    from scipy.special import ndtri

    reaches = dict[str, Floats]()
    for term in population.item_terms:
        greatest = rng.random(count) ** (1 / term.size)
        least = greatest * (1 - rng.random(count) ** (1 / max(term.size - 1, 1)))
        ends = np.abs(rng.normal(0, spec.sds[term.name], count)) * ndtri([least, greatest])
        reaches[term.parameter.name] = ends + reaches.get(term.parameter.name, 0)
    return reaches


def _bounded_cells(design: Design, reaches: dict[str, Floats], count: int) -> tuple[Floats, Floats, Floats]:
    """Returns the weights over the basis that give each free parameter's cells, and their bounds on its scale.

    The bounds are by draw, since they leave room for the outermost items.
    """
    from scipy.linalg import block_diag

    blocks, bounds = [], []
    for matrix in design.matrices:
        if not matrix.setting.bounds:
            blocks.append(np.zeros((0, 1)))
            continue
        squares = np.linalg.pinv(matrix.weights.T @ matrix.weights)
        leverages = np.vecdot(matrix.weights @ squares, matrix.weights)
        outermost = matrix.weights[np.argsort(-leverages, kind="stable")[:_MOST_CELLS]]
        blocks.append(np.unique(np.vstack([np.eye(len(matrix.basis)), outermost]), axis=0))
        ends = matrix.parameter.formula_link.linked(np.array(matrix.setting.bounds, dtype=float))[:, None]
        bounds += [ends - reaches.get(matrix.parameter.name, np.zeros(count if reaches else 1))] * len(blocks[-1])
    lowest, highest = np.stack(bounds, axis=-1)
    return block_diag(*blocks), lowest, highest
