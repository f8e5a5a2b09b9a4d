"""Surveys the cliffs in each person's likelihood, and lays out a warp that spreads them."""

import numpy as np

from cogfit_science.inference.bayes import kernel
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.reparameterisation import SHIFT, STRETCHES, TERM
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link

_SURVEYED = 8
_OUT_OF_REACH = 12  # in log density, below the peak
# In SDs for each factor of e in the distance to a cliff. More would dig valleys that chains rarely cross.
_STRENGTH = 0.7
_CAUTION = 4  # a cliff is steeper at other values of the other terms
_SHARES = np.concatenate([np.linspace(0.95, 0.3, 5), np.geomspace(0.2, 1e-4, 11)])  # of the way back to the last


def _find(posterior: Posterior, person: int, u: Floats) -> tuple[int, Floats] | None:
    """The term that alone leads to cliffs, if one does, and those nearest to it, after a point well before them."""
    basis = posterior.bases[person]
    for k, cliffs in posterior.likelihoods[person].discontinuities.items():
        terms = np.flatnonzero(basis[k, kernel.ROWS :])
        if len(terms) == 1 and (weight := basis[k, kernel.ROWS + terms[0]]) > 0:
            places = (Link(int(basis[k, kernel.SCALE])).linked(cliffs) - basis[k, kernel.OFFSET]) / weight
            first = max(int(np.searchsorted(places, u[terms[0]])) - _SURVEYED // 2, 0)
            before = places[first - 1] if first else 2 * min(u[terms[0]], places[0]) - places[0] - 0.7
            return int(terms[0]), np.append(before, places[first : first + _SURVEYED])
    return None


def survey(
    posterior: Posterior, us: Floats, covariances: Floats, means: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """The warps, and people's terms moved to the middle of what was surveyed, which is also their v."""
    found = {i: own for i, u in enumerate(us) if (own := _find(posterior, i, u))}
    warps, us = np.zeros((len(us), STRETCHES + 3 * _SURVEYED * bool(found))), us.copy()
    points = np.tile(us, (_SURVEYED * len(_SHARES) if found else 0, 1, 1))
    for i, (j, places) in found.items():
        grid = (places[1:, None] - np.diff(places)[:, None] * _SHARES).ravel()
        # The other terms follow as far as they can be trusted to: for a few SDs.
        moves = np.clip(grid - us[i, j], *3 * np.sqrt(covariances[i, j, j]) * np.array([-1, 1]))
        points[: len(grid), i] += np.outer(moves, covariances[i, j] / covariances[i, j, j])
        points[: len(grid), i, j] = grid
    totals, slopes, _ = posterior.logliks(posterior.plain_chart(), points)
    totals -= 0.5 * np.vecdot(points - means, (points - means) @ precision)
    for i, (j, places) in found.items():
        count = (len(places) - 1) * len(_SHARES)
        grid, heights = points[:count, i, j], totals[:count, i] - totals[:count, i].max()
        if not np.isfinite(heights).any():
            continue
        weights = np.exp(heights) * np.gradient(grid)
        middle = np.argmax(np.cumsum(weights) >= weights.sum() / 2)
        spread = max(np.sqrt(np.cov(grid, aweights=weights, ddof=0)), np.sqrt(covariances[i, j, j]) / 2)
        reached = (heights > -_OUT_OF_REACH).reshape(-1, len(_SHARES))
        steepness = np.where(reached, np.maximum(-slopes[:count, i, j], 0).reshape(reached.shape), 0).max(axis=1)
        widths = 1 / (_CAUTION * steepness + 1e-9)
        is_steep = reached[:, len(_SHARES) // 2 :].any(axis=1) & (widths < _STRENGTH * spread)
        stretches = np.column_stack([places[1:], widths, _STRENGTH * spread - widths])[is_steep]
        if is_steep.any():
            us[i] = points[middle, i]
        warps[i, TERM], warps[i, STRETCHES:][: stretches.size] = j, stretches.ravel()
        warps[i, SHIFT] = -stretches[:, 2] @ np.arcsinh((us[i, j] - stretches[:, 0]) / stretches[:, 1])
    return warps, us
