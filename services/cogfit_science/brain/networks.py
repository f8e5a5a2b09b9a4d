"""Tests of whether the selected edges favour some networks.

Of N eligible edges, K touch the networks under test. A model selected n edges, of which k touch them. Had the n been
drawn at random, k would be hypergeometric, so the exact permutation test is

    expected_edges = n K / N
    p_permutation  = Σ_{j ≥ k} C(K, j) C(N - K, n - j) / C(N, n)

which is Fisher's exact test, one-sided. Rice & Stocco (2021) instead test k against the share q of the regions that the
networks have, by Pearson's chi-squared with one degree of freedom:

    χ² = (k - n q)² / (n q (1 - q)),    p = erfc(√(χ² / 2))

They do the same for the regions at the selected edges' ends. An edge has two ends, and touches the networks by chance
with a probability near 1 - (1 - q)², which is above q, so their χ² for edges is significant too often. Unless a share
is stated, as the paper's is, q for edges is therefore K / N.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Flags, Floats, Ints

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


def regions_by_network(regions: pa.Table, ends: Ints, together: list[str]) -> dict[str, Flags]:
    """Mark the regions of the networks tested `together`, if any, and then of each that an eligible edge touches."""
    networks = np.array(regions["network"].to_pylist(), dtype=object)
    each = {name: networks == name for name in sorted(set(networks[np.unique(ends)]) - {None})}
    return {" + ".join(together): np.array([name in together for name in networks])} | each if together else each


def touching(sets: Mapping[str, Flags], ends: Ints) -> Flags:
    """Mark the edges that have an end in each set of regions, which is a row."""
    return np.array([inside[ends].any(axis=0) for inside in sets.values()]).reshape(len(sets), ends.shape[1])


def count(sets: Mapping[str, Flags], ends: Ints, selected: Ints, paper_too: bool, share: float | None) -> pa.Table:
    """Test the selected edges in each set, and in the first perhaps as the paper does. `ends` are all the edges'."""
    eligible, involved = np.unique(ends), np.unique(ends[:, selected])
    rows: list[dict[str, Any]] = [
        {
            "network": name,
            "n_edges": (edges := int(touches[selected].sum())),
            "n_edges_within": inside[ends[:, selected]].all(axis=0).sum(),
            "n_regions": inside[involved].sum(),
            "expected_edges": len(selected) * touches.mean(),
            "p_permutation": chance_of_as_many(edges, len(selected), int(touches.sum()), len(touches)),
        }
        for (name, inside), touches in zip(sets.items(), touching(sets, ends), strict=True)
    ]
    for tested in rows[:paper_too]:
        tested["region_share"] = share or sets[tested["network"]][eligible].mean()
        edge_share = share or tested["expected_edges"] / max(len(selected), 1)
        for what, total, expected in (
            ("edges", len(selected), edge_share),
            ("regions", len(involved), tested["region_share"]),
        ):
            tested[f"chi2_{what}"], tested[f"p_chi2_{what}"] = chi_squared(tested[f"n_{what}"], total, expected)
    return pa.Table.from_pylist(rows, _SCHEMA)


def uncounted(sets: Mapping[str, Flags]) -> pa.Table:
    """Return the table of `count` for a model that weighs every edge, which leaves nothing to count."""
    return pa.Table.from_pylist([{"network": name} for name in sets], _SCHEMA)


def mean_by_pair(regions: pa.Table, ends: Ints, values: Floats) -> pa.Table:
    """Average the edges' pattern within each network, and between each two."""
    names, networks = np.unique(regions["network"].fill_null("No network").to_numpy(), return_inverse=True)
    first, second = np.sort(networks[ends], axis=0)
    pairs, places, sizes = np.unique(first * len(names) + second, return_inverse=True, return_counts=True)
    means = pa.array(np.bincount(places, values) / sizes, from_pandas=True)
    first, second = names[np.array(np.divmod(pairs, len(names)))]
    return pa.table({"network_1": first, "network_2": second, "n_edges": sizes, "pattern_r": means})
