"""Tests of whether the selected edges favour some networks.

Of N eligible edges, K touch the networks under test. The Lasso selected n edges, of which k touch them. Had the n been
drawn at random, k would be hypergeometric, so the exact permutation test is

    expected_edges = n K / N
    p_permutation  = Σ_{j ≥ k} C(K, j) C(N - K, n - j) / C(N, n)

which is Fisher's exact test, one-sided. Rice & Stocco (2021) instead test k against the share q of the regions that the
networks have, by Pearson's chi-squared with one degree of freedom:

    χ² = (k - n q)² / (n q (1 - q)),    p = erfc(√(χ² / 2))

They do the same for the regions at the selected edges' ends. An edge has two ends, and touches the networks by chance
with a probability near 1 - (1 - q)², which is above q, so χ² for edges is significant too often.
"""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Flags, Ints

_COUNTS = ("n_edges", "n_edges_within", "n_regions")
_NUMBERS = (
    "expected_edges",
    "p_permutation",
    "region_share",
    "chi2_edges",
    "p_chi2_edges",
    "chi2_regions",
    "p_chi2_regions",
)
_SCHEMA = pa.schema(
    [("network", pa.string()), *((n, pa.int64()) for n in _COUNTS), *((n, pa.float64()) for n in _NUMBERS)]
)


def chi_squared(count: int, total: int, share: float) -> tuple[float | None, float | None]:
    """Return χ² and its p, for a `count` k of a `total` n and the `share` q."""
    if not (total and 0 < share < 1):
        return None, None
    statistic = (count - total * share) ** 2 / (total * share * (1 - share))
    return statistic, math.erfc(math.sqrt(statistic / 2))


def chance_of_as_many(count: int, drawn: int, marked: int, total: int) -> float:
    """Return p_permutation. The arguments are k, n, K and N."""

    def log_ways(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    possible = range(max(count, drawn - (total - marked)), min(drawn, marked) + 1)
    logs = (log_ways(marked, k) + log_ways(total - marked, drawn - k) - log_ways(total, drawn) for k in possible)
    return min(math.fsum(map(math.exp, logs)), 1.0)


def tabulate(regions: pa.Table, ends: Ints, selected: Ints, together: list[str], share: float | None) -> pa.Table:
    """Make a row for the networks tested `together`, if any, and one for each. `ends` are the eligible edges'."""
    networks = np.array(regions["network"].to_pylist(), dtype=object)
    eligible, involved = np.unique(ends), np.unique(ends[:, selected])

    def row(name: str, inside: Flags) -> dict[str, Any]:
        touching = inside[ends[0]] | inside[ends[1]]
        edges = int(touching[selected].sum())
        return {
            "network": name,
            "n_edges": edges,
            "n_edges_within": inside[ends[:, selected]].all(axis=0).sum(),
            "n_regions": inside[involved].sum(),
            "expected_edges": len(selected) * touching.mean(),
            "p_permutation": chance_of_as_many(edges, len(selected), int(touching.sum()), len(touching)),
        }

    rows = [row(name, networks == name) for name in sorted(set(networks[eligible]) - {None})]
    if together:
        inside = np.array([name in together for name in networks])
        tested = row(" + ".join(together), inside)
        tested["region_share"] = share or inside[eligible].mean()
        for what, total in (("edges", len(selected)), ("regions", len(involved))):
            test = chi_squared(tested[f"n_{what}"], total, tested["region_share"])
            tested[f"chi2_{what}"], tested[f"p_chi2_{what}"] = test
        rows.insert(0, tested)
    return pa.Table.from_pylist(rows, _SCHEMA)
