"""The warm-up, which learns the geometry and the step sizes from its own draws. The symbols are those of `kernel`.

`matching` whitens the population's coordinates, and `person_geometry` learns each person's.

Chains need their draws to be worth about 750 independent ones to pass `diagnostics`. The autocorrelation so far says
how many steps each draw should then take, and who needs more moves than the others.
"""

import math

import numpy as np

from cogfit_science.inference.bayes import fidelity, item_geometry, kernel, person_geometry
from cogfit_science.inference.bayes.chain import Chain
from cogfit_science.inference.bayes.diagnostics import describe
from cogfit_science.inference.bayes.geometry import locate, marginal_axes
from cogfit_science.inference.bayes.matching import matched_precision
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Draws, Geometry, Tuning, Visits
from cogfit_science.inference.bayes.spec import TARGET_ACCEPT, BayesSpec
from cogfit_science.inference.bayes.target import Target
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats, Ints

_WINDOWS = (40, 80, 160, 320, 640, 1280, 2560)
"""The geometry is learned again after each of these numbers of steps, until one's draws are worth `_ENOUGH`
independent ones, or it is as long as a usual chain."""
_LEAST_WINDOW, _ENOUGH, _MOST_VISITS = 160, 25, 320
_FIRST_SIZE = 0.3
_DRAWS_PER_INDEPENDENT, _MOST_FIRST_STEPS = 4, 10
_ITEM_VISITS, _MOST_MOVES = 20, 12
_BEYOND_MEANS = 3  # Someone whose draws are worth so many times the slowest mean's does not hold it back.


def _learn(posterior: Posterior, earlier: Geometry, visits: Visits) -> Geometry:
    maps, centre = person_geometry.learn(posterior, earlier.reparameterisation, visits), visits.shared.mean(axis=0)
    axes, items, gradients = marginal_axes(posterior, maps, centre), earlier.items, []
    for shared, us, values in map(visits.point, range(0, len(visits.us), 2)):
        posterior.set_items(values)
        gradients.append(posterior.gradient(posterior.at(maps, shared, posterior.scores(maps, shared, us))))
    if posterior.items.count:
        steps = np.linspace(len(visits.us) // 2, len(visits.us) - 1, _ITEM_VISITS).astype(int)
        items = item_geometry.learn(posterior, map(visits.point, steps), items.curvatures)
    guess, weight = np.linalg.inv(axes @ axes.T), len(centre) / len(gradients)
    precision = matched_precision(visits.shared[::2], np.array(gradients), guess, weight)
    axes = np.linalg.cholesky(np.linalg.inv(precision))
    return Geometry(maps, centre, axes, items, posterior.condensed, earlier.moves)


def moves_for(moves: Ints, zs: Floats, enough: float) -> Ints:
    """Gives more moves to those whose z, by chain and draw, mixed much more slowly than a typical person's did.

    Nobody needs an effective size of more than `enough`.
    """
    slowness = moves / _effective_sizes(zs.reshape(*zs.shape[:2], -1)).reshape(zs.shape[2:]).min(axis=1)
    wanted: Ints = (slowness / max(np.median(slowness), 1 / enough)).clip(1, _MOST_MOVES).astype(np.int64)
    return wanted


def _effective_sizes(draws: Floats) -> Floats:
    sizes = describe(draws).ess
    assert sizes is not None
    return np.nan_to_num(sizes, nan=1)


def with_moves(posterior: Posterior, geometry: Geometry, shared: Floats, us: Floats) -> Geometry:
    """Takes the draws of chains that ran in this geometry."""
    zs = np.empty(us.shape)
    for draw in np.ndindex(us.shape[:2]):
        zs[draw] = posterior.scores(geometry.reparameterisation, shared[draw], us[draw])
    enough = _BEYOND_MEANS * _effective_sizes(shared[..., : posterior.terms]).min()
    return geometry._replace(moves=moves_for(geometry.moves, zs, enough))


def warm_up(spec: BayesSpec, people: People, rng: np.random.Generator) -> Tuning:
    whole, posterior = Posterior(spec, people), Posterior(spec, people, True)
    geometry, point = locate(whole, rng)
    sizes = np.full(posterior.count + 1 + bool(posterior.items.count), _FIRST_SIZE)
    for steps in _WINDOWS:
        chain, rows, every = Chain(Target(posterior, geometry), point, sizes, rng), [], -(-steps // _MOST_VISITS)
        for _ in range(steps // every):
            chain.advance(every, TARGET_ACCEPT)
            _, frame, states, _ = chain.position
            rows.append((*chain.point, frame.root.copy(), states[:, kernel.D_LOGLIK].copy()))
        visits = Visits(*map(np.array, zip(*rows, strict=True)))
        if steps > _LEAST_WINDOW:
            geometry = with_moves(posterior, geometry, visits.shared[None], visits.us[None])
        geometry, point, sizes = _learn(posterior, geometry, visits), chain.point, chain.sizes
        faithful = fidelity.in_warm_up(whole, posterior, visits.us, visits.items)
        if not np.array_equal(faithful, posterior.condensed):
            posterior, geometry = Posterior(spec, people, faithful), geometry._replace(condensed=faithful)
        ess = _effective_sizes(visits.shared[None, :, : posterior.terms]).min()
        if steps >= _LEAST_WINDOW and (ess >= _ENOUGH or steps >= 3 * spec.draws):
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
