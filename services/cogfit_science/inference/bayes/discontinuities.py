"""Measures the near-discontinuities in each person's likelihood, and lays out a warp that spreads them.

When the non-decision time passes an RT, that trial can only be a contaminant, so the likelihood falls steeply just
before each of the fastest RTs. The term u_j that leads there is laid on a grid that crowds towards each such place. The
other terms follow their regression on it, and the person's log posterior on the grid gives each place a stretch of the
warp W in `reparameterisation`:

    width    = 1 / (4 steepness)
    strength = 0.7 sd - width

    steepness   the fastest fall of the log-likelihood in u_j before that place, among the points within reach
    sd          the posterior SD of u_j

At its place a stretch makes W' about 0.7 sd / width, so that in v the fall is about as gentle as the rest of the
posterior. A place that is out of reach, or not that steep, gets no stretch. The shift makes W leave the posterior
median where it is. The constants affect only the sampler's speed.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes import kernel
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.reparameterisation import SHIFT, STRETCH_FIELDS, STRETCHES, TERM
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link

_MOST_PLACES = 8
_OUT_OF_REACH = 12  # This is in log density, below the peak.
# This is in SDs for each factor of e in the distance to a place. More would dig valleys that chains rarely cross.
_STRENGTH = 0.7
_CAUTION = 4  # A fall is steeper at other values of the other terms.
_SHARES = np.concatenate([np.linspace(0.95, 0.3, 5), np.geomspace(0.2, 1e-4, 11)])
"""The grid before each place, as shares of the way back to the previous one."""


class _Nearby(NamedTuple):
    term: int
    places: Floats
    grid: Floats


def _nearby(posterior: Posterior, person: int, u: Floats) -> _Nearby | None:
    """Finds the term that alone leads to discontinuities, if one does, and those that are nearest to its value."""
    basis = posterior.bases[person]
    for k, discontinuities in posterior.likelihoods[person].discontinuities.items():
        terms = np.flatnonzero(basis[k, kernel.WEIGHTS :])
        if len(terms) != 1 or terms[0] >= posterior.varying:
            continue
        if (weight := basis[k, kernel.WEIGHTS + (term := int(terms[0]))]) > 0:
            places = (Link(int(basis[k, kernel.LINK])).linked(discontinuities) - basis[k, kernel.OFFSET]) / weight
            first = max(int(np.searchsorted(places, u[term])) - _MOST_PLACES // 2, 0)
            before = places[first - 1] if first else 2 * min(u[term], places[0]) - places[0] - 0.7
            places = places[first : first + _MOST_PLACES]
            return _Nearby(term, places, (places[:, None] - np.diff(places, prepend=before)[:, None] * _SHARES).ravel())
    return None


def lay_out_warps(
    posterior: Posterior, us: Floats, covariances: Floats, means: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """Returns the warps, and people's terms moved to the medians, at which u and v are the same."""
    affected = {i: nearby for i, u in enumerate(us) if (nearby := _nearby(posterior, i, u))}
    most_places = _MOST_PLACES if affected else 0
    warps, us = np.zeros((len(us), STRETCHES + STRETCH_FIELDS * most_places)), us.copy()
    points = np.tile(us, (most_places * len(_SHARES), 1, 1))
    for i, (j, _, grid) in affected.items():
        # The other terms follow as far as they can be trusted to: for a few SDs.
        moves = np.clip(grid - us[i, j], *3 * np.sqrt(covariances[i, j, j]) * np.array([-1, 1]))
        points[: len(grid), i] += np.outer(moves, covariances[i, j] / covariances[i, j, j])
        points[: len(grid), i, j] = grid
    totals, gradients, _ = posterior.logliks(posterior.identity(), points)
    totals -= 0.5 * np.vecdot(points - means, (points - means) @ precision)
    for i, (j, places, grid) in affected.items():
        heights = totals[: len(grid), i] - totals[: len(grid), i].max()
        if not np.isfinite(heights).any():
            continue
        weights = np.exp(heights) * np.gradient(grid)
        median = np.argmax(np.cumsum(weights) >= weights.sum() / 2)
        sd = max(np.sqrt(np.cov(grid, aweights=weights, ddof=0)), np.sqrt(covariances[i, j, j]) / 2)
        reached = (heights > -_OUT_OF_REACH).reshape(len(places), len(_SHARES))
        falls = np.maximum(-gradients[: len(grid), i, j], 0).reshape(reached.shape)
        widths = 1 / (_CAUTION * np.where(reached, falls, 0).max(axis=1) + 1e-9)
        is_steep = reached[:, len(_SHARES) // 2 :].any(axis=1) & (widths < _STRENGTH * sd)
        places, widths, strengths = places[is_steep], widths[is_steep], _STRENGTH * sd - widths[is_steep]
        if is_steep.any():
            us[i] = points[median, i]
        stretches = np.column_stack([places, widths, strengths]).ravel()
        warps[i, TERM], warps[i, STRETCHES:][: len(stretches)] = j, stretches
        warps[i, SHIFT] = -strengths @ np.arcsinh((us[i, j] - places) / widths)
    return warps, us
