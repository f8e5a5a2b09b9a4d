"""Takes each problem down its grid of lambdas, and proves most features inactive without looking at them.

`paths.py` defines the symbols. At each lambda, features that break their bound join the active set, which is solved
again, until none does. A feature keeps its bound while its slack is not negative:

    slack_j(theta) = p_j - |u_j · theta|

Since u_j is a unit vector, the Cauchy-Schwarz inequality gives the screening bound

    slack_j(theta') ≥ slack_j(theta) - |theta' - theta|

One matrix product gives every slack at an anchor, a. The features with slack under a horizon H are listed, and each is
looked at again only when theta has travelled as far as its last slack. The others have |u_j · a| ≤ p_j - H, so they
are all safe if either of these holds:

    |theta - a| ≤ H
    k ≥ 1  and  (k - 1) max_j p_j + |e| ≤ k H,    where theta = k a + e and e · a = 0

The second follows from |u_j · theta| ≤ k (p_j - H) + |e|. When neither holds, the problem pauses for a new anchor.
Single precision only rules features out, with a margin; whatever it cannot rule out is computed exactly.

Sources: ruling features out by a ball around a dual point is the safe screening of El Ghaoui, Viallon & Rabbani (2012),
Pacific Journal of Optimization 8, 667-698. The bounds used here are derived above.
"""

import math

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import entry, internal, leaf, prefetch
from cogfit_science.regression.lasso import state as at
from cogfit_science.regression.lasso.active_set import (
    add,
    dot,
    join,
    measure_gradient,
    refactor,
    regress_out,
    settle,
    swap,
    unit_column,
)
from cogfit_science.regression.lasso.state import Features, Problems, Singles

_MARGIN = 2e-5
"""A product in single precision is taken to be wrong by up to this share of theta's length."""
_TOLERANCE = 1e-11
"""A feature joins only if it breaks its bound by more than this share of p_j."""
_LEAST_LISTED, _ONE_LISTED_IN = 1000, 12
_BINS, _SAMPLE = 128, 13
"""The horizon is read from a histogram, with so many bins, of the slack of one in so many features."""
_AHEAD = 4
"""Features are prefetched this many places ahead."""


@internal
def _one(batch: Problems, i: int) -> Problems:
    return Problems(
        batch.counts[i], batch.numbers[i], batch.vectors[i], batch.basis[i], batch.lambdas[i], batch.theta[i],
        batch.scales[i], batch.penalties[i], batch.listed[i], batch.due[i], batch.is_active[i], batch.features[i],
        batch.slots[i], batch.columns[i], batch.factor[i], batch.overlaps[i], batch.terms[i], batch.errors[i],
        batch.chosen[i], batch.weights[i],
    )  # fmt: skip


@leaf
def _next_lambda(problem: Problems) -> None:
    """Begin the next lambda. All that are lost in the outcome's rounding count as one, so theta cannot overflow."""
    target, numbers = problem.vectors[at.TARGET], problem.numbers
    level = numbers[at.ROWS] * problem.lambdas[problem.counts[at.STEP]]
    numbers[at.LEVEL] = max(level, 1e-16 * math.sqrt(dot(target, target)))
    numbers[at.TOLERANCE], problem.counts[at.ROUNDS] = _TOLERANCE, 0


@leaf
def _follow(problem: Problems) -> tuple[float, float]:
    """Bring theta up to date with the residual. Return how far it moved, and its length."""
    theta, moved, scale = problem.vectors[at.THETA], problem.vectors[at.COLUMN], 1 / problem.numbers[at.LEVEL]
    for i in range(len(theta)):
        now = problem.vectors[at.RESIDUAL, i] * scale
        moved[i], theta[i], problem.theta[i] = now - theta[i], now, now
    distance = math.sqrt(dot(moved, moved))
    problem.numbers[at.TRAVELLED] += distance
    return distance, math.sqrt(dot(theta, theta))


@leaf
def _anchor(problem: Problems, slacks: Singles, tally: Ints) -> None:
    """Make theta the anchor, and list the features with least slack. `slacks` come in as products with theta."""
    theta, count = problem.vectors[at.THETA], len(slacks)
    margin, scales, penalties = np.float32(_MARGIN * math.sqrt(dot(theta, theta))), problem.scales, problem.penalties
    for j in range(count):
        slacks[j] = penalties[j] - abs(slacks[j]) * scales[j] - margin
    horizon = math.inf
    if count > 2 * _LEAST_LISTED:
        tally[:], per_slack = 0, (_BINS - 1) / problem.numbers[at.MOST_PENALTY]
        for j in range(0, count, _SAMPLE):
            tally[int(min(max(slacks[j] * per_slack, 0.0), _BINS - 1.0))] += _SAMPLE
        bins, total = 1, tally[0]
        while total < max(_LEAST_LISTED, count // _ONE_LISTED_IN):
            bins, total = bins + 1, total + tally[bins]
        horizon = bins / per_slack
    listed, bound = np.uint64(0), np.float32(horizon)
    for j in range(count):
        problem.listed[listed], problem.due[listed] = j, slacks[j]
        listed += np.uint64(slacks[j] < bound)
    problem.counts[at.LISTED], problem.numbers[at.TRAVELLED], problem.numbers[at.HORIZON] = listed, 0.0, bound
    for i in range(len(theta)):
        problem.vectors[at.ANCHOR, i] = theta[i]


@leaf
def _is_within_horizon(problem: Problems) -> bool:
    theta, anchor, horizon = problem.vectors[at.THETA], problem.vectors[at.ANCHOR], problem.numbers[at.HORIZON]
    theta_squared, product, anchor_squared = dot(theta, theta), dot(theta, anchor), dot(anchor, anchor)
    if theta_squared - 2 * product + anchor_squared <= horizon * horizon:
        return True
    # Growth along the anchor scales each product, which costs far less slack than a move aside.
    growth = product / anchor_squared
    aside = math.sqrt(max(theta_squared - growth * product, 0.0))
    return bool(growth >= 1 and (growth - 1) * problem.numbers[at.MOST_PENALTY] + aside <= growth * horizon)


@leaf
def _find_suspects(features: Features, problem: Problems, length: float, suspects: Ints, slacks: Floats) -> int:
    """Look again at the listed features that are due, and count those that may be out of bounds.

    Those features end up first in `suspects`, with their `slacks`. Until then it holds places in the list.
    """
    travelled, due, count = problem.numbers[at.TRAVELLED], np.uint64(0), 0
    deadline = np.float32(travelled * (1 + 1e-6))
    for i in range(problem.counts[at.LISTED]):
        suspects[due] = i
        due += np.uint64(problem.due[i] <= deadline)
    width, last = len(problem.theta), int(np.int64(due)) - 1
    for k in range(last + 1):
        place = np.uint64(suspects[k])  # An unsigned index is spared the test for a negative one.
        j = np.uint64(problem.listed[place])
        ahead = problem.listed[suspects[min(k + _AHEAD, last)]] * width
        for line in range(0, width, 16):  # The features lie far apart, and would each be waited for.
            prefetch(features.rough, ahead + line)
        if not problem.is_active[j]:
            product = abs(dot(features.rough[j], problem.theta)) * problem.scales[j]
            slack = problem.penalties[j] - product - _MARGIN * length
            problem.due[place] = travelled + slack
            suspects[count], slacks[count] = j, slack
            count += slack < 0
    return count


@internal
def _admit(features: Features, problem: Problems, length: float, suspects: Ints, slacks: Floats) -> bool:
    """Add the worst few features that are out of bounds, and return whether there were any."""
    count, level = _find_suspects(features, problem, length, suspects, slacks), problem.numbers[at.LEVEL]
    joined, most = 0, 4 + problem.counts[at.ACTIVE] // 16
    # The residual rounds as the outcome does, however small it has become.
    rounding = 1e-14 * math.sqrt(dot(problem.vectors[at.TARGET], problem.vectors[at.TARGET]))
    for k in np.argsort(slacks[:count]):
        norm, penalty = unit_column(features, problem, suspects[k])
        product = dot(problem.vectors[at.COLUMN], problem.vectors[at.RESIDUAL])
        excess, sign = abs(product) - level * penalty, math.copysign(1.0, product)
        if excess > problem.numbers[at.TOLERANCE] * (level * penalty + rounding / _TOLERANCE):
            if problem.numbers[at.QUADRATIC] and problem.counts[at.ACTIVE] == problem.counts[at.ROOM]:
                raise OverflowError("The active set is full.")
            if join(problem, suspects[k], sign, norm, penalty, sign * excess):
                joined += 1
            elif not joined:
                swap(problem, suspects[k], sign, norm, penalty)
                return True
            if joined == most or problem.counts[at.ACTIVE] == problem.counts[at.ROOM]:
                break
    return joined > 0


@leaf
def _record(features: Features, problem: Problems) -> None:
    """Store this lambda's weights, on the features' scales, and everyone's errors."""
    step = problem.counts[at.STEP]
    errors = problem.errors[step]
    for i in range(len(errors)):
        errors[i] = problem.vectors[at.OUTCOME, i]
    for i in range(problem.counts[at.ACTIVE]):
        j, weight = problem.features[i], problem.terms[at.WEIGHT, i] / problem.terms[at.NORM, i]
        add(errors, -weight, features.exact[j])
        problem.chosen[step, i], problem.weights[step, i] = j, weight / features.norms[j]
    regress_out(problem, errors)
    problem.counts[at.STEP] += 1


@internal
def _descend(features: Features, problem: Problems, suspects: Ints, slacks: Floats) -> None:
    counts, numbers = problem.counts, problem.numbers
    _, length = _follow(problem)
    while True:
        if _admit(features, problem, length, suspects, slacks):
            counts[at.ROUNDS] += 1
            if counts[at.ROUNDS] > 1000 + 50 * counts[at.ROOM]:
                raise ArithmeticError("The Lasso did not converge.")
        elif not _is_within_horizon(problem):
            return
        else:
            _record(features, problem)
            if counts[at.STEP] == counts[at.STEPS]:
                return
            _next_lambda(problem)
            if numbers[at.QUADRATIC]:
                refactor(problem)
            measure_gradient(problem)
        settle(problem)
        moved, length = _follow(problem)
        if counts[at.ROUNDS] and moved <= 1e-13 * length:  # What seems out of bounds is only rounding.
            numbers[at.TOLERANCE] *= 4


@entry
def begin(batch: Problems) -> None:
    """Start each problem at its first lambda, with an empty model."""
    for i in range(len(batch.counts)):
        problem = _one(batch, i)
        target = problem.vectors[at.TARGET]
        add(target, 1.0, problem.vectors[at.OUTCOME])
        regress_out(problem, target)
        for row in range(len(target)):
            target[row] *= problem.vectors[at.TRAIN, row]
        variance = dot(target, target) / problem.numbers[at.ROWS]
        if variance > 0:
            problem.numbers[at.QUADRATIC] /= math.sqrt(variance)
        _next_lambda(problem)
        settle(problem)
        _follow(problem)


@entry
def advance(features: Features, batch: Problems, unfinished: Ints, products: Singles) -> None:
    """Take each problem on until it ends or needs new `products`, those of its theta with every feature."""
    count = products.shape[1]
    suspects, slacks, tally = np.empty(count + 1, np.int64), np.empty(count + 1), np.empty(_BINS, np.int64)
    for k in range(len(unfinished)):
        problem = _one(batch, unfinished[k])
        _anchor(problem, products[k], tally)
        _descend(features, problem, suspects, slacks)


@entry
def largest_lambdas(features: Features, batch: Problems, products: Singles, largest: Floats) -> None:
    """Fill in `largest` with each problem's lambda_max."""
    for i in range(len(largest)):
        problem, best = _one(batch, i), 0.0
        theta = problem.vectors[at.THETA]
        margin = _MARGIN * math.sqrt(dot(theta, theta))
        for j in range(products.shape[1]):
            if abs(products[i, j]) * problem.scales[j] + margin >= best * problem.penalties[j]:
                _, penalty = unit_column(features, problem, j)
                best = max(best, abs(dot(problem.vectors[at.COLUMN], theta)) / penalty)
        largest[i] = best * problem.lambdas[0]


@entry
def scale(features: Features, batch: Problems, first: int, squares: Singles, fitted: Singles) -> None:
    """Fill in `scales` and `penalties` for the run of features from `first`.

    `squares` are their sums of squares over each training set, and `fitted` their products with its basis.
    """
    for i in range(len(squares)):
        problem, left = _one(batch, i), squares[i]
        scales, penalties = problem.scales[first:], problem.penalties[first:]
        norms, usual = features.norms[first:], np.float32(0.999 / math.sqrt(problem.numbers[at.ROWS]))
        for k in range(fitted.shape[1]):
            for j in range(len(left)):
                left[j] -= fitted[i, k, j] * fitted[i, k, j]
        for j in range(len(left)):
            # With most of a feature's variance outside the training rows, only the exact check will do.
            trusted = left[j] > np.float32(0.02)
            scales[j] = np.float32(1) / np.sqrt(left[j]) if trusted else np.float32(0)
            penalties[j] = usual if trusted else np.float32(-1 if norms[j] > 0 else np.inf)
        most_penalty = float(usual)
        if not features.standardize:
            most_penalty = 0.0
            for j in range(len(left)):
                if scales[j] > 0:
                    penalties[j] = 0.999 * scales[j] / norms[j]
                    most_penalty = max(most_penalty, penalties[j])
        problem.numbers[at.MOST_PENALTY] = max(problem.numbers[at.MOST_PENALTY], most_penalty, 1e-300)
