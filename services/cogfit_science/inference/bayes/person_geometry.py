"""Each person's coordinates, learned from where a chain has been. The symbols are those of `kernel` and `bends`.

`matching` gives a person's C and h, if their likelihood is first multiplied by a fixed normal that stands for the
population, and that is taken out again afterwards.

A person's bend takes the principal axes of their draws that are longest in units of the SDs' prior scales, over which a
likelihood curves. A Newton step across those axes takes each draw to the floor of the valley, and a regression of these
points on the features phi(t) gives the bend's force. But a slow chain can show a curve by chance, as when a person
changes peaks while t drifts. Along a true curve the gradient is calmer, so the bend keeps only the share s of itself
that minimises

    Var(g_t + s b),        given the gradient across the axes,

where g_t is the gradient in t, and b is what the whole bend adds to it.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes import bends
from cogfit_science.inference.bayes.matching import covariance_of, matched_precision, power
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Reparameterisation, Visits
from cogfit_science.numerics.arrays import Floats

_PENALTY, _MOST_SHARE = 20, 1.2


class _Bent(NamedTuple):
    """Each array is by person."""

    axes: Floats
    """W."""
    displacements: Floats
    """One for each feature."""
    vs: Floats
    d_vs: Floats


def learn(posterior: Posterior, maps: Reparameterisation, visits: Visits) -> Reparameterisation:
    us, d_logliks = visits.us.swapaxes(0, 1), visits.d_logliks.swapaxes(0, 1)
    means = np.matvec(posterior.packed.expected[:, None], visits.shared[:, : posterior.terms])
    spread = (visits.roots @ visits.roots.mT).mean(axis=0) + covariance_of(means)
    population, sds = np.linalg.inv(spread), np.sqrt(np.diagonal(spread, axis1=1, axis2=2))
    sds[:, : posterior.varying] = posterior.packed.sd_scales
    mean, weight = means.mean(axis=1), posterior.size / len(visits.us) / 4
    gradients, guess = d_logliks - (us - mean[:, None]) @ population, maps.curvatures + population
    precision = matched_precision(us, gradients, guess, weight)
    for _ in range(2):
        axes, displacements, vs, d_vs = _bend(us, gradients, precision, weight, sds)
        precision = matched_precision(vs, d_vs, guess, weight)
    modes = vs.mean(axis=1) + np.matvec(np.linalg.inv(precision), d_vs.mean(axis=1))

    # No likelihood is taken to be flatter than flat, or else P could fail to be positive under a wider population.
    root = np.linalg.cholesky(population)
    inverse = np.linalg.inv(root)
    curvatures = root @ power(inverse @ precision @ inverse.mT, lambda x: np.maximum(x - 1, 0)) @ root.mT
    linear = np.matvec(curvatures, modes) + np.matvec(population, modes - mean)
    rows = us.mean(axis=1, keepdims=True), axes, displacements @ (curvatures + population)
    return Reparameterisation(curvatures, linear, np.concatenate(rows, axis=1))


def _bend(us: Floats, gradients: Floats, precision: Floats, weight: float, sds: Floats) -> _Bent:
    (people, count, size), departures = us.shape, us - us.mean(axis=1, keepdims=True)
    used, sds = min(bends.AXES, size - 1), sds[..., None]
    variances, directions = np.linalg.eigh((covariance_of(us) + weight * np.linalg.inv(precision)) / sds / sds.mT)
    lengths, directions = np.sqrt(variances[:, None, ::-1]), directions[..., ::-1]
    along, across = np.split(directions * lengths * sds, [used], axis=-1)
    to_along, to_across = np.split(directions / lengths / sds, [used], axis=-1)
    axes = np.zeros((people, bends.AXES, size))
    axes[:, :used] = to_along.mT
    places = departures @ axes.mT
    phis = bends.features(places.reshape(-1, bends.AXES)).reshape(people, count, -1)

    floor = departures @ to_across + gradients @ across @ np.linalg.inv(across.mT @ precision @ across)
    predictors = np.concatenate([phis - phis.mean(axis=1, keepdims=True), places], axis=-1)
    penalties = np.diag([_PENALTY] * bends.FEATURES + [1e-3] * bends.AXES)
    weights = np.linalg.solve(predictors.mT @ predictors + penalties, predictors.mT @ floor)
    displacements = weights[:, : bends.FEATURES] @ across.mT
    d_phis = (gradients @ displacements.mT).reshape(-1, bends.FEATURES)
    d_places = bends.feature_adjoints(places.reshape(-1, bends.AXES), d_phis).reshape(places.shape)
    share = _calmest_share(gradients @ along, d_places[..., :used], gradients @ across)
    return _Bent(axes, share * displacements, us - share * phis @ displacements, gradients + share * d_places @ axes)


def _calmest_share(along: Floats, added: Floats, across: Floats) -> Floats:
    """Returns each person's s, from g_t, b and the gradient across."""
    given = np.linalg.qr(np.concatenate([np.ones_like(across[..., :1]), across], axis=-1)).Q
    along, added = (gradient - given @ (given.mT @ gradient) for gradient in (along, added))
    covariance, variance = (np.sum(added * other, axis=(1, 2), keepdims=True) for other in (along, added))
    share: Floats = np.clip(-covariance / (variance + 1e-300), 0, _MOST_SHARE)
    return share
