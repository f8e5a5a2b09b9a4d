"""The warm-up, which learns the geometry and the step sizes from its own draws. The symbols are those of `kernel`.

Draws x and the log density's gradients g there are matched by the normal whose precision P solves

    P Cov(x) P = Cov(g),        and whose mean is  mean(x) + P^-1 mean(g)

That is exact for a normal density, however poorly the draws have mixed, and otherwise weighs the widest parts against
the steepest. It whitens the population's coordinates. It also gives each person's C and h, if their likelihood is first
multiplied by a fixed normal that stands for the population, and that is taken out again afterwards.

A person's bend takes the longest principal axes of their draws. A Newton step across those axes takes each draw to the
floor of the valley, and a regression of these points on the features phi(t) gives the bend's force.

Chains need their draws to be worth about 750 independent ones to pass `diagnostics`. The autocorrelation so far says
how many steps each draw should then take.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes import bends, fidelity, item_geometry, kernel
from cogfit_science.inference.bayes.chain import Chain
from cogfit_science.inference.bayes.diagnostics import describe
from cogfit_science.inference.bayes.geometry import locate, marginal_axes
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Draws, Geometry, Point, Reparameterisation, Tuning
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.bayes.target import Target
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats, Ints

_WINDOWS = (40, 80, 160, 320, 640, 1280)
"""The geometry is learned again after each of these numbers of steps, until one's draws are worth `_ENOUGH`
independent ones, or it is as long as a chain."""
_LEAST_WINDOW, _ENOUGH, _MOST_VISITS = 160, 25, 320
_FIRST_SIZE, _TUNING_ACCEPT = 0.3, 0.85
_DRAWS_PER_INDEPENDENT, _MOST_FIRST_STEPS = 4, 10
_PENALTY, _ITEM_VISITS = 20, 20


class Visits(NamedTuple):
    """Where a chain has been. Each array is by step."""

    shared: Floats
    us: Floats
    items: Floats
    roots: Floats
    d_logliks: Floats

    def point(self, steps: int | Ints) -> Point:
        return Point(self.shared[steps], self.us[steps], self.items[steps])


def _power(matrices: Floats, exponent: Callable[[Floats], Floats]) -> Floats:
    eigenvalues, directions = np.linalg.eigh(matrices)
    power: Floats = directions * exponent(eigenvalues)[..., None, :] @ directions.mT
    return power


def _covariance(draws: Floats) -> Floats:
    """The draws are along the last axis but one."""
    centred = draws - draws.mean(axis=-2, keepdims=True)
    covariance: Floats = centred.mT @ centred / draws.shape[-2]
    return covariance


def _matched_precision(draws: Floats, gradients: Floats, guess: Floats, weight: float) -> Floats:
    """Matches draws and gradients as if that share more of them had come from a normal with the precision `guess`."""
    root = np.linalg.cholesky(guess)
    inverse, extra = np.linalg.inv(root), weight * np.eye(guess.shape[-1])
    spread = np.linalg.cholesky(_covariance(draws @ root) + extra)
    middle = _power(spread.mT @ (_covariance(gradients @ inverse.mT) + extra) @ spread, lambda x: np.sqrt(np.abs(x)))
    back = root @ np.linalg.inv(spread).mT
    precision: Floats = back @ middle @ back.mT
    return precision


def _bend(us: Floats, gradients: Floats, precision: Floats, weight: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Returns the axes W, the displacement for each feature, and the draws and their gradients in v."""
    (people, count, size), origins = us.shape, us.mean(axis=1, keepdims=True)
    used = min(bends.AXES, size - 1)
    variances, directions = np.linalg.eigh(_covariance(us) + weight * np.linalg.inv(precision))
    axes, across = np.zeros((people, bends.AXES, size)), directions[..., : size - used]
    axes[:, :used] = (directions / np.sqrt(variances)[:, None]).mT[:, ::-1][:, :used]
    places = (us - origins) @ axes.mT
    phis = bends.features(places.reshape(-1, bends.AXES)).reshape(people, count, -1)

    floor = (us - origins) @ across + gradients @ across @ np.linalg.inv(across.mT @ precision @ across)
    predictors = np.concatenate([phis - phis.mean(axis=1, keepdims=True), places], axis=-1)
    penalties = np.diag([_PENALTY] * bends.FEATURES + [1e-3] * bends.AXES)
    weights = np.linalg.solve(predictors.mT @ predictors + penalties, predictors.mT @ floor)
    displacements = weights[:, : bends.FEATURES] @ across.mT
    d_phis = (gradients @ displacements.mT).reshape(-1, bends.FEATURES)
    d_places = bends.feature_adjoints(places.reshape(-1, bends.AXES), d_phis).reshape(places.shape)
    return axes, displacements, us - phis @ displacements, gradients + d_places @ axes


def _people(posterior: Posterior, maps: Reparameterisation, visits: Visits) -> Reparameterisation:
    us, d_logliks = visits.us.swapaxes(0, 1), visits.d_logliks.swapaxes(0, 1)
    means = np.matvec(posterior.packed.expected[:, None], visits.shared[:, : posterior.terms])
    population = np.linalg.inv((visits.roots @ visits.roots.mT).mean(axis=0) + _covariance(means))
    mean, weight = means.mean(axis=1), posterior.size / len(visits.us) / 4
    gradients, guess = d_logliks - (us - mean[:, None]) @ population, maps.curvatures + population
    precision = _matched_precision(us, gradients, guess, weight)
    for _ in range(2):
        axes, displacements, vs, d_vs = _bend(us, gradients, precision, weight)
        precision = _matched_precision(vs, d_vs, guess, weight)
    modes = vs.mean(axis=1) + np.matvec(np.linalg.inv(precision), d_vs.mean(axis=1))

    # No likelihood is taken to be flatter than flat, or else P could fail to be positive under a wider population.
    root = np.linalg.cholesky(population)
    inverse = np.linalg.inv(root)
    curvatures = root @ _power(inverse @ precision @ inverse.mT, lambda x: np.maximum(x - 1, 0)) @ root.mT
    linear = np.matvec(curvatures, modes) + np.matvec(population, modes - mean)
    rows = us.mean(axis=1, keepdims=True), axes, displacements @ (curvatures + population)
    return Reparameterisation(curvatures, linear, np.concatenate(rows, axis=1))


def _learn(posterior: Posterior, earlier: Geometry, visits: Visits) -> Geometry:
    maps, centre = _people(posterior, earlier.reparameterisation, visits), visits.shared.mean(axis=0)
    axes, items, gradients = marginal_axes(posterior, maps, centre), earlier.items, []
    for shared, us, values in map(visits.point, range(0, len(visits.us), 2)):
        posterior.set_items(values)
        gradients.append(posterior.gradient(posterior.at(maps, shared, posterior.scores(maps, shared, us))))
    if posterior.items.count:
        steps = np.linspace(len(visits.us) // 2, len(visits.us) - 1, _ITEM_VISITS).astype(int)
        items = item_geometry.learn(posterior, map(visits.point, steps), items.curvatures)
    guess, weight = np.linalg.inv(axes @ axes.T), len(centre) / len(gradients)
    precision = _matched_precision(visits.shared[::2], np.array(gradients), guess, weight)
    return Geometry(maps, centre, np.linalg.cholesky(np.linalg.inv(precision)), items, posterior.condensed)


def warm_up(spec: BayesSpec, people: People, rng: np.random.Generator) -> Tuning:
    whole, posterior = Posterior(spec, people), Posterior(spec, people, True)
    geometry, point = locate(whole, rng)
    sizes = np.full(posterior.count + 1 + bool(posterior.items.count), _FIRST_SIZE)
    for steps in _WINDOWS:
        chain, rows, every = Chain(Target(posterior, geometry), point, sizes, rng), [], -(-steps // _MOST_VISITS)
        for _ in range(steps // every):
            chain.advance(every, _TUNING_ACCEPT)
            _, frame, states, _ = chain.position
            rows.append((*chain.point, frame.root.copy(), states[:, kernel.D_LOGLIK].copy()))
        visits = Visits(*map(np.array, zip(*rows, strict=True)))
        geometry, point, sizes = _learn(posterior, geometry, visits), chain.point, chain.sizes
        faithful = fidelity.in_warm_up(whole, posterior, visits.us, visits.items)
        if not np.array_equal(faithful, posterior.condensed):
            posterior, geometry = Posterior(spec, people, faithful), geometry._replace(condensed=faithful)
        effective = describe(visits.shared[None, :, : posterior.terms]).ess
        assert effective is not None
        ess = np.nan_to_num(effective, nan=1).min()
        if steps >= _LEAST_WINDOW and (ess >= _ENOUGH or steps >= spec.draws):
            break
    starts = np.linspace(len(rows) // 4, len(rows) - 1, spec.chains).astype(int)
    each = min(math.ceil(steps / ess / _DRAWS_PER_INDEPENDENT), _MOST_FIRST_STEPS)
    return Tuning(geometry, np.tile(sizes, (spec.chains, 1)), visits.point(starts), each)


def relearn(posterior: Posterior, earlier: Geometry, chains: Draws) -> Geometry:
    """Learns from a round's draws, which have seen more of the posterior than the warm-up did."""
    every = -(-chains.logp.size // (3 * _MOST_VISITS))
    kept = chains.shared, chains.us, chains.items, chains.root
    shared, us, items, roots = (np.concatenate(array[:, ::every]) for array in kept)
    d_logliks = np.empty(us.shape)
    for k, values in enumerate(items):
        posterior.set_items(values)
        d_logliks[k] = posterior.logliks(us[[k]]).gradients[0]
    return _learn(posterior, earlier, Visits(shared, us, items, roots, d_logliks))
