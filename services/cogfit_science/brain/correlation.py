"""One person's correlations between regions, pooled over their runs.

Each run's series is standardised, region by region, to mean 0 and SD 1 (divisor its length). All the runs then give T
volumes z_t, each a vector over p regions. With |·| the Frobenius norm:

    S = Σ_t z_t z_tᵀ / T                Pearson's correlations
    C = (1 - s) S + s I                 the same, shrunk by a share s
    P = C⁻¹
    r_ij = -P_ij / √(P_ii P_jj)         the partial correlation of regions i and j, given all the others

1 / P_ii is the share of region i's variance that the others leave unexplained. Ledoit and Wolf's estimate of the best
share s is the sampling noise in S over its distance from I:

    s  = min(1, b² / d²)
    b² = Σ_t |z_t z_tᵀ - S|² / T² = (Σ_t |z_t|⁴ / T - |S|²) / T
    d² = |S - I|² = |S|² - p

Sources: Ledoit & Wolf (2004), Journal of Multivariate Analysis 88, 365-411, whose target is I here because S has a unit
diagonal; Marrelec et al. (2006), NeuroImage 32, 228-237, for partial correlations between regions.
"""

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats

VOLUMES_PER_REGION = 3
"""With fewer volumes than this for each region, unshrunk partial correlations are mostly noise."""

_ILL_CONDITIONED, _SINGULAR = 1e-6, 1e-14
"""These are limits on the least 1 / P_ii."""
_FLAT = 1e-12


def unusable_series(series: Floats) -> Flags:
    """Return the regions, in columns, that have a gap or never change."""
    with np.errstate(invalid="ignore"):
        ranges = np.ptp(series, axis=0)
    usable: Flags = np.isfinite(ranges) & (ranges > _FLAT * np.abs(series[0]))
    return ~usable


def censored(series: Floats) -> Flags:
    """Return the volumes, in rows, that are missing in every region, or 0 as AFNI writes them."""
    suspects: Flags = ~(np.abs(series[:, 0]) > 0)
    suspects[suspects] = np.isnan(series[suspects]).all(axis=1) | ~series[suspects].any(axis=1)
    return suspects


def unusable_in_matrix(matrix: Floats) -> Flags:
    """Return the regions whose edges are all missing or zero, and then any with an edge that is missing."""
    others = ~np.eye(len(matrix), dtype=bool)
    empty = ~(others & np.isfinite(matrix) & (matrix != 0)).any(axis=0)
    unusable: Flags = empty | (others & ~np.isfinite(matrix))[~empty].any(axis=0)
    return unusable


def symmetric(matrix: Floats) -> tuple[Floats, float]:
    """Return the mean of the two triangles, or the only one that is filled in; and the most by which they differ."""
    matrix = np.where(np.isfinite(matrix), matrix, np.nan)
    upper, lower = np.triu(matrix, 1), np.tril(matrix, -1).T
    if filled := [half for half in (upper, lower) if np.nan_to_num(half).any()]:
        upper, lower = filled[0], filled[-1]
    mean = (upper + lower) / 2
    return mean + mean.T, float(np.nan_to_num(np.abs(upper - lower)).max())


def looks_like_matrix(values: Floats) -> bool:
    """A matrix is square, and has a constant diagonal or two triangles in close agreement."""
    if values.shape[0] != values.shape[1]:
        return False
    values = np.nan_to_num(values, posinf=0, neginf=0)
    upper, lower = values[np.triu_indices(len(values), 1)], values.T[np.triu_indices(len(values), 1)]
    return bool(
        np.ptp(np.diag(values)) < 1e-6 or np.linalg.norm(upper - lower) < 0.1 * np.linalg.norm(upper - upper.mean())
    )


class Pool:
    """The sums over one person's volumes, from which their correlations follow.

    Each run is standardised before it is added, so that no difference between runs looks like a correlation.
    """

    def __init__(self, regions: int, *, for_ledoit_wolf: bool = True) -> None:
        self.volumes, self._products = 0, np.zeros((regions, regions))
        self._fourth_powers = 0.0 if for_ledoit_wolf else None

    def add(self, series: Floats) -> None:
        centred = series - series.mean(axis=0)
        products = centred.T @ centred
        scales = np.sqrt(len(series) / np.diag(products))
        products *= scales
        products *= scales[:, None]
        self.volumes += len(series)
        self._products += products
        if self._fourth_powers is not None:
            self._fourth_powers += float(np.square(np.square(centred, out=centred) @ scales**2).sum())

    def pearson(self) -> Floats:
        return np.clip(self._products / self.volumes, -1, 1)

    def ledoit_wolf(self) -> float:
        """Return Ledoit and Wolf's estimate of the best shrinkage."""
        assert self._fourth_powers is not None
        squares = float(np.square(self.pearson()).sum())
        noise, signal = (self._fourth_powers / self.volumes - squares) / self.volumes, squares - len(self._products)
        return min(max(noise / signal, 0), 1) if signal > 0 else 1.0

    def partial(self, shrinkage: float) -> tuple[Floats | None, bool]:
        """Return the partial correlations, in the upper triangle only, or None if there is no inverse.

        Also return whether they are sound, which takes enough volumes and a well-conditioned matrix.
        """
        from scipy.linalg.lapack import dpotrf, dpotri

        regions = len(self._products)
        # LAPACK's lower triangle of the transpose is the upper triangle here, which it factors faster and in place.
        factor, failed = dpotrf(shrunk(self.pearson(), shrinkage).T, lower=True, overwrite_a=True)
        if failed or (not shrinkage and self.volumes <= regions):
            return None, False
        precision: Floats = dpotri(factor, lower=True, overwrite_c=True)[0].T
        unexplained = 1 / np.diag(precision)
        if unexplained.min() < _SINGULAR:
            return None, False
        sound = unexplained.min() > _ILL_CONDITIONED and self.volumes >= VOLUMES_PER_REGION * regions
        scales = np.sqrt(unexplained)
        precision *= scales
        precision *= -scales[:, None]
        return precision, bool(sound)


def shrunk(correlations: Floats, shrinkage: float) -> Floats:
    return (1 - shrinkage) * correlations + shrinkage * np.eye(len(correlations)) if shrinkage else correlations
