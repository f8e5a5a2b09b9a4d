"""A few weighted times that stand for many trials' RTs in a sum of log densities.

Trials with the same parameters and response differ only in their RT t. Their log density g bends sharply at the leading
edge, near the non-decision time. So a cell's fastest trials, up to some time e, stay as they are. Beyond them g is
smooth in x = ln(t - e), which is cut into equal pieces. Each piece's sum is taken by the Gauss rule of its own trials:

    sum_i g(x_i) = sum_k w_k g(y_k),        exactly, if g is a polynomial of a degree under 2 NODES

The nodes y are the eigenvalues of the Jacobi matrix of the polynomials that are orthogonal over the piece's trials, and
the weights w are its number of trials times the squares of the eigenvectors' first elements.

The rule fails for a non-decision time well beyond e, so whoever uses it has to compare it with the whole sum.

Source: Golub & Welsch (1969), Calculation of Gauss quadrature rules.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints

NODES = 6
_PIECE = math.log(6)
_MOST_TIMES = 80
"""A piece has at most so many, since a kink in g, such as the diffusion model's at t0 + st0, errs for each."""
_FASTEST, _FASTEST_SHARE = 2, 0.03
"""The trials before e are so many, plus this share of the cell's."""


class Nodes(NamedTuple):
    sources: Ints
    """A trial of the same run as each node."""
    times: Floats
    weights: Floats


def condense(cells: Ints, runs: Ints, times: Floats) -> Nodes:
    """Takes each trial's cell, a number that only the trials with the same g have in common, and its time."""
    order = np.lexsort((times, runs))
    distinct = _starts(runs[order], times[order])
    sources, counts = order[distinct], np.diff(distinct, append=len(order)).astype(float)
    edges = _edges(cells, times)[sources]
    is_beyond = times[sources] > edges
    xs = np.log(np.where(is_beyond, times[sources] - edges, 1))
    firsts = _starts(runs[sources], is_beyond, np.where(is_beyond, xs // _PIECE, times[sources]))
    firsts = _subdivided(firsts, len(xs))
    sizes = np.diff(firsts, append=len(xs))
    is_long = sizes > NODES
    is_replaced = is_long.repeat(sizes)
    nodes, weights = _gauss_rules(sizes[is_long], xs[is_replaced], counts[is_replaced])
    return Nodes(
        np.append(sources[~is_replaced], sources[firsts[is_long]].repeat(NODES)),
        np.append(times[sources[~is_replaced]], edges[firsts[is_long], None] + np.exp(nodes)),
        np.append(counts[~is_replaced], weights),
    )


def _starts(*keys: Ints | Floats | Flags) -> Ints:
    """Returns the indices at which any of the keys changes, with the first."""
    return np.flatnonzero(np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0)))


def _subdivided(firsts: Ints, count: int) -> Ints:
    """Takes the indices at which the pieces start, and cuts any piece with too many times into equal parts."""
    sizes = np.diff(firsts, append=count)
    parts = -(-sizes // _MOST_TIMES)
    return _starts(
        firsts.repeat(sizes), (np.arange(count) - firsts.repeat(sizes)) * parts.repeat(sizes) // sizes.repeat(sizes)
    )


def _edges(cells: Ints, times: Floats) -> Floats:
    """Returns e for each trial."""
    _, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
    ranks = np.minimum(_FASTEST + (_FASTEST_SHARE * counts).astype(int), counts - 1)
    edges: Floats = times[np.lexsort((times, cells))[counts.cumsum() - counts + ranks]][cells]
    return edges


def _gauss_rules(sizes: Ints, xs: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Returns the nodes and weights by piece. Stieltjes's recurrence gives the Jacobi matrices."""
    firsts, jacobi = sizes.cumsum() - sizes, np.zeros((len(sizes), NODES + 1, NODES + 1))
    totals = np.add.reduceat(counts, firsts)
    earlier, polynomial = np.zeros(len(xs)), np.sqrt(counts / totals.repeat(sizes))
    for k in range(NODES):
        jacobi[:, k, k] = np.add.reduceat(xs * polynomial**2, firsts)
        following = (xs - jacobi[:, k, k].repeat(sizes)) * polynomial - jacobi[:, k, k - 1].repeat(sizes) * earlier
        jacobi[:, k + 1, k] = np.sqrt(np.add.reduceat(following**2, firsts))
        earlier, polynomial = polynomial, following / (jacobi[:, k + 1, k].repeat(sizes) + 1e-300)
    nodes, vectors = np.linalg.eigh(jacobi[:, :NODES, :NODES])
    return nodes, totals[:, None] * vectors[:, 0] ** 2
