"""Items that differ in difficulty, and the array in which they reach their kernel.

For one learner, item j's activation is lowered by a difficulty s_item z_j, where z_j is standard normal. With l_t(z)
for the likelihood of the item's trial t at that difficulty, the item's trials have the likelihood

    L_j = sum_k w_k prod_t l_t(z_k),

where the nodes z_k are evenly spaced, and the weights w_k follow the normal density. The trapezoid rule converges
quickly for such an integrand, and a fixed grid makes the gradient exact: it is that of ln prod_t l_t, averaged over
the nodes by their shares of L_j.

A schedule that repeats missed items sooner needs no more than this, since it depends only on what has been observed.
The products up to trial t say what was known of z_j by then. A trial's own likelihood is the ratio of two such sums.

The kernel's values are the likelihood's, all as rows with the activations first, and then s_item.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods import layout as observation
from cogfit_science.likelihoods.layout import Packed
from cogfit_science.likelihoods.protocol import Pointwise
from cogfit_science.numerics.arrays import Floats, Ints

INNER, NODES, ITEMS, TRIALS, TERMS, POINTWISE, MOST_GAIN = range(7)
# The rest of the header says where each array begins. The trials are the scored ones, with each item's together.
Z, LOG_WEIGHTS, ENDS, PLACES, POINT_ITEMS, TOTALS, SHARES, POINT_SHARES, D_SPREAD = range(7, 16)
INPUTS, ADJOINTS, PRODUCTS, LOGLIKS, INNER_DATA, HEADER = range(16, 22)

_REACH, _FEWEST_NODES, _MOST_NODES = 2.8, 9, 41


class Mixture(NamedTuple):
    data: Floats
    pointwise: Pointwise
    products: Ints
    """By node and scored trial, where a pointwise evaluation leaves ln w_k + ln prod l_t, up to that trial."""
    nodes: Floats


@lru_cache
def grid(showings: float) -> tuple[Floats, Floats]:
    """Returns the nodes and their weights. The more often items are shown, the narrower their integrands are."""
    nodes = np.linspace(-_REACH, _REACH, int(np.clip(2.4 * showings**0.5, _FEWEST_NODES, _MOST_NODES)) | 1)
    weights = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()
    return nodes / np.sqrt(weights @ nodes**2), weights


def pack(packed: Packed, address: int, items: Ints, point_items: Ints, showings: float) -> Mixture:
    """`items` numbers each scored trial's item from 0, and `point_items` that of each of the likelihood's points."""
    assert packed.sources is not None
    (nodes, weights), order, places = grid(showings), items.argsort(kind="stable"), packed.pointwise.places
    ends, inner = np.bincount(items).cumsum(), packed.data.copy()
    inner[observation.POINTWISE] = 1
    scratch = (
        [len(ends)] * 2 + [len(point_items)] * 2 + [len(packed.sources)] * 2 + [len(nodes) * len(items), len(items)]
    )
    arrays = [nodes, np.log(weights), ends, places[:, order].T.ravel(), point_items, *map(np.zeros, scratch), inner]
    starts = np.cumsum([HEADER, *map(len, arrays[:-1])])
    counts = address, len(nodes), len(ends), len(items), len(places), 0, inner[observation.MOST_GAIN]
    back = order.argsort()
    products = starts[PRODUCTS - Z] + len(items) * np.arange(len(nodes))[:, None] + back
    pointwise = Pointwise(POINTWISE, starts[LOGLIKS - Z] + back[None])
    return Mixture(np.concatenate([counts, starts, *arrays]), pointwise, products, nodes)


def kernel_address() -> int:
    from cogfit_science.models.actr_memory import difficulty_kernel

    return difficulty_kernel.loglik.address
