"""The posterior density and its gradient, in coordinates in which it is nearly a standard normal.

The density
-----------
    p(data, mu, sigma, Omega, u) = prod_t p_t(mu_t)  prod_k HalfNormal(sigma_k | s_k)  LKJ(Omega | eta)
                                   prod_i Normal(u_i | a_i, Sigma) exp(l_i(u_i))

    mu       the population's means, with the priors p_t. A prior on a natural value has its link's Jacobian.
    u_i      the K varying terms of person i, of N, whose mean is a_i = E_i mu
    l_i      that person's log-likelihood, which is minus infinity outside the parameters' bounds
    Sigma    diag(sigma) Omega diag(sigma) = R R', with the SDs sigma, the correlations Omega and a lower triangle R
    Lambda   the precision, Sigma^-1

The terms of shared parameters come after the K that vary. Their rows of R have only the diagonal, which is the constant
`TIE`: so small an SD that no data could tell it from 0. The change of coordinates below then makes each person's other
terms follow a shared one along their valley, which a shared term outside u would not get.

With random intercepts of items, this is the density given those, and `items` says what changes in it.

Every factor keeps its constant, so the integral of the density is the evidence p(data).

The change of coordinates
-------------------------
A point is (mu, x, y, z). An SD that the data cannot tell from 0 has a long tail in its log, and a correlation near 1
has one in any unbounded coordinate. So sigma_k = s_k x_k^3 for a positive x_k, and row k of R, counted from 0, is the
stereographic image of k coordinates y_k in the unit ball:

    R_k = sigma_k (2 y_k, 1 - q_k, 0, ..., 0) / (1 + q_k),        q_k = y_k'y_k,        c_k = R_kk / sigma_k

The LKJ density and the Jacobian from y to Omega together make the rows independent, with w = K + 2 eta - 1:

    p(x_k) = 3 x_k^2 exp(-x_k^6 / 2) sqrt(2 / pi)
    p(y_k) = c_k^(w - k - 1) (2 / (1 + q_k))^k Gamma(w / 2) / (Gamma((w - k) / 2) pi^(k/2))

Each person's terms are u = v + M g(t), where the map of `bends` makes their log-likelihood roughly h'v - v'C v / 2.
Given the population, their posterior is then roughly normal, and the sampler moves its z-score:

    P = C + Lambda = L L',        m = P^-1 (h + Lambda a),        v = m + L'^-1 z

That is the centred form for a person with many trials, the non-centred form for one with few, and right in between. A
poor approximation costs time, never accuracy, since the density is the true one. With r = u - a, its log is

    f = constant + sum_t ln p_t(mu_t) + sum_k [ln p(x_k) + ln p(y_k) - N ln R_kk]
                 - sum_i ln det L + sum_i [l(u) - r'Lambda r / 2]

Only the last sum depends on z. `place` computes the rest, and `evaluate` that sum's terms, person by person.

The adjoints
------------
d_x stands for df/dx. For each person, going back through the steps above:

    d_u       = grad l(u) - Lambda r                     which `bends` takes to d_v and c
    d_z       = L^-1 d_v
    b         = P^-1 d_v                                 the adjoint of h + Lambda a
    d_mu     += E'Lambda (r + b)
    d_Lambda += b (a - m)' - r r' / 2 - c (u - v)' - L'^-1 Phi(z d_z' + I) L^-1

The parts of d_Lambda come through m, the population's normal, the bend and L. Phi keeps the lower triangle and halves
the diagonal: it comes from dL = L Phi(L^-1 dP L'^-1), and its I from ln det L. Then, once for everyone,

    d_R     = -Lambda (d_Lambda + d_Lambda') Lambda R
    d_x_k  += 3 (d_R_k . R_k) / x_k
    d_y_kj += 2 (sigma_k d_R_kj - y_kj (sigma_k d_R_kk + d_R_k . R_k)) / (1 + q_k)

Sources: Lewandowski, Kurowicka & Joe (2009) for the LKJ density; Papaspiliopoulos, Roberts & Sköld (2007), A general
framework for the parametrization of hierarchical models, for the forms; Murray (2016), Differentiation of the Cholesky
decomposition, for Phi.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes import bends
from cogfit_science.inference.bayes.records import Reparameterisation
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.compiled import call, entry, inline, internal, leaf, view
from cogfit_science.numerics.linear_algebra import cholesky, copy, dot, invert, log_determinant, matmul, matvec
from cogfit_science.numerics.link_kernels import natural, natural_derivative
from cogfit_science.numerics.prior_kernels import log_prior

LINK, LOWEST, HIGHEST, OFFSET, WEIGHTS = range(5)
"""The columns of a basis. A value is the inverse link of its offset plus its weights times u, within its limits."""
COEFFICIENTS = HIGHEST + 1
"""A prior's row has the same first three columns, and then its coefficients."""
UMBRELLA_CENTRE, UMBRELLA_PRECISION, UMBRELLA_WEIGHTS = range(3)
TIE = 1e-4
Z, D_Z, U, D_LOGLIK, RESIDUAL, SHIFT, D_FORCE, ROWS = range(8)
"""The rows of a person's state: z, d_z, u, grad l(u), r, u - v and c."""


class Packed(NamedTuple):
    kernels: Ints
    data: Floats
    data_starts: Ints
    basis: Floats
    """A row for each value that each person's kernel takes."""
    basis_starts: Ints
    """Each person's first row, and then the number of rows."""
    expected: Floats
    """E, by person, varying term and term."""
    priors: Floats
    """A row for each mean."""
    sd_scales: Floats
    """s."""
    onsets: Ints
    """The varying terms of the non-decision time."""
    lkj_power: float
    """w, or 0 without correlations."""
    log_constant: float
    absorbed: Floats
    """The part of each mean that is the items', and so is not under its prior."""
    umbrella: Floats
    """A normal factor on a weighted sum of the means, with which `tails` holds a chain. Its precision is else 0."""


class Frame(NamedTuple):
    """What follows from the population's coordinates alone. From `means` on, the arrays are by person."""

    rest: Floats
    """Its one element is the part of f that does not depend on z."""
    d_priors: Floats
    """The gradient of the sums over t and k in f."""
    root: Floats
    precision: Floats
    means: Floats
    """a."""
    modes: Floats
    """m."""
    inverses: Floats
    """L^-1."""
    transposed: Floats
    """L'^-1."""
    normals: Floats
    """The Q of `bends`."""

    @classmethod
    def empty(cls, coordinates: int, people: int, size: int) -> Frame:
        vectors, matrices = (people, size), (people, size, size)
        shapes = 1, coordinates, (size, size), (size, size), vectors, vectors, matrices, matrices
        return cls._make(np.empty(shape) for shape in (*shapes, (people, bends.AXES, size)))


class _Coordinates(NamedTuple):
    """The parts of the population's coordinates, or of the gradient there."""

    means: Floats
    xs: Floats
    ys: Floats


def log_constant(individual_terms: int, size: int, lkj_power: float) -> float:
    """Returns the log of the constants of the half-normal, LKJ and normal densities, for everyone's u together."""
    half_normals = size * math.log(18 / math.pi) / 2
    lkj = sum(
        math.lgamma(lkj_power / 2) - math.lgamma((lkj_power - k) / 2) - k * math.log(math.pi / 4) / 2
        for k in range(size if lkj_power else 0)
    )
    return half_normals + lkj - individual_terms * math.log(2 * math.pi) / 2


@inline
def _loglik(packed: Packed, person: int, u: Floats, d_u: Floats, values: Floats, d_values: Floats) -> float:
    basis = packed.basis[packed.basis_starts[person] : packed.basis_starts[person + 1]]
    for j in range(len(u)):
        d_u[j] = 0.0
    for b in range(len(basis)):
        linked = basis[b, OFFSET]
        for j in range(len(u)):
            linked += basis[b, WEIGHTS + j] * u[j]
        values[b] = natural(basis[b, LINK], linked)
        if not basis[b, LOWEST] <= values[b] <= basis[b, HIGHEST]:
            return -math.inf
    total = call(packed.kernels[person], values, packed.data[packed.data_starts[person] :], d_values)
    for b in range(len(basis)):
        for j in range(len(u)):
            if basis[b, WEIGHTS + j] and math.isfinite(total):
                d_u[j] += d_values[b] * natural_derivative(basis[b, LINK], values[b]) * basis[b, WEIGHTS + j]
    return total if math.isfinite(total) else -math.inf


@entry
def logliks(packed: Packed, us: Floats, totals: Floats, d_us: Floats) -> None:
    """Fills in l(u) and its gradient, for `us` that are by point, person and term."""
    values, d_values = np.empty(len(packed.basis)), np.empty(len(packed.basis))
    for i in range(us.shape[1]):
        for k in range(len(us)):
            totals[k, i] = _loglik(packed, i, us[k, i], d_us[k, i], values, d_values)


@inline
def _split(packed: Packed, shared: Floats) -> _Coordinates:
    terms, sds = len(packed.priors), len(packed.sd_scales)
    ys = len(shared) - terms - sds
    return _Coordinates(view(shared, 0, (terms,)), view(shared, terms, (sds,)), view(shared, terms + sds, (ys,)))


@inline
def _row(at: _Coordinates, d: _Coordinates, k: int) -> tuple[Floats, Floats]:
    """Returns y_k and its adjoint, which are empty without correlations."""
    first = k * (k - 1) // 2
    return at.ys[first : first + k], d.ys[first : first + k]


@inline
def _prior_of_means(packed: Packed, means: Floats, d_means: Floats) -> float:
    priors, umbrella, distance = packed.priors, packed.umbrella, -packed.umbrella[UMBRELLA_CENTRE]
    for t in range(len(means)):
        distance += umbrella[UMBRELLA_WEIGHTS + t] * (means[t] - packed.absorbed[t])
    force = umbrella[UMBRELLA_PRECISION] * distance
    total = -force * distance / 2
    for t in range(len(means)):
        x = natural(priors[t, LINK], means[t] - packed.absorbed[t])
        density, d_x, _ = log_prior(priors[t, COEFFICIENTS:], x)
        total += density if priors[t, LOWEST] <= x <= priors[t, HIGHEST] else -math.inf
        d_means[t] = d_x * natural_derivative(priors[t, LINK], x) - force * umbrella[UMBRELLA_WEIGHTS + t]
    return float(total)


@entry
def prior_of_means(packed: Packed, means: Floats, d_means: Floats) -> float:
    """Returns the sum over t in f, and fills in its gradient."""
    return _prior_of_means(packed, means, d_means)


@inline
def _covariance(packed: Packed, at: _Coordinates, d: _Coordinates, root: Floats) -> float:
    """Fills in R. Returns the sum over k in f, and starts the adjoints with that sum's gradient."""
    total, people = 0.0, len(packed.kernels)
    for k in range(len(at.xs), len(root)):
        for j in range(len(root)):
            root[k, j] = TIE * (j == k)
    for k in range(len(at.xs)):
        (y, d_y), x = _row(at, d, k), at.xs[k]
        sd, q, power = packed.sd_scales[k] * x**3, dot(y, y), packed.lkj_power - k - 1
        for j in range(len(root)):
            root[k, j] = sd / (1 + q) * (2 * y[j] if j < len(y) else (1 - q) * (j == k))
        total += 2 * math.log(x) - x**6 / 2 + power * math.log((1 - q) / (1 + q)) - k * math.log(1 + q)
        d.xs[k] = (2 - 3 * x**6 - 3 * people) / x
        for j in range(len(y)):
            d_y[j] = y[j] * (4 * (people - power) / (1 - q * q) - 2 * k / (1 + q))
    return total - people * log_determinant(root)


@entry
def place(packed: Packed, maps: Reparameterisation, shared: Floats, frame: Frame) -> None:
    """Fills in the frame at the population's coordinates."""
    size = len(frame.root)
    total = _place(packed, maps, shared, frame, np.empty((2, size, size)), np.zeros((2, size)))
    frame.rest[0] = total if math.isfinite(total) else -math.inf


@leaf
def _place(
    packed: Packed, maps: Reparameterisation, shared: Floats, frame: Frame, matrices: Floats, vectors: Floats
) -> float:
    at, d = _split(packed, shared), _split(packed, frame.d_priors)
    total = _prior_of_means(packed, at.means, d.means) + _covariance(packed, at, d, frame.root)
    matrix, lower, zeros, vector = matrices[0], matrices[1], vectors[0], vectors[1]
    invert(frame.root, lower, matrix)
    matmul(matrix, lower, frame.precision)
    for i in range(len(frame.means)):
        matvec(packed.expected[i], at.means, frame.means[i])
        for j in range(len(matrix)):
            for k in range(j + 1):
                matrix[j, k] = maps.curvatures[i, j, k] + frame.precision[j, k]
        total -= log_determinant(lower) if cholesky(matrix, zeros, zeros, lower) else math.inf
        invert(lower, frame.inverses[i], frame.transposed[i])
        for j in range(len(matrix)):
            frame.modes[i, j] = maps.linear[i, j] + dot(frame.means[i], frame.precision[j])
        matvec(frame.inverses[i], frame.modes[i], vector)
        matvec(frame.transposed[i], vector, frame.modes[i])
        bends.orthonormalise(maps.bends[i], frame.inverses[i], frame.normals[i])
    return packed.log_constant + total


@inline
def _approximate_loglik(curvature: Floats, linear: Floats, u: Floats, d_u: Floats) -> float:
    total = 0.0
    for j in range(len(u)):
        curved = dot(u, curvature[j])
        total += u[j] * (linear[j] - curved / 2)
        d_u[j] = linear[j] - curved
    return total


@entry
def evaluate(
    packed: Packed, maps: Reparameterisation, exact: bool, frame: Frame, states: Floats, totals: Floats
) -> None:
    """Fills in the rest of each person's state from their z, and their l(u) - r'Lambda r / 2.

    Unless `exact`, l(u) is taken to be h'u - u'C u / 2, which is of use only without bends.
    """
    vectors, values = np.empty((2, len(frame.root))), np.empty((2, len(packed.basis)))
    for i in range(len(states)):
        totals[i] = evaluate_person(packed, maps, exact, frame, i, states[i], vectors, values)


@leaf
def evaluate_person(
    packed: Packed,
    maps: Reparameterisation,
    exact: bool,
    frame: Frame,
    i: int,
    state: Floats,
    vectors: Floats,
    values: Floats,
) -> float:
    """`vectors` and `values` each have two rows of room."""
    room, d_u, u, inverse, transposed = vectors[0], vectors[1], state[U], frame.inverses[i], frame.transposed[i]
    for j in range(len(u)):
        u[j] = frame.modes[i, j] + dot(state[Z], transposed[j])
    bends.displace(maps.bends[i], inverse, transposed, frame.normals[i], u, room, state[SHIFT])
    for j in range(len(u)):
        u[j] += state[SHIFT, j]
        state[RESIDUAL, j] = u[j] - frame.means[i, j]
    if exact:
        total = _loglik(packed, i, u, state[D_LOGLIK], values[0], values[1])
    else:
        total = _approximate_loglik(maps.curvatures[i], maps.linear[i], u, state[D_LOGLIK])
    matvec(frame.precision, state[RESIDUAL], room)
    total -= dot(room, state[RESIDUAL]) / 2
    for j in range(len(u)):
        d_u[j] = state[D_LOGLIK, j] - room[j]
    bends.pull_back(maps.bends[i], inverse, transposed, frame.normals[i], u, room, d_u, state[D_FORCE])
    matvec(inverse, d_u, state[D_Z])
    return total if math.isfinite(total + dot(d_u, d_u)) else -math.inf


@internal
def score(maps: Reparameterisation, frame: Frame, i: int, u: Floats, z: Floats) -> None:
    """Fills in the z at which person i has the terms u: z = L'(v - m), by substitution in L'^-1."""
    transposed = frame.transposed[i]
    bends.displace(maps.bends[i], frame.inverses[i], transposed, frame.normals[i], u, np.empty(len(u)), z)
    for j in range(len(z) - 1, -1, -1):
        later = dot(z[j + 1 :], transposed[j, j + 1 :])
        z[j] = (u[j] - z[j] - frame.modes[i, j] - later) / transposed[j, j]


@entry
def scores(maps: Reparameterisation, frame: Frame, us: Floats, zs: Floats) -> None:
    for i in range(len(us)):
        score(maps, frame, i, us[i], zs[i])


@entry
def differentiate(packed: Packed, shared: Floats, frame: Frame, states: Floats, held: Flags, gradient: Floats) -> None:
    """Fills in the gradient of f in the population's coordinates, from people's states. It needs no likelihood.

    People who are `held` have u for their coordinates instead of z, and so only the parts through r.
    """
    size = len(frame.root)
    _differentiate(packed, shared, frame, states, held, gradient, np.zeros((3, size, size)), np.empty((4, size)))


@leaf
def _differentiate(
    packed: Packed,
    shared: Floats,
    frame: Frame,
    states: Floats,
    held: Flags,
    gradient: Floats,
    matrices: Floats,
    vectors: Floats,
) -> None:
    copy(frame.d_priors, gradient)
    at, d, d_precision = _split(packed, shared), _split(packed, gradient), matrices[0]
    d_linear, row, earlier, to_mean = vectors[0], vectors[1], vectors[2], vectors[3]
    for i in range(len(states)):
        state, inverse, follows = states[i], frame.inverses[i], 1.0 - held[i]
        matvec(frame.transposed[i], state[D_Z], d_linear)
        for j in range(len(row)):
            d_linear[j] *= follows
            row[j], earlier[j] = state[RESIDUAL, j] + d_linear[j], 0.0
            to_mean[j] = frame.means[i, j] - frame.modes[i, j]
        for j in range(len(row)):
            d_mean = dot(row, frame.precision[j])
            for t in range(len(d.means)):
                d.means[t] += d_mean * packed.expected[i, j, t]
            b, half_r, c = d_linear[j], state[RESIDUAL, j] / 2, follows * state[D_FORCE, j]
            for k in range(len(row)):
                d_precision[j, k] += b * to_mean[k] - half_r * state[RESIDUAL, k] - c * state[SHIFT, k]
        for j in range(0 if held[i] else len(row)):  # A running sum gives each row of Phi L^-1.
            z, d_z = state[Z, j], state[D_Z, j]
            for k in range(j + 1):
                row[k] = z * earlier[k] + (z * d_z + 1) / 2 * inverse[j, k]
                earlier[k] += d_z * inverse[j, k]
            for k in range(j + 1):
                weight = inverse[j, k]
                for n in range(j + 1):
                    d_precision[k, n] -= weight * row[n]
    _covariance_adjoints(packed, at, frame, d_precision, matrices[1], matrices[2], d)


@inline
def _covariance_adjoints(
    packed: Packed, at: _Coordinates, frame: Frame, d_precision: Floats, room: Floats, d_root: Floats, d: _Coordinates
) -> None:
    """Goes back from d_Lambda, through R, to the adjoints of x and y."""
    root = frame.root
    for i in range(len(root)):
        for j in range(len(root)):
            room[i, j] = -d_precision[i, j] - d_precision[j, i]
    matmul(frame.precision, room, d_root)
    matmul(d_root, frame.precision, room)
    matmul(room, root, d_root)
    for k in range(len(at.xs)):
        (y, d_y), d_log_sd, sd = _row(at, d, k), dot(d_root[k], root[k]), packed.sd_scales[k] * at.xs[k] ** 3
        d.xs[k] += 3 * d_log_sd / at.xs[k]
        per_norm = 2 / (1 + dot(y, y))
        for j in range(len(y)):
            d_y[j] += per_norm * (sd * d_root[k, j] - y[j] * (sd * d_root[k, k] + d_log_sd))
