"""ACT-R's base-level learning. Times are in seconds."""

from cogfit_science.numerics.compiled import inline
from cogfit_science.numerics.special import exp, log

SHORTEST_LAG = 0.05
"""ACT-R counts no reference as more recent than one production's time."""


@inline
def trace(lag: float, d: float) -> tuple[float, float]:
    """What is left of one reference, and its slope in d. The exact base level is the log of their sum."""
    log_lag = log(lag if lag > SHORTEST_LAG else SHORTEST_LAG)
    left = exp(-d * log_lag)
    return left, -log_lag * left


@inline
def optimised(log_count: float, age: float, d: float) -> tuple[float, float]:
    """The base level if the references were spread evenly over the chunk's life, and its slope in d."""
    log_age, spread = log(age if age > SHORTEST_LAG else SHORTEST_LAG), 1 / (1 - d)
    return log_count + log(spread) - d * log_age, spread - log_age


@inline
def tail(newest: float, oldest: float, d: float) -> tuple[float, float, float, float]:
    """Petrov's mean trace of references spread evenly between two lags, and its slopes in d and in each lag."""
    (first, by_first), (last, by_last) = trace(newest, d), trace(oldest, d)
    newest, oldest = max(newest, SHORTEST_LAG), max(oldest, SHORTEST_LAG)
    if oldest - newest < 1e-6 * oldest:
        return first, by_first, -d * first / newest / 2, -d * first / newest / 2
    per_span = 1 / (oldest - newest)
    mean = (oldest * last - newest * first) * per_span / (1 - d)
    by_d = ((oldest * by_last - newest * by_first) * per_span + mean) / (1 - d)
    return mean, by_d, (mean - first) * per_span, (last - mean) * per_span
