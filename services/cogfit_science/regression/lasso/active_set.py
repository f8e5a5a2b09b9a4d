"""The features that have a weight, and the exact solution over them. `paths.py` defines the symbols.

While the active features keep their signs, the objective is quadratic in their weights w, so Newton's step is exact.
With their unit vectors as the columns of U, and the Cholesky factor R of UᵀU = RᵀR:

    g = Uᵀ r - n lambda p sign(w)                  minus the gradient
    d = R⁻¹ R⁻ᵀ g                                  Newton's step
    t = min(1, -w_i / d_i wherever d_i leads to 0)
    w ← w + t d,    g ← (1 - t) g

If t < 1, the feature whose weight reached 0 leaves, and the step is taken again without it. R is only updated:

    u joins     R gains the column (c, √(1 - c·c)), where Rᵀ c = Uᵀ u
    u leaves    R loses its column, and Givens rotations make it triangular again

If c·c = 1, then u = U a for a = R⁻¹ c, and u cannot join. It takes the weight t sign(u · r) while the others give up
t sign(u · r) a, which leaves r as it is and lowers the penalty, until one of them reaches 0 and makes room. So the set
stays linearly independent, and duplicate or collinear features need no other care.

The elastic net adds q_j to the diagonal of UᵀU and -q_j w_j to g. Since q_j changes with lambda, it computes R anew
for each lambda, from the products that it has kept.

Sources: the active-set method is that of Osborne, Presnell & Turlach (2000), IMA Journal of Numerical Analysis 20,
389-403. Golub & Van Loan's Matrix Computations describes the updates of a triangular factor.
"""

import math

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, reduction
from cogfit_science.regression.lasso import state as at
from cogfit_science.regression.lasso.state import Features, Problems, Singles

_CONSTANT = 1e-9
"""A feature is constant in a training set if it keeps less than this share of its length over everyone."""
_DEPENDENT = 1e-11
"""The active features span a unit vector whose squared distance from them, 1 - c·c, is under this."""


@reduction
def dot(a: Floats | Singles, b: Floats | Singles) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@inline
def add(target: Floats, multiple: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += multiple * source[i]


@leaf
def regress_out(problem: Problems, vector: Floats) -> None:
    """Fit the intercept and the confounds to the training rows, and subtract that fit from every row."""
    train = problem.vectors[at.TRAIN]
    for k in range(len(problem.basis)):
        add(vector, -_masked_dot(train, vector, problem.basis[k]), problem.basis[k])


@reduction
def _masked_dot(mask: Floats, a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(mask)):
        total += mask[i] * a[i] * b[i]
    return total


@leaf
def unit_column(features: Features, problem: Problems, j: int) -> tuple[float, float]:
    """Put a feature's unit vector in COLUMN. Return the length that it had (0 if constant) and p_j."""
    column, train, source = problem.vectors[at.COLUMN], problem.vectors[at.TRAIN], features.exact[j]
    for i in range(len(column)):
        column[i] = source[i]
    regress_out(problem, column)
    norm = math.sqrt(_masked_dot(train, column, column))
    if norm < _CONSTANT:
        return 0.0, math.inf
    scale = 1 / norm
    for i in range(len(column)):
        column[i] *= train[i] * scale
    return norm, 1 / math.sqrt(problem.numbers[at.ROWS]) if features.standardize else scale / features.norms[j]


@leaf
def _forward(factor: Floats, vector: Floats) -> None:
    """Multiply the vector by R⁻ᵀ, in place."""
    size = len(vector)
    for i in range(size):
        vector[i] /= factor[i, i]
        add(vector[i + 1 :], -vector[i], factor[i, i + 1 : size])


@leaf
def _backward(factor: Floats, vector: Floats) -> None:
    """Multiply the vector by R⁻¹, in place."""
    size = len(vector)
    for i in range(size - 1, -1, -1):
        vector[i] = (vector[i] - dot(vector[i + 1 :], factor[i, i + 1 : size])) / factor[i, i]


@inline
def _curvature(problem: Problems, penalty: float) -> float:
    """Return q_j, for a feature with this p_j."""
    return float(problem.numbers[at.LEVEL] * problem.numbers[at.QUADRATIC] * penalty * penalty)


@leaf
def refactor(problem: Problems) -> None:
    """Compute R for this lambda, a row at a time. Four earlier rows are taken out in each pass, to spare stores."""
    size, factor = problem.counts[at.ACTIVE], problem.factor
    for i in range(size):
        row, overlaps, slots = factor[i, i:size], problem.overlaps[problem.slots[i]], problem.slots[i:size]
        row[0] = 1 + _curvature(problem, problem.terms[at.PENALTY, i])
        for j in range(1, len(row)):
            row[j] = overlaps[slots[j]]
        for k in range(0, i - 3, 4):
            a, b, c, d = factor[k, i:size], factor[k + 1, i:size], factor[k + 2, i:size], factor[k + 3, i:size]
            a0, b0, c0, d0 = a[0], b[0], c[0], d[0]
            for j in range(len(row)):
                row[j] -= a0 * a[j] + b0 * b[j] + c0 * c[j] + d0 * d[j]
        for k in range(i - i % 4, i):
            add(row, -factor[k, i], factor[k, i:size])
        row[0] = max(row[0], _DEPENDENT)
        scale = 1 / math.sqrt(row[0])
        for j in range(len(row)):
            row[j] *= scale


@leaf
def join(problem: Problems, j: int, sign: float, norm: float, penalty: float, gradient: float) -> bool:
    """Add the feature in COLUMN, with no weight yet, unless the active ones span it."""
    size, column, terms = problem.counts[at.ACTIVE], problem.vectors[at.COLUMN], problem.terms
    overlap = terms[at.MOVE, :size]
    for i in range(size):
        overlap[i] = dot(problem.columns[problem.slots[i]], column)
    if problem.numbers[at.QUADRATIC]:
        for i in range(size):
            problem.overlaps[problem.slots[i], problem.slots[size]] = overlap[i]
    _forward(problem.factor, overlap)
    rest = 1 + _curvature(problem, penalty) - dot(overlap, overlap)
    if rest < _DEPENDENT or size == problem.counts[at.ROOM]:
        return False
    for i in range(size):
        problem.factor[i, size] = overlap[i]
    problem.factor[size, size] = math.sqrt(rest)
    kept = problem.columns[problem.slots[size]]
    for i in range(len(column)):
        kept[i] = column[i]
    terms[at.WEIGHT, size], terms[at.SIGN, size], terms[at.GRADIENT, size] = 0.0, sign, gradient
    terms[at.NORM, size], terms[at.PENALTY, size] = norm, penalty
    problem.features[size], problem.is_active[j], problem.counts[at.ACTIVE] = j, True, size + 1
    return True


@inline
def _close_gap(values: Floats, gap: int, end: int) -> None:
    later = values[gap : end + 1]
    for i in range(len(later) - 1):
        later[i] = later[i + 1]


@leaf
def _leave(problem: Problems, gap: int) -> None:
    size, factor, slot = problem.counts[at.ACTIVE] - 1, problem.factor, problem.slots[gap]
    problem.is_active[problem.features[gap]], problem.counts[at.ACTIVE] = False, size
    for i in range(gap, size):
        problem.features[i], problem.slots[i] = problem.features[i + 1], problem.slots[i + 1]
    problem.slots[size] = slot
    for row in range(len(problem.terms)):
        _close_gap(problem.terms[row], gap, size)
    for i in range(size + 1):
        _close_gap(factor[i], max(gap, i - 1), size)
    for i in range(gap, size):  # Givens rotations make the factor triangular again.
        upper, lower = factor[i, i:size], factor[i + 1, i:size]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cos, sin = upper[0] / length, lower[0] / length
        for k in range(len(upper)):
            upper[k], lower[k] = cos * upper[k] + sin * lower[k], cos * lower[k] - sin * upper[k]


@leaf
def _first_to_zero(terms: Floats, size: int, longest: float) -> tuple[float, int]:
    """Return how far the weights can go along MOVE before one reaches 0, and which, or -1 if `longest` comes first."""
    first = -1
    for i in range(size):
        toward = -terms[at.MOVE, i] * terms[at.SIGN, i]
        if toward > 0 and abs(terms[at.WEIGHT, i]) <= longest * toward:
            longest, first = abs(terms[at.WEIGHT, i]) / toward, i
    return longest, first


@leaf
def swap(problem: Problems, j: int, sign: float, norm: float, penalty: float) -> None:
    """After a failed `join`, shift weight onto the feature, at no cost in fit, until another has none."""
    size, terms = problem.counts[at.ACTIVE], problem.terms
    move = terms[at.MOVE, :size]
    _backward(problem.factor, move)
    for i in range(size):
        move[i] *= -sign if abs(move[i]) > 1e-9 else 0.0
    length, first = _first_to_zero(terms, size, math.inf)
    if first >= 0:
        add(terms[at.WEIGHT, :size], length, move)
        _leave(problem, first)
        if join(problem, j, sign, norm, penalty, 0.0):
            terms[at.WEIGHT, size - 1] = sign * length
        _update_residual(problem)
        measure_gradient(problem)


@leaf
def _update_residual(problem: Problems) -> None:
    residual = problem.vectors[at.RESIDUAL]
    for i in range(len(residual)):
        residual[i] = problem.vectors[at.TARGET, i]
    for i in range(problem.counts[at.ACTIVE]):
        add(residual, -problem.terms[at.WEIGHT, i], problem.columns[problem.slots[i]])


@leaf
def measure_gradient(problem: Problems) -> None:
    """Compute g from the residual itself, so that no rounding is carried from one lambda to the next."""
    terms = problem.terms
    for i in range(problem.counts[at.ACTIVE]):
        bound = problem.numbers[at.LEVEL] * terms[at.PENALTY, i] * terms[at.SIGN, i]
        bound += _curvature(problem, terms[at.PENALTY, i]) * terms[at.WEIGHT, i]
        terms[at.GRADIENT, i] = dot(problem.columns[problem.slots[i]], problem.vectors[at.RESIDUAL]) - bound


@leaf
def settle(problem: Problems) -> None:
    """Take Newton's step, which is exact, dropping each feature whose weight reaches zero on the way."""
    terms, first = problem.terms, 0
    while first >= 0:
        size = problem.counts[at.ACTIVE]
        move = terms[at.MOVE, :size]
        for i in range(size):
            move[i] = terms[at.GRADIENT, i]
        _forward(problem.factor, move)
        _backward(problem.factor, move)
        length, first = _first_to_zero(terms, size, 1.0)
        add(terms[at.WEIGHT, :size], length, move)
        for i in range(size):
            terms[at.GRADIENT, i] *= 1 - length
        if first >= 0:
            _leave(problem, first)
    _update_residual(problem)
