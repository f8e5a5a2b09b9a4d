"""A density or a survivor, averaged over uniform starts and non-decision times. `points` has the other symbols.

The start has the range W about w, and the non-decision time the range T, in the units of u. For a function g,

    G = the mean of g(u - x T, w + z W), over x from 0 to 1 and z from -1/2 to 1/2.

Each derivative of G is the mean of that of g. The one in W is the mean of z dg/dw, and that in T of -x dg/du.

Both means are taken by Gauss-Legendre quadrature. A density rises from 0 so steeply that a plain rule in time fails for
the fastest RTs. So the nodes are spread over the fourth root of time, from no earlier than the first time at which

    (d - nu u)^2 / (2 u D) = K,

where d is the distance from the nearest start. Until then a survivor counts as 1, and a density as 0. K is 20, plus
that quotient at u itself if a density is still rising there, so that about e^-20 of the mean is left out.

Where that cuts a density's range short, dg/du can have peaks that cancel, so the rule itself is differentiated instead.
With the node at the root y, a share p of the way from the first root to the last, Y, which are a distance H apart,

    dG/du = the mean of (4 y^3 p H dg/du + (3 p H / y + 1) g) / (4 Y^3 H),        dG/dT = -G / T.

Each trial gets as many nodes as its own g needs: a few more than a multiple of the root of how far ln g moves. The
multiples were fitted to keep the relative error near 1e-6, over the parameters that people have.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods import block
from cogfit_science.likelihoods.block import BLOCK
from cogfit_science.likelihoods.wiener import density, points, survivor
from cogfit_science.likelihoods.wiener.points import DRIFT, PER_TIME, START, TIME, VARIANCE, Terms
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, select
from cogfit_science.numerics.special import exp

# The caller fills in the first two rows. The means' terms have six rows from MEANS.
START_RANGE, TIME_RANGE, D_START_RANGE, D_TIME_RANGE, MEANS = range(points.ROWS, points.ROWS + 5 * BLOCK, BLOCK)
_PLANS = MEANS + 6 * BLOCK
# _ROOT_RATE is H / T. _CUT_SHORT is 1 / (4 Y^3 H) for a density whose range is cut short, and otherwise 0.
_MIDDLE, _LAST_ROOT, _ROOT_RATE, _CUT_SHORT, _TIME_NODES, _START_NODES = range(_PLANS, _PLANS + 6 * BLOCK, BLOCK)
_NODES = _PLANS + 6 * BLOCK
# _OF_DERIVATIVE and _OF_VALUE are the multiples of a node's dg/du and g that go into dG/du.
_Z, _Z_WEIGHT, _X, _WEIGHT, _OF_DERIVATIVE, _OF_VALUE, _OLD_SHARE, ROWS = range(_NODES, _NODES + 8 * BLOCK, BLOCK)

_MOST_NODES = 24
_LEFT_OUT = 20.0
_NOTHING = -1e300  # the exponent of an empty sum


def _rules() -> Floats:
    """Returns the place in [0, 1] and the weight, by node and size of rule. Past a rule's end, the weight is 0."""
    rules = np.zeros((_MOST_NODES, _MOST_NODES + 1, 2))
    for size in range(1, _MOST_NODES + 1):
        roots, weights = np.polynomial.legendre.leggauss(size)
        rules[:size, size] = np.column_stack([roots + 1, weights]) / 2
    return rules


_RULES = _rules()


class Times(NamedTuple):
    """The part of a trial's range of decision times that the nodes cover."""

    earliest: float
    share: float


@inline
def _covered(work: Floats, i: int, nearest: float, is_density: bool) -> Times:
    u, eta, whole = work[TIME + i], work[VARIANCE + i], work[TIME_RANGE + i]
    nu = select(is_density, work[DRIFT + i], abs(work[DRIFT + i]))
    gap = nearest - nu * u
    k = _LEFT_OUT + select(is_density & (gap > 0), gap * gap / (2 * u * (1 + eta * u)), 0.0)
    first = nearest**2 / (nearest * nu + k + math.sqrt(abs(k * (k + 2 * nearest * (nu + eta * nearest)))))
    first = select(first < u, first, u)
    is_whole = (u - whole >= first) | (whole == 0)
    return Times(select(is_whole, u - whole, first), select(is_whole, 1.0, (u - first) / whole))


@inline
def _count(nodes: float, has_range: bool, is_used: bool) -> float:
    return select(is_used, select(has_range, np.floor(select(nodes < _MOST_NODES, nodes, _MOST_NODES)), 1.0), 0.0)


@leaf
def _plan(work: Floats, size: int, is_density: bool) -> None:
    """Chooses each trial's nodes, and starts its sums with whatever they leave out."""
    for i in range(size):
        u, w, nu, width = work[TIME + i], work[START + i], work[DRIFT + i], work[START_RANGE + i]
        nearest = select(is_density | (w < 0.5), w, 1 - w) - width / 2
        nearest = select(nearest > 1e-6, nearest, 1e-6)
        earliest, share = _covered(work, i, nearest, is_density)
        last, first = math.sqrt(math.sqrt(u)), math.sqrt(math.sqrt(earliest))
        work[_MIDDLE + i], work[_LAST_ROOT + i] = w, last
        work[_ROOT_RATE + i] = share / ((last + first) * (last * last + first * first))
        work[_CUT_SHORT + i] = select(
            is_density & (share < 1) & (last > first), 1 / (4 * last**3 * (last - first)), 0.0
        )

        per_u, per_d, span = work[PER_TIME + i], 1 / (1 + work[VARIANCE + i] * u), u - earliest
        rise, fall = nearest**2 / 2 * span * per_u / earliest, (nu * nu * per_d / 2 + density.DECAY) * span
        nodes = 2.4 + 0.55 * math.sqrt(rise) + 1.1 * math.sqrt(fall) + 17.5 * (last - first) / (last + first)
        work[_TIME_NODES + i] = _count(nodes, span > 0, per_u > 0)
        nodes = 2.6 + math.sqrt(width * abs(w * per_u - nu) * per_d) + width * (4 + 1.5 * math.sqrt(per_u * per_d))
        work[_START_NODES + i] = _count(nodes, width > 0, per_u > 0)

        has_rest = (share < 1) & (not is_density)
        rest = Terms(select(has_rest, 0.0, _NOTHING), select(has_rest, 1 - share, 0.0), 0.0, 0.0, 0.0, 0.0)
        points.write(work, MEANS + i, rest)
        work[D_START_RANGE + i] = work[D_TIME_RANGE + i] = 0.0


@inline
def _needing(work: Floats, counts: int, node: int, end: int) -> int:
    """Returns the end of the trials that have this node. They are sorted by time, and the fastest need the most."""
    while end > 0 and work[counts + end - 1] <= node:
        end -= 1
    return end


@inline
def _place_starts(work: Floats, node: int, end: int) -> None:
    for i in range(end):
        rule = np.uint64(work[_START_NODES + i])
        work[_Z + i], work[_Z_WEIGHT + i] = _RULES[node, rule, 0] - 0.5, _RULES[node, rule, 1]
    for i in range(end):
        start = work[_MIDDLE + i] + select(work[_Z_WEIGHT + i] > 0, work[_Z + i] * work[START_RANGE + i], 0.0)
        points.place(work, i, points.walk(start, work[DRIFT + i], work[VARIANCE + i]))


@leaf
def _place_times(work: Floats, node: int, end: int) -> None:
    for i in range(end):
        rule = np.uint64(np.int32(work[_TIME_NODES + i]))
        work[_X + i], work[_WEIGHT + i] = _RULES[node, rule, 0], _RULES[node, rule, 1]
    for i in range(end):
        last, rate = work[_LAST_ROOT + i], work[_ROOT_RATE + i]
        step, height = work[_X + i] * rate, (1 - work[_X + i]) * rate * work[TIME_RANGE + i]
        root = last - step * work[TIME_RANGE + i]
        work[TIME + i] = u = root**4
        work[_X + i] = step * (last + root) * (last * last + root * root)
        work[_WEIGHT + i] = weight = work[_WEIGHT + i] * work[_Z_WEIGHT + i] * 4 * root**3 * rate
        work[PER_TIME + i] = per_u = select(weight > 0, 1 / u, 0.0)
        cut_short = work[_CUT_SHORT + i]
        work[_OF_DERIVATIVE + i] = select(cut_short > 0, 4 * root**3 * height * cut_short, 1.0)
        work[_OF_VALUE + i] = (3 * root**3 * height * per_u + 1) * cut_short


@leaf
def _add(work: Floats, outputs: Floats, end: int) -> None:
    """Adds each trial's node to its sums, which take the larger of the two exponents."""
    for i in range(end):
        old, new = work[MEANS + i], select(work[_WEIGHT + i] > 0, outputs[block.EXPONENT + i], _NOTHING)
        smaller = exp(select(abs(new - old) < 300, -abs(new - old), -300.0))
        work[MEANS + i] = select(new > old, new, 0.0) + select(new > old, 0.0, old)  # one select would mask the store
        work[_OLD_SHARE + i] = select(new > old, smaller, 1.0)
        work[_WEIGHT + i] *= select(new > old, 1.0, smaller)
    for i in range(end):
        sums, node = points.read(work, MEANS + i), points.read(outputs, i)
        kept, weight = work[_OLD_SHARE + i], work[_WEIGHT + i]
        sums = Terms(
            sums.exponent,
            kept * sums.value + weight * node.value,
            kept * sums.d_time + weight * (work[_OF_DERIVATIVE + i] * node.d_time + work[_OF_VALUE + i] * node.value),
            kept * sums.d_start + weight * node.d_start,
            kept * sums.d_drift + weight * node.d_drift,
            kept * sums.d_variance + weight * node.d_variance,
        )
        points.write(work, MEANS + i, sums)
        work[D_START_RANGE + i] = kept * work[D_START_RANGE + i] + weight * node.d_start * work[_Z + i]
        work[D_TIME_RANGE + i] = kept * work[D_TIME_RANGE + i] - weight * node.d_time * work[_X + i]


@leaf
def _add_times(work: Floats, outputs: Floats, size: int, is_density: bool) -> None:
    """Adds every node in time, at the starts that have been placed."""
    node, needing = 0, size
    while needing > 0:
        end = points.whole_vectors(needing, size)
        _place_times(work, node, end)
        if is_density:
            density.fill(work, outputs, end, None)
        else:
            survivor.fill(work, outputs, end)
        _add(work, outputs, end)
        node += 1
        needing = _needing(work, _TIME_NODES, node, needing)


@leaf
def average(work: Floats, outputs: Floats, size: int, is_density: bool) -> None:
    """Takes points with their ranges, and fills in the means. It overwrites the points, and the outputs."""
    _plan(work, size, is_density)
    node, needing = 0, size
    while needing > 0:
        end = points.whole_vectors(needing, size)
        _place_starts(work, node, end)
        _add_times(work, outputs, end, is_density)
        node += 1
        needing = _needing(work, _START_NODES, node, needing)
    for i in range(size):
        if work[_CUT_SHORT + i] > 0:
            work[D_TIME_RANGE + i] = -points.read(work, MEANS + i).value / work[TIME_RANGE + i]
