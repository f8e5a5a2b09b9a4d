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

Every factor keeps its constant, so the integral of the density is the evidence p(data).

The change of coordinates
-------------------------
A point is (mu, ln sigma, y, z). Row k of R, counted from 0, has k free coordinates y_k:

    R_k = sigma_k (y_k, 1, 0, ..., 0) / n_k,        n_k^2 = 1 + y_k'y_k

The LKJ density and the Jacobian from y to Omega together make the rows independent, with w = K + 2 eta - 1:

    p(y_k) = n_k^-w Gamma(w / 2) / (Gamma((w - k) / 2) pi^(k/2))

Each person's terms are u = T(v), where the map T of `reparameterisation` makes their log-likelihood roughly
h'v - v'C v / 2. Given the population, their posterior is then roughly normal, and the sampler moves its z-score:

    P = C + Lambda = L L',        m = P^-1 (h + Lambda a),        v = m + L'^-1 z

That is the centred form for a person with many trials, the non-centred form for one with few, and right in between. A
poor approximation costs time, never accuracy, since the density is the true one. With r = u - a, its log is

    f = constant + sum_t ln p_t(mu_t) + sum_k [ln sigma_k - sigma_k^2 / 2 s_k^2 - w ln n_k - N ln R_kk]
                 + sum_i [l(u) - r'Lambda r / 2 + ln det dT/dv - ln det L]

The adjoints
------------
d_x stands for df/dx. For each person, going back through the steps above:

    d_u       = grad l(u) - Lambda r
    d_v       = (dT/dv)' d_u + grad ln det dT/dv
    d_z       = L^-1 d_v
    b         = P^-1 d_v                                 the adjoint of h + Lambda a
    d_mu     += E'Lambda (r + b)
    d_Lambda += b (a - m)' - r r' / 2 - L'^-1 Phi(z d_z' + I) L^-1

The three parts of d_Lambda come through m, through the population's normal, and through L. Phi keeps the lower triangle
and halves the diagonal: it comes from dL = L Phi(L^-1 dP L'^-1), and its I from ln det L. Then, once for everyone,

    d_R           = -Lambda (d_Lambda + d_Lambda') Lambda R
    d_ln sigma_k += d_R_k . R_k
    d_y_kj       += R_kk (d_R_kj - (d_R_k . R_k) R_kj / sigma_k^2)

Sources: Lewandowski, Kurowicka & Joe (2009) for the LKJ density; Papaspiliopoulos, Roberts & Sköld (2007), A general
framework for the parametrization of hierarchical models, for the forms; Murray (2016), Differentiation of the Cholesky
decomposition, for Phi.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes.records import Reparameterisation
from cogfit_science.inference.bayes.reparameterisation import pull_back, to_terms
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import call, entry, inline, leaf, view
from cogfit_science.numerics.linear_algebra import cholesky, dot, invert, log_determinant, matmul, matvec
from cogfit_science.numerics.link_kernels import natural, natural_derivative
from cogfit_science.numerics.prior_kernels import log_prior

LINK, LOWEST, HIGHEST, OFFSET, WEIGHTS = range(5)
"""The columns of a basis. A value is the inverse link of its offset plus its weights times u, within its limits."""
COEFFICIENTS = HIGHEST + 1
"""A prior's row has the same first three columns, and then its coefficients."""
TIE = 1e-4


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
    lkj_power: float
    """w, or 0 without correlations."""
    log_constant: float


class _Coordinates(NamedTuple):
    """The parts of a point, or of the gradient there."""

    means: Floats
    log_sds: Floats
    ys: Floats
    zs: Floats


class _Workspace(NamedTuple):
    precision: Floats
    d_precision: Floats
    lower: Floats
    inverse: Floats
    """L^-1."""
    transposed: Floats
    """L'^-1."""
    matrix: Floats
    """This, `product` and `vector` hold nothing from one step to the next."""
    product: Floats
    vector: Floats
    zeros: Floats
    mean: Floats
    mode: Floats
    residual: Floats
    weighted_residual: Floats
    """Lambda r."""
    d_v: Floats
    d_linear: Floats
    """b."""


def log_constant(individual_terms: int, sd_scales: Floats, lkj_power: float) -> float:
    """Returns the log of the constants of the half-normal, LKJ and normal densities, for everyone's u together."""
    size = len(sd_scales)
    half_normals = size * math.log(2 / math.pi) / 2 - float(np.log(sd_scales).sum())
    lkj = sum(
        math.lgamma(lkj_power / 2) - math.lgamma((lkj_power - k) / 2) - k * math.log(math.pi) / 2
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
def logliks(packed: Packed, maps: Reparameterisation, vs: Floats, totals: Floats, d_vs: Floats, us: Floats) -> None:
    """Fills in l(u) + ln det dT/dv, its gradient and u, for `vs` that are by point, person and varying term."""
    values, d_values = np.empty(len(packed.basis)), np.empty(len(packed.basis))
    for i in range(vs.shape[1]):
        for k in range(len(vs)):
            tape = to_terms(maps.warps[i], maps.bends[i], vs[k, i], us[k, i])
            totals[k, i] = _loglik(packed, i, us[k, i], d_vs[k, i], values, d_values) - math.log(tape.stretch)
            pull_back(maps.warps[i], maps.bends[i], tape, d_vs[k, i])


@inline
def _split(packed: Packed, point: Floats) -> _Coordinates:
    people, size, terms = packed.expected.shape
    shared = len(point) - people * size
    zs = view(point, shared, (people, size))
    first_y = terms + len(packed.sd_scales)
    return _Coordinates(point[:terms], point[terms:first_y], point[first_y:shared], zs)


@inline
def _row(at: _Coordinates, d: _Coordinates, k: int) -> tuple[Floats, Floats]:
    """Returns y_k and its adjoint, which are empty without correlations."""
    first = k * (k - 1) // 2
    return at.ys[first : first + k], d.ys[first : first + k]


@inline
def _prior_of_means(priors: Floats, means: Floats, d_means: Floats) -> float:
    total = 0.0
    for t in range(len(means)):
        x = natural(priors[t, LINK], means[t])
        density, d_x, _ = log_prior(priors[t, COEFFICIENTS:], x)
        total += density if priors[t, LOWEST] <= x <= priors[t, HIGHEST] else -math.inf
        d_means[t] = d_x * natural_derivative(priors[t, LINK], x)
    return total


@inline
def _covariance(packed: Packed, at: _Coordinates, d: _Coordinates, root: Floats) -> float:
    """Fills in R. Returns the sum over k in f, and starts the adjoints with that sum's gradient."""
    total, people = 0.0, len(at.zs)
    for k in range(len(at.log_sds), len(root)):
        for j in range(len(root)):
            root[k, j] = TIE * (j == k)
    for k in range(len(at.log_sds)):
        (y, d_y), sd = _row(at, d, k), math.exp(at.log_sds[k])
        square_norm, square_score = 1 + dot(y, y), (sd / packed.sd_scales[k]) ** 2
        for j in range(len(root)):
            root[k, j] = sd / math.sqrt(square_norm) * (y[j] if j < len(y) else 1.0 * (j == k))
        total += at.log_sds[k] - square_score / 2 - packed.lkj_power * math.log(square_norm) / 2
        d.log_sds[k] = 1 - square_score - people
        for j in range(len(y)):
            d_y[j] = (people - packed.lkj_power) * y[j] / square_norm
    return total - people * log_determinant(root)


@inline
def _place_person(curvature: Floats, linear: Floats, z: Floats, work: _Workspace, v: Floats) -> float:
    """Fills in L, m and v, given the person's mean a. Returns the log Jacobian from z to v."""
    for i in range(len(v)):
        for j in range(i + 1):
            work.matrix[i, j] = curvature[i, j] + work.precision[i, j]
    definite = cholesky(work.matrix, work.zeros, work.zeros, work.lower)
    invert(work.lower, work.inverse, work.transposed)
    matvec(work.precision, work.mean, work.mode)
    for j in range(len(v)):
        work.mode[j] += linear[j]
    matvec(work.inverse, work.mode, work.vector)
    matvec(work.transposed, work.vector, work.mode)
    matvec(work.transposed, z, v)
    for j in range(len(v)):
        v[j] += work.mode[j]
    return -log_determinant(work.lower) if definite else -math.inf


@inline
def _approximate_loglik(curvature: Floats, linear: Floats, v: Floats, d_v: Floats) -> float:
    total = 0.0
    for j in range(len(v)):
        curved = dot(v, curvature[j])
        total += v[j] * (linear[j] - curved / 2)
        d_v[j] = linear[j] - curved
    return total


@inline
def _population_normal(u: Floats, work: _Workspace, d_u: Floats) -> float:
    """Returns -r'Lambda r / 2, and adds its gradient to `d_u`."""
    for j in range(len(u)):
        work.residual[j] = u[j] - work.mean[j]
    matvec(work.precision, work.residual, work.weighted_residual)
    for j in range(len(u)):
        d_u[j] -= work.weighted_residual[j]
    return -dot(work.residual, work.weighted_residual) / 2


@inline
def _person_adjoints(expected: Floats, z: Floats, work: _Workspace, d_z: Floats, d_means: Floats) -> None:
    """Goes back from d_v to d_z, and adds this person's part to d_mu and d_Lambda."""
    matvec(work.inverse, work.d_v, d_z)
    matvec(work.transposed, d_z, work.d_linear)
    matvec(work.precision, work.d_linear, work.vector)
    for i in range(len(z)):
        for t in range(len(d_means)):
            d_means[t] += (work.weighted_residual[i] + work.vector[i]) * expected[i, t]
        for j in range(len(z)):
            work.matrix[i, j] = z[i] * d_z[j] if j < i else ((z[i] * d_z[i] + 1) / 2 if j == i else 0.0)
    matmul(work.matrix, work.inverse, work.product)
    matmul(work.transposed, work.product, work.matrix)
    for i in range(len(z)):
        for j in range(len(z)):
            through_mode = work.d_linear[i] * (work.mean[j] - work.mode[j])
            work.d_precision[i, j] += through_mode - work.residual[i] * work.residual[j] / 2 - work.matrix[i, j]


@inline
def _covariance_adjoints(at: _Coordinates, root: Floats, work: _Workspace, d: _Coordinates) -> None:
    """Goes back from d_Lambda, through R, to the adjoints of ln sigma and y."""
    d_root = work.product
    for i in range(len(root)):
        for j in range(len(root)):
            work.matrix[i, j] = -work.d_precision[i, j] - work.d_precision[j, i]
    matmul(work.precision, work.matrix, work.product)
    matmul(work.product, work.precision, work.matrix)
    matmul(work.matrix, root, d_root)
    for k in range(len(at.log_sds)):
        (_, d_y), d_log_sd, variance = _row(at, d, k), dot(d_root[k], root[k]), math.exp(2 * at.log_sds[k])
        d.log_sds[k] += d_log_sd
        for j in range(len(d_y)):
            d_y[j] += root[k, k] * (d_root[k, j] - d_log_sd * root[k, j] / variance)


@entry
def density(
    packed: Packed,
    maps: Reparameterisation,
    exact: bool,
    point: Floats,
    gradient: Floats,
    us: Floats,
    vs: Floats,
    root: Floats,
) -> float:
    """Returns f at a point, and fills in its gradient, everyone's u and v, and R.

    Unless `exact`, a person's log-likelihood is taken to be h'v - v'C v / 2, and the population to be normal in v.
    """
    m, v = np.zeros((7, len(root), len(root))), np.zeros((8, len(root)))
    work = _Workspace(m[0], m[1], m[2], m[3], m[4], m[5], m[6], v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])
    values, d_values = np.empty(len(packed.basis)), np.empty(len(packed.basis))
    total = _log_density(packed, maps, exact, point, gradient, us, vs, root, work, values, d_values)
    return total if math.isfinite(total) else -math.inf


@leaf
def _log_density(
    packed: Packed,
    maps: Reparameterisation,
    exact: bool,
    point: Floats,
    gradient: Floats,
    us: Floats,
    vs: Floats,
    root: Floats,
    work: _Workspace,
    values: Floats,
    d_values: Floats,
) -> float:
    at, d = _split(packed, point), _split(packed, gradient)
    total = packed.log_constant + _prior_of_means(packed.priors, at.means, d.means) + _covariance(packed, at, d, root)
    invert(root, work.inverse, work.transposed)
    matmul(work.transposed, work.inverse, work.precision)
    for i in range(len(us)):
        matvec(packed.expected[i], at.means, work.mean)
        total += _place_person(maps.curvatures[i], maps.linear[i], at.zs[i], work, vs[i])
        tape = to_terms(maps.warps[i], maps.bends[i], vs[i], us[i])
        if exact:
            total += _loglik(packed, i, us[i], work.d_v, values, d_values) - math.log(tape.stretch)
            total += _population_normal(us[i], work, work.d_v)
            pull_back(maps.warps[i], maps.bends[i], tape, work.d_v)  # Until here, this has held d_u.
        else:
            total += _approximate_loglik(maps.curvatures[i], maps.linear[i], vs[i], work.d_v)
            total += _population_normal(vs[i], work, work.d_v)
        _person_adjoints(packed.expected[i], at.zs[i], work, d.zs[i], d.means)
    _covariance_adjoints(at, root, work, d)
    return total
