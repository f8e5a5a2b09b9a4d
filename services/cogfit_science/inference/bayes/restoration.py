"""A finished fit's draws, taken back to the sampler's coordinates, for estimating its evidence.

    p(data) = integral of exp(f(q)) dq

where f is the log density of `Target`. The file has the draws as users want them, and f at each. Every step
from q to those draws can be undone, so the file needs no second copy of them: only the geometry. Bridge sampling (Meng
& Wong, 1996) needs just that: the draws, f at each, and f at new points, in coordinates where a normal fits well.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cogfit_science.inference.bayes import draws
from cogfit_science.inference.bayes.population import Moments
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Point
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.bayes.target import Target
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats

if TYPE_CHECKING:
    import xarray as xr


class Restored(NamedTuple):
    target: Target
    points: Floats
    """q, by chain, draw and coordinate."""
    log_densities: Floats
    """f, by chain and draw."""


def restore(spec: BayesSpec, people: People, content: bytes) -> Restored:
    """Takes a fit's resolved method, its people and its file of draws. It evaluates no likelihood."""
    geometry = draws.geometry(content)
    posterior = Posterior(spec, people, geometry.condensed)
    target, drawn = Target(posterior, geometry), stored_points(spec, posterior, draws.read(content))
    points = np.empty((*drawn.shared.shape[:2], target.common + posterior.count * posterior.size))
    for draw in np.ndindex(points.shape[:2]):
        points[draw] = target.whitened(Point._make(array[draw] for array in drawn))
    return Restored(target, points, draws.read(content, "sample_stats")["lp"].values)


def stored_points(spec: BayesSpec, posterior: Posterior, stored: xr.Dataset) -> Point:
    """Returns the draws as the sampler had them, by chain and draw."""
    shared = _shared(spec, posterior, Moments(*(stored[name].values for name in ("mean", "sd", "correlation"))))
    each = _us(posterior, shared[..., : posterior.terms], stored["individual"].values)
    of_items = [stored[name].values for name in ("item_effect", "item_sd") if name in stored]
    items = np.concatenate([shared[..., :0], *of_items], axis=-1)
    return Point(*posterior.absorbing(shared, each, items, 1), items)


def _shared(spec: BayesSpec, posterior: Posterior, moments: Moments) -> Floats:
    """Returns the population's coordinates mu, x and y, by chain and draw."""
    population = posterior.population
    roots = moments.sds[..., None] * np.linalg.cholesky(moments.correlations)
    roots = np.linalg.solve(population.varying_to_formulas, roots)
    roots = np.linalg.cholesky(roots @ roots.mT)
    rows, columns = np.tril_indices(posterior.varying if spec.correlations else 0, -1)
    means = moments.means @ np.linalg.inv(population.to_formulas).T
    sds = np.linalg.norm(roots, axis=-1)
    ys = roots[..., rows, columns] / (sds[..., rows] + roots[..., rows, rows])
    return np.concatenate([means, np.cbrt(sds / posterior.packed.sd_scales), ys], axis=-1)


def _us(posterior: Posterior, means: Floats, individual: Floats) -> Floats:
    """Returns everyone's varying terms, by chain, draw and person."""
    population = posterior.population
    departures = population.linked_terms(individual) @ np.linalg.inv(population.to_formulas).T - means[:, :, None]
    us: Floats = np.matvec(posterior.packed.expected, means[:, :, None]) + departures[..., population.individual]
    return us
