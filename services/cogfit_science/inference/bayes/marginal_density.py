"""The posterior density of one quantity x, from its draws, in a form that reaches into the tails.

Given all else in draw s, x is normal with a known mean m_s and variance c_s, so its density is the mean of those
normals (Gelfand & Smith, 1990). Where no such conditional is known, m_s is the draw itself and c_s = 0. In a tail few
draws contribute to that mean, so each is widened by a share h, while they are drawn together to keep the whole's
variance (Liu & West, 2001):

    location_s    = mean m + rho (m_s - mean m),         rho = sqrt(1 - h^2)
    V_s           = c_s + h^2 (a + b d_s)                the regression of (m_s - mean m)^2 on d_s gives a and b
    ln variance_s = mean ln V + rho (ln V_s - mean ln V)

d_s is the variance that draw s's people and items would give x. The spread that is taken from ln V goes into
the kernel, which is Student's t with 2 / (h^2 var ln V) degrees of freedom. So h = 0 is exact, and h = 1 is one t
distribution, whose tails reflect the doubt about the population's SDs. Each point gets the least h at which enough
of the n draws contribute in effect: 10 sqrt(n), or at most a quarter.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats

_SHARES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1.0)
_MOST_FREEDOM = 1e6


class Conditionals(NamedTuple):
    """A quantity's m, c and d, by draw."""

    means: Floats
    variances: Floats
    dispersions: Floats

    def log_density(self, points: Floats) -> Floats:
        densities, contributing = np.zeros((2, len(points)))
        enough = min(0.25, 10 / math.sqrt(len(self.means)))
        for share in _SHARES:
            wanting = contributing < enough
            heights = self._log_kernels(points[wanting], share)
            weights = np.exp(heights - (peaks := heights.max(axis=1))[:, None])
            means = weights.mean(axis=1)
            now = means**2 / np.square(weights).mean(axis=1)
            # Going only part of the way from the last share keeps the curve continuous.
            needed = enough - contributing[wanting]
            step = needed / np.maximum(now - contributing[wanting], needed) if share > _SHARES[0] else 1
            densities[wanting] += step * (peaks + np.log(means) - densities[wanting])
            contributing[wanting] = now
        return densities

    def _log_kernels(self, points: Floats, share: float) -> Floats:
        """Returns each draw's log kernel, by point and draw."""
        from scipy.special import digamma, gammaln

        residuals, departures = self.means - self.means.mean(), self.dispersions - self.dispersions.mean()
        spread, tiny = float(np.mean(residuals**2)), sys.float_info.min
        steepest = 0.99 * spread / max(float(self.dispersions.mean()), 1e-12 * spread, tiny)
        growth = np.clip(departures @ residuals**2 / max(float(departures @ departures), tiny), 0, steepest)
        logs = np.log(self.variances + share**2 * (spread + growth * departures))
        kept, half_freedom = np.sqrt(1 - share**2), 1 / max(share**2 * logs.var(), 2 / _MOST_FREEDOM)
        logs = logs.mean() + kept * (logs - logs.mean()) + digamma(half_freedom) + np.log(2)
        squares = (points[:, None] - self.means.mean() - kept * residuals) ** 2 * np.exp(-logs)
        constants = gammaln(half_freedom + 0.5) - gammaln(half_freedom) - (np.log(np.pi) + logs) / 2
        kernels: Floats = constants - (half_freedom + 0.5) * np.log1p(squares)
        return kernels
