"""The log-likelihood with each item's difficulty summed out. `difficulty` has the equations."""

import math

from cogfit_science.likelihoods import layout as observation
from cogfit_science.models.actr_memory import difficulty as at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, inline, kernel, leaf, view
from cogfit_science.numerics.special import exp, log

_UNLIMITED = 1e300


@inline
def _add_logs(first: float, second: float) -> float:
    return max(first, second) + log(1 + exp(-abs(first - second)))


@leaf
def _evaluate(values: Floats, data: Floats, inner: Floats, shift: float) -> float:
    """Calls the likelihood with every activation shifted, and leaves its gradient among the adjoints."""
    first, shape = int(inner[observation.FIRST_ROW]), (int(inner[observation.POINTS]),)
    activations, shifted = view(values, first, shape), view(data, int(data[at.INPUTS]) + first, shape)
    for i in range(len(shifted)):
        shifted[i] = activations[i] + shift
    inputs, adjoints = view(data, int(data[at.INPUTS]), (1,)), view(data, int(data[at.ADJOINTS]), (1,))
    return call(int(data[at.INNER]), inputs, inner, adjoints)


@leaf
def _add_node(data: Floats, inner: Floats, node: int) -> None:
    """Adds a node to each item's total, and finds the share that it has of the nodes so far."""
    items, terms, trials = (int(data[at.ITEMS]),), int(data[at.TERMS]), int(data[at.TRIALS])
    ends, places = view(data, int(data[at.ENDS]), items), view(data, int(data[at.PLACES]), (trials, terms))
    totals, shares = view(data, int(data[at.TOTALS]), items), view(data, int(data[at.SHARES]), items)
    products, start = view(data, int(data[at.PRODUCTS]) + node * trials, (trials,)), 0
    for j in range(len(ends)):
        product = data[int(data[at.LOG_WEIGHTS]) + node]
        for t in range(start, int(ends[j])):
            for term in range(terms):
                product += inner[int(places[t, term])]
            products[t] = product
        shares[j], start = product, int(ends[j])
    for j in range(len(ends) if node else 0):
        totals[j] = _add_logs(totals[j], shares[j])
        shares[j] = exp(shares[j] - totals[j])
    for j in range(0 if node else len(ends)):
        totals[j], shares[j] = shares[j], 1.0


@inline
def _average_in(shares: Floats, factor: float, adjoints: Floats, mean: Floats) -> None:
    for i in range(len(shares)):
        mean[i] += shares[i] * (factor * adjoints[i] - mean[i])


@leaf
def _average_gradient(data: Floats, inner: Floats, z: float, gradient: Floats) -> None:
    """Brings the running mean of the nodes' gradients up to date."""
    first, points, adjoints = int(inner[observation.FIRST_ROW]), int(inner[observation.POINTS]), int(data[at.ADJOINTS])
    shares, items = view(data, int(data[at.POINT_SHARES]), (points,)), view(data, int(data[at.POINT_ITEMS]), (points,))
    of_items = view(data, int(data[at.SHARES]), (int(data[at.ITEMS]),))
    for i in range(points):
        shares[i] = of_items[int(items[i])]
    _average_in(shares, -z, view(data, adjoints + first, (points,)), view(data, int(data[at.D_SPREAD]), (points,)))
    for row in range(first, int(inner[observation.VALUES]), points):
        _average_in(shares, 1.0, view(data, adjoints + row, (points,)), view(gradient, row, (points,)))


@leaf
def _pointwise(data: Floats) -> None:
    trials, start = int(data[at.TRIALS]), 0
    products = view(data, int(data[at.PRODUCTS]), (int(data[at.NODES]), trials))
    logliks = view(data, int(data[at.LOGLIKS]), (trials,))
    for node in range(len(products)):
        for t in range(trials):
            logliks[t] = _add_logs(logliks[t], products[node, t]) if node else products[node, t]
    for end in view(data, int(data[at.ENDS]), (int(data[at.ITEMS]),)):
        for t in range(int(end) - 1, start, -1):
            logliks[t] -= logliks[t - 1]
        start = int(end)


@leaf
def _limit_gain(values: Floats, data: Floats, inner: Floats, gradient: Floats) -> float:
    """The limit on what windows can add is for a whole fit, so its cost is taken at the middle difficulty."""
    adjoints, cost = view(data, int(data[at.ADJOINTS]), (int(inner[observation.VALUES]),)), 0.0
    for sign in (-1.0, 1.0):
        inner[observation.MOST_GAIN] = data[at.MOST_GAIN] if sign > 0 else _UNLIMITED
        cost += sign * _evaluate(values, data, inner, 0.0)
        for k in range(len(adjoints)):
            gradient[k] += sign * adjoints[k]
    return cost


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    inner = view(data, int(data[at.INNER_DATA]), (observation.HEADER,))
    count, points = int(inner[observation.VALUES]), (int(inner[observation.POINTS]),)
    inputs, d_spread = view(data, int(data[at.INPUTS]), (count,)), view(data, int(data[at.D_SPREAD]), points)
    for k in range(count):
        inputs[k], gradient[k] = values[k], 0.0
    for i in range(len(d_spread)):
        d_spread[i] = 0.0
    inner[observation.MOST_GAIN] = _UNLIMITED
    for node in range(int(data[at.NODES])):
        z = data[int(data[at.Z]) + node]
        _evaluate(values, data, inner, -values[count] * z)
        _add_node(data, inner, node)
        _average_gradient(data, inner, z, gradient)
    if data[at.POINTWISE]:
        _pointwise(data)
    total, d_total = _limit_gain(values, data, inner, gradient) if data[at.MOST_GAIN] < _UNLIMITED else 0.0, 0.0
    for item_total in view(data, int(data[at.TOTALS]), (int(data[at.ITEMS]),)):
        total += item_total
    for i in range(len(d_spread)):
        d_total += d_spread[i]
    gradient[count] = d_total
    return -math.inf if math.isnan(total) else total
