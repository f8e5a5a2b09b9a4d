"""ACT-R's base-level learning (Anderson, 2007), with its derivatives. Times are in seconds.

For n references to a chunk, which lie back by t_1 < ... < t_n, and the decay d:

    exact       B = ln sum_j t_j^-d
    optimised   B = ln(n / (1 - d)) - d ln t_n
    hybrid      B = ln(sum_{j <= k} t_j^-d + (n - k) m),   m = (t_n^(1-d) - t_k^(1-d)) / ((1 - d) (t_n - t_k))

The optimised form takes the references to be spread evenly over the chunk's life. The hybrid (Petrov, 2006) does that
for all but the k latest, so m is their mean trace.
"""

from typing import NamedTuple

from cogfit_science.numerics.compiled import inline
from cogfit_science.numerics.special import exp, log

SHORTEST_LAG = 0.05
"""ACT-R counts no reference as more recent than one production's time."""


class Tail(NamedTuple):
    mean: float
    d_decay: float
    d_newest: float
    d_oldest: float


@inline
def log_of_lag(lag: float) -> float:
    return log(lag if lag > SHORTEST_LAG else SHORTEST_LAG)


@inline
def trace(lag: float, d: float) -> tuple[float, float]:
    """Returns what is left of one reference, and its derivative in d."""
    log_lag = log_of_lag(lag)
    left = exp(-d * log_lag)
    return left, -log_lag * left


@inline
def optimised(log_count: float, log_age: float, d: float) -> tuple[float, float]:
    """Returns the optimised base level, and its derivative in d."""
    per_rest = 1 / (1 - d)
    return log_count + log(per_rest) - d * log_age, per_rest - log_age


@inline
def tail(newest: float, oldest: float, d: float) -> Tail:
    """Returns the mean trace of references that are spread evenly between two lags."""
    (first, d_first), (last, d_last) = trace(newest, d), trace(oldest, d)
    newest, oldest = max(newest, SHORTEST_LAG), max(oldest, SHORTEST_LAG)
    if oldest - newest < 1e-6 * oldest:
        return Tail(first, d_first, -d * first / newest / 2, -d * first / newest / 2)
    per_span = 1 / (oldest - newest)
    mean = (oldest * last - newest * first) * per_span / (1 - d)
    d_decay = ((oldest * d_last - newest * d_first) * per_span + mean) / (1 - d)
    return Tail(mean, d_decay, (mean - first) * per_span, (last - mean) * per_span)
