"""The posterior density and its gradient, in coordinates in which it is nearly a standard normal.

Each person's likelihood is roughly Gaussian in their straightened terms v. Given the population, so is their
posterior, with a mean m and a precision L L' that follow from both. The sampler moves z, where v = m + L'^-1 z. That is
the centred form for a person with many trials, the non-centred form for one with few, and right in between. A poor
approximation costs time, never accuracy, since the density is the true one.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes import reparameterisation
from cogfit_science.numerics import links
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import call, entry, leaf
from cogfit_science.numerics.link_kernels import natural, natural_derivative

_LOG, _LOGIT = int(links.Link.LOG), int(links.Link.LOGIT)
OFFSET, SCALE, LOWEST, HIGHEST, ROWS = range(5)


class Packed(NamedTuple):
    kernels: Ints
    data: Floats
    starts: Ints
    """Of each person's data."""
    ends: Ints
    """Of each person's rows in `basis`, after a 0."""
    basis: Floats
    """A row for each value that a kernel takes, in the columns above."""
    expected: Floats
    """By person, varying term and term."""
    priors: Floats
    """For each mean, the scale that its prior is on and the prior's coefficients."""
    sd_scales: Floats
    lkj: float


class Chart(NamedTuple):
    """By person. `warps` and `bends` are as `straighten` takes them."""

    curvatures: Floats
    pulls: Floats
    warps: Floats
    bends: Floats


@leaf
def _loglik(packed: Packed, person: int, u: Floats, gradient: Floats, values: Floats, slopes: Floats) -> float:
    basis = packed.basis[packed.ends[person] : packed.ends[person + 1]]
    for j in range(len(u)):
        gradient[j] = 0.0
    for b in range(len(basis)):
        linked = basis[b, OFFSET]
        for j in range(len(u)):
            linked += basis[b, ROWS + j] * u[j]
        values[b] = natural(basis[b, SCALE], linked)
        if not basis[b, LOWEST] <= values[b] <= basis[b, HIGHEST]:
            return -math.inf
    total = call(packed.kernels[person], values, packed.data[packed.starts[person] :], slopes)
    for b in range(len(basis)):
        for j in range(len(u)):
            if basis[b, ROWS + j] and math.isfinite(total):
                gradient[j] += slopes[b] * natural_derivative(basis[b, SCALE], values[b]) * basis[b, ROWS + j]
    return total if math.isfinite(total) else -math.inf


@entry
def logliks(packed: Packed, chart: Chart, points: Floats, totals: Floats, gradients: Floats, us: Floats) -> None:
    """As densities of v. `points` are by point, person and varying term."""
    values, slopes = np.empty(len(packed.basis)), np.empty(len(packed.basis))
    for i in range(points.shape[1]):
        for k in range(len(points)):
            local = reparameterisation.terms_at(chart.warps[i], chart.bends[i], points[k, i], us[k, i])
            totals[k, i] = _loglik(packed, i, us[k, i], gradients[k, i], values, slopes) - math.log(local[0])
            reparameterisation.pull_back(chart.warps[i], chart.bends[i], local, gradients[k, i])


@leaf
def _product(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(len(a)):
        for j in range(len(a)):
            out[i, j] = 0.0
        for k in range(len(a)):
            for j in range(len(a)):
                out[i, j] += a[i, k] * b[k, j]


@leaf
def _invert(lower: Floats, inverse: Floats, transposed: Floats) -> None:
    for i in range(len(lower)):
        for j in range(len(lower)):
            total = 1.0 if i == j else 0.0
            for k in range(j, i):
                total -= lower[i, k] * inverse[k, j]
            inverse[i, j] = transposed[j, i] = total / lower[i, i]


@leaf
def _apply(matrix: Floats, vector: Floats, out: Floats) -> None:
    for i in range(len(out)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        out[i] = total


@leaf
def _factor(a: Floats, b: Floats, lower: Floats) -> float:
    """Cholesky's factor of a + b, and the log of its determinant."""
    log_determinant = 0.0
    for i in range(len(a)):
        for j in range(i + 1):
            total = a[i, j] + b[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = total / lower[j, j] if j < i else math.sqrt(total)
        log_determinant += math.log(lower[i, i])
    return log_determinant


@leaf
def _prior_of_means(priors: Floats, means: Floats, gradient: Floats) -> float:
    total = 0.0
    for j in range(len(priors)):
        scale, a, b, c, d, e = priors[j, 0], priors[j, 1], priors[j, 2], priors[j, 3], priors[j, 4], priors[j, 5]
        x = natural(scale, means[j])
        total += (a + b * x) * x
        gradient[j] = (a + 2 * b * x) * natural_derivative(scale, x)
        if scale in (_LOG, _LOGIT):  # the ones are the Jacobian's
            total += (c + 1 + d * math.log(x)) * math.log(x)
            gradient[j] += (c + 1 + 2 * d * math.log(x)) * natural_derivative(scale, x) / x
        if scale == _LOGIT:
            total += (e + 1) * math.log1p(-x)
            gradient[j] -= (e + 1) * x
    return total


@entry
def density(
    packed: Packed, chart: Chart, exact: bool, point: Floats, gradient: Floats, each: Floats, root: Floats
) -> float:
    """Unless `exact`, a person's log-likelihood is taken to be v' pull - v' curvature v / 2.

    `point` has the means, the log SDs, any correlations' coordinates, and then each person's z. `root` gets Cholesky's
    factor of the covariance, whose rows are those of a unit lower triangle of the coordinates, scaled to the SDs.
    `each` gets people's u and their v.
    """
    curvatures, pulls = chart.curvatures, chart.pulls
    count, size, terms = packed.expected.shape
    first = len(point) - count * size
    correlated = first > terms + size
    matrices, vectors = np.zeros((7, size, size)), np.zeros((7, size))
    precision, by_precision, lower, inverse = matrices[0], matrices[1], matrices[2], matrices[3]
    transposed, work, other = matrices[4], matrices[5], matrices[6]
    mean, mode, by_u, pull, half, shift, gap = (
        vectors[0],
        vectors[1],
        vectors[2],
        vectors[3],
        vectors[4],
        vectors[5],
        vectors[6],
    )
    values, slopes = np.empty(len(packed.basis)), np.empty(len(packed.basis))

    total, at = _prior_of_means(packed.priors, point, gradient), terms + size
    power = (size + 2 * packed.lkj - 1) * correlated  # of a diagonal entry, in the LKJ density and its Jacobian
    for i in range(size):
        squares, sd = 1.0, math.exp(point[terms + i])
        for j in range(i * correlated):
            squares += point[at + j] ** 2
        for j in range(size):
            root[i, j] = sd / math.sqrt(squares) * (point[at + j] if j < i * correlated else 1.0 * (j == i))
        total += point[terms + i] - 0.5 * (sd / packed.sd_scales[i]) ** 2 - 0.5 * power * math.log(squares)
        total -= count * math.log(root[i, i])
        gradient[terms + i] = 1 - (sd / packed.sd_scales[i]) ** 2 - count
        for j in range(i * correlated):
            gradient[at + j] = (count - power) * point[at + j] / squares
        at += i * correlated
    _invert(root, inverse, transposed)
    _product(transposed, inverse, precision)

    for person in range(count):
        z, by_z, u = point[first + person * size :][:size], gradient[first + person * size :][:size], each[0, person]
        v = each[1, person]
        _apply(packed.expected[person], point[:terms], mean)
        total -= _factor(curvatures[person], precision, lower)
        _invert(lower, inverse, transposed)
        _apply(precision, mean, pull)
        for j in range(size):
            pull[j] += pulls[person, j]
        _apply(inverse, pull, half)
        _apply(transposed, half, mode)
        _apply(transposed, z, v)
        for j in range(size):
            v[j] += mode[j]
            gap[j] = v[j] - mean[j]
        local = reparameterisation.terms_at(chart.warps[person], chart.bends[person], v, u)
        if exact:
            for j in range(size):
                gap[j] = u[j] - mean[j]
            total += _loglik(packed, person, u, by_u, values, slopes) - math.log(local[0])
        else:
            _apply(curvatures[person], v, half)
            for j in range(size):
                total += v[j] * (pulls[person, j] - half[j] / 2)
                by_u[j] = pulls[person, j] - half[j]
        _apply(precision, gap, pull)
        for j in range(size):
            total -= 0.5 * gap[j] * pull[j]
            by_u[j] -= pull[j]
        if exact:
            reparameterisation.pull_back(chart.warps[person], chart.bends[person], local, by_u)

        _apply(inverse, by_u, by_z)
        _apply(transposed, by_z, shift)
        _apply(precision, shift, half)
        for i in range(size):
            for j in range(terms):
                gradient[j] += (pull[i] + half[i]) * packed.expected[person, i, j]
            for j in range(size):  # back through Cholesky's factor
                work[i, j] = z[i] * by_z[j] if j < i else (0.5 * (z[i] * by_z[i] + 1) if j == i else 0.0)
        _product(work, inverse, other)
        _product(transposed, other, work)
        for i in range(size):
            for j in range(size):
                by_precision[i, j] += shift[i] * (mean[j] - mode[j]) - 0.5 * gap[i] * gap[j] - work[i, j]

    for i in range(size):
        for j in range(size):
            work[i, j] = -by_precision[i, j] - by_precision[j, i]
    _product(precision, work, other)
    _product(other, precision, work)
    _product(work, root, other)  # the slope in each entry of `root`
    at = terms + size
    for i in range(size):
        along, sd = 0.0, math.exp(point[terms + i])
        for j in range(i + 1):
            along += other[i, j] * root[i, j]
        gradient[terms + i] += along
        for j in range(i * correlated):
            gradient[at + j] += root[i, i] * (other[i, j] - along * root[i, j] / sd**2)
        at += i * correlated
    return total if math.isfinite(total) else -math.inf
