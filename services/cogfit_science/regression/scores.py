"""How well predictions f match targets y, with standard errors.

    R²  = 1 - Σ_i (y_i - f_i)² / Σ_i (y_i - mean(y))²
    r   = mean(u v), where u and v are y and f, standardised
    AUC = the share of pairs, one person from each class, in which the second class's has the higher f; a tie is half

A score moves by ψ_i / n for the sake of person i, where ψ is its influence function:

    r      ψ_i = u_i v_i - r (u_i² + v_i²) / 2
    AUC    ψ_i = (the share of person i's own pairs that are in order - AUC) / (the share of people in i's class)

The mean of scores over repeated splits has the mean of their ψ, and a difference has the difference. With ψ summed
within each of m families,

    se² = m / (m - 1) Σ_families (Σ_i ψ_i / n)²

That sum is noisy in a small sample, and an empty model adds nothing to it, so se² is never taken to be less than is
usual for a score of that size:

    r      (1 - r²)² / (n - 3)
    AUC    AUC (1 - AUC) (1 / n₁ + 1 / n₂) / 3,    for classes of n₁ and n₂ people

So much is right for people whom the model never met. In cross-validation each person also helps to predict the others,
and where there is no signal, that second part doubles the variance. `cross_validated` therefore doubles it, and adds
the variance that is left from the choice of splits. Intervals are symmetric in atanh(r), and in the logit of the AUC.

Sources: Devlin, Gnanadesikan & Kettenring (1975), Biometrika 62, 531-545, for r; DeLong, DeLong & Clarke-Pearson
(1988), Biometrics 44, 837-845, for the AUC. Bengio & Grandvalet (2004), Journal of Machine Learning Research 5,
1089-1105, show that cross-validation's errors are dependent.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints


class Score(NamedTuple):
    values: Floats
    """Each split has one. It is NaN where the targets never vary."""
    influences: Floats
    """This is ψ, as a mean over the splits."""
    usual_variance: float = 0

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    def __sub__(self, other: Score) -> Score:
        return Score(self.values - other.values, self.influences - other.influences)


class Sums(NamedTuple):
    """The sums from which R² and r follow. Those of the folds add up to those of their split."""

    n: Floats
    y: Floats
    f: Floats
    yy: Floats
    ff: Floats
    yf: Floats

    def r_squared(self) -> Floats:
        return 1 - (self.yy - 2 * self.yf + self.ff) / _variation(self.y, self.yy, self.n)

    def r(self) -> Floats:
        of_y, of_f = self.sds()
        return np.clip((self.yf - self.y * self.f / self.n) / self.n / of_y / of_f, -1, 1)

    def sds(self) -> tuple[Floats, Floats]:
        """Predictions that never vary are given an infinite SD, and so an r of 0."""
        of_f = np.nan_to_num(_variation(self.f, self.ff, self.n), nan=np.inf)
        return np.sqrt(_variation(self.y, self.yy, self.n) / self.n), np.sqrt(of_f / self.n)


def _variation(total: Floats, squares: Floats, count: Floats) -> Floats:
    variation = squares - total**2 / count
    return np.where(variation > 1e-12 * squares, variation, np.nan)


def sums(y: Floats, f: Floats) -> Sums:
    """Each split is a row, as in the functions below, and each sum is a column. Values must be near their mean."""
    y, f = np.broadcast_arrays(y, f)
    return Sums(*(terms.sum(axis=1, keepdims=True) for terms in (np.ones(y.shape), y, f, y * y, f * f, y * f)))


def correlation(targets: Floats, predictions: Floats) -> Score:
    totals = sums(targets, predictions)
    of_y, of_f = totals.sds()
    u, v = (targets - totals.y / totals.n) / of_y, (predictions - totals.f / totals.n) / of_f
    r = totals.r()
    usual_variance = (1 - r.mean() ** 2) ** 2 / max(u.shape[1] - 3, 1)
    return Score(r[:, 0], (u * v - r * (u * u + v * v) / 2).mean(axis=0), usual_variance)


def auc(is_second: Flags, predictions: Floats) -> Score:
    in_order = np.empty(predictions.shape)
    for row, shares in zip(predictions, in_order, strict=True):
        shares[is_second] = _share_below(row[is_second], row[~is_second])
        shares[~is_second] = 1 - _share_below(row[~is_second], row[is_second])
    areas = in_order[:, is_second].mean(axis=1)
    class_shares = np.where(is_second, is_second.mean(), 1 - is_second.mean())
    usual_variance = areas.mean() * (1 - areas.mean()) * (1 / is_second.sum() + 1 / (~is_second).sum()) / 3
    return Score(areas, (in_order.mean(axis=0) - areas.mean()) / class_shares, usual_variance)


def _share_below(values: Floats, others: Floats) -> Floats:
    others = np.sort(others)
    return (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / 2 / len(others)


class Uncertain(NamedTuple):
    """A score's mean, with its standard error and that error's degrees of freedom."""

    estimate: float
    se: float
    freedom: int

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval on the estimate's own scale."""
        from scipy.special import stdtrit

        margin = stdtrit(self.freedom, 0.975) * self.se
        return self.estimate - margin, self.estimate + margin

    def bounded_interval(self, lowest: float) -> tuple[float, float]:
        """Return the 95% interval of a score that lies between `lowest` and 1."""
        half = (1 - lowest) / 2
        unit = np.clip((self.estimate - 1) / half + 1, -1 + 1e-15, 1 - 1e-15)
        ends = np.tanh(Uncertain(np.arctanh(unit), self.se / half / (1 - unit**2), self.freedom).interval())
        return 1 + half * (ends[0] - 1), 1 + half * (ends[1] - 1)

    def p(self) -> float:
        """Return the two-sided p against 0."""
        from scipy.special import stdtr

        return float(2 * stdtr(self.freedom, -abs(self.estimate) / max(self.se, 1e-12)))


def of_new_people(score: Score, families: Ints) -> Uncertain:
    sums = np.bincount(families, score.influences) / len(families)
    variance = max(float(sums @ sums) * len(sums) / (len(sums) - 1), score.usual_variance)
    return Uncertain(score.mean, float(np.sqrt(variance)), len(sums) - 1)


def cross_validated(score: Score, families: Ints) -> Uncertain:
    plain, splits = of_new_people(score, families), len(score.values)
    return plain._replace(se=float(np.sqrt(2 * plain.se**2 + score.values.var() / max(splits - 1, 1))))
