"""How well one measure agrees with itself, between halves of the trials and between sessions.

    r_halves   = the mean over splits and sessions of corr(a_s, b_s)
    split_half = 2 r_halves / (1 + r_halves)
    retest     = the mean over pairs of sessions of corr(x_s, x_t)
    corrected  = sum over pairs of cov(m_s, m_t) / sum over pairs of sqrt(T_s T_t),      T_s = mean cov(a_s, b_s)
    needed     = (n / 2) (1 - r_halves) / r_halves * R / (1 - R),                        R = 0.8 / corrected

x_s is each person's value from all n trials of session s, a_s and b_s are their values from two halves, and m_s is the
mean of all the halves. Errors are independent between halves and between sessions, so they drop out of each covariance.
`corrected` is thus the correlation that the sessions would have with endless trials, and is 1 with only one session.

Intervals come from a jackknife over people, on Fisher's z for a correlation and by Fieller's method for the ratio. Two
sessions have the usual interval, with a standard error of 1 / sqrt(N - 3) on z.

Sources: Spearman (1904, 1910) and Brown (1910); Shrout & Fleiss (1979) for ICC(2, 1); Fieller (1954).
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats

WANTED, FEWEST_PEOPLE = 0.8, 5

_NEARLY_ONE = 1 - 1e-12


class Interval(NamedTuple):
    estimate: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


def halves_correlation(halves: Floats) -> Floats:
    """Takes values by split, half, session and person. Returns r_halves, and then that without each person in turn."""
    return _mean([_correlation(*pair) for split in halves for pair in split.swapaxes(0, 1)])


def stepped_up(r: Floats) -> Floats:
    """Applies the Spearman-Brown formula. It runs away below 0, so a negative correlation is stepped by its size."""
    whole: Floats = 2 * r / (1 + np.abs(r))
    return whole


def split_half(halves: Floats) -> Interval:
    return Interval(*stepped_up(np.array(_fisher(halves_correlation(halves)))))


def retest(sessions: Floats) -> Interval:
    """Takes values by session and person."""
    correlations = _mean([_correlation(*pair) for pair in combinations(sessions, 2)])
    people = int(np.isfinite(sessions).all(axis=0).sum())
    return _fisher(correlations, 1.959964 / math.sqrt(people - 3) if len(sessions) == 2 and people > 3 else None)


def icc(sessions: Floats) -> float:
    """Returns ICC(2, 1) of the people who have every session. Unlike r, it falls if the sessions' means differ."""
    values = sessions[:, np.isfinite(sessions).all(axis=0)]
    count, people = values.shape
    if people < FEWEST_PEOPLE:
        return math.nan
    of_people, of_sessions = count * values.mean(axis=0).var(ddof=1), people * values.mean(axis=1).var(ddof=1)
    residuals = values - values.mean(axis=0) - values.mean(axis=1, keepdims=True) + values.mean()
    error = np.square(residuals).sum() / ((count - 1) * (people - 1))
    total = of_people + (count - 1) * error + count * (of_sessions - error) / people
    return float((of_people - error) / total) if total > 0 else math.nan


def corrected(halves: Floats) -> Interval:
    means = _mean(list(np.concatenate(halves)))
    variances = [_mean([_covariance(*split[:, s]) for split in halves]).clip(min=0) for s in range(len(means))]
    pairs = [
        (_covariance(means[s], means[t]), variances[s] * variances[t]) for s, t in combinations(range(len(means)), 2)
    ]
    above, below = _mean([shared for shared, _ in pairs]), _mean([0 * shared + np.sqrt(both) for shared, both in pairs])
    if not below[0] > 0:
        return Interval()
    ratios = np.linspace(-1, 1, 2001)
    estimate = float(np.clip(above[0] / below[0], -1, 1))
    is_plausible = [
        abs(above[0] - ratio * below[0]) <= margin
        for ratio, margin in zip(ratios, _margins(above, below, ratios), strict=True)
    ]
    plausible = np.append(ratios[is_plausible], estimate)
    return Interval(estimate, float(plausible.min()), float(plausible.max()))


def trials_needed(halves: Floats, trials: float, ceiling: float) -> float:
    """Returns NaN if no number of trials would do, or if the halves agree too little to tell."""
    r, lower, _ = _fisher(halves_correlation(halves))
    if not (lower > 0 and ceiling > WANTED):
        return math.nan
    return float(np.ceil(trials / 2 * (1 - r) / r * WANTED / (ceiling - WANTED)).clip(min=1))


def margin(values: Floats) -> float:
    """Returns half a 95% interval, from a statistic and its values without each person in turn."""
    return math.sqrt(_squared_margins(values[None])[0, 0])


def _margins(above: Floats, below: Floats, ratios: Floats) -> Floats:
    """Returns the `margin` of above - ratio * below."""
    weights = np.column_stack([np.ones(len(ratios)), -ratios])
    margins: Floats = np.sqrt(np.vecdot(weights @ _squared_margins(np.array([above, below])), weights).clip(min=0))
    return margins


def _squared_margins(statistics: Floats) -> Floats:
    """Returns the jackknife's covariance of some statistics, times the square of Student's quantile."""
    from scipy.special import stdtrit

    without = statistics[:, 1:][:, np.isfinite(statistics[:, 1:]).all(axis=0)]
    if (people := without.shape[1]) < FEWEST_PEOPLE:
        return np.full((len(statistics), len(statistics)), np.nan)
    departures = without - without.mean(axis=1, keepdims=True)
    squares: Floats = departures @ departures.T * (people - 1) / people * stdtrit(people - 1, 0.975) ** 2
    return squares


def _fisher(correlations: Floats, half_width: float | None = None) -> Interval:
    z = np.arctanh(correlations.clip(-_NEARLY_ONE, _NEARLY_ONE))
    half_width = half_width or margin(z)
    return Interval(float(correlations[0]), math.tanh(z[0] - half_width), math.tanh(z[0] + half_width))


def _covariance(x: Floats, y: Floats) -> Floats:
    """Returns that of the people who have both values, and then that without each person in turn."""
    has_both = np.isfinite(x + y)
    if (count := int(has_both.sum())) < FEWEST_PEOPLE:
        return np.full(len(x) + 1, np.nan)
    products = np.where(has_both, (x - x[has_both].mean()) * (y - y[has_both].mean()), 0)
    without = (products.sum() - products * count / (count - 1)) / (count - 1 - has_both)
    return np.append(products.sum() / (count - 1), without)


def _correlation(x: Floats, y: Floats) -> Floats:
    """A measure that is the same in everyone, but for rounding, has none."""
    x, y = np.where(np.isfinite(x + y), [x, y], np.nan)
    rounding = [1e-18 * np.max(side**2, where=np.isfinite(side), initial=0) for side in (x, y)]
    of_x, of_y = _covariance(x, x), _covariance(y, y)
    return _covariance(x, y) / np.sqrt(np.where((of_x > rounding[0]) & (of_y > rounding[1]), of_x * of_y, np.nan))


def _mean(arrays: list[Floats]) -> Floats:
    """Passes over NaN, as `np.nanmean` does, but without its warning where there is nothing else."""
    counts = np.isfinite(arrays).sum(axis=0)
    means: Floats = np.nansum(arrays, axis=0) / np.where(counts, counts, np.nan)
    return means
