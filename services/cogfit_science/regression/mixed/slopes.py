"""The mixed model with random slopes, whose tests come from `sandwich.py`.

`families.py` turns participant i's N_i rows into working responses t_i with the weights W_i:

    t_i = X_i beta + Z_i b_i + e_i,    b_i ~ Normal(0, phi G),    e_i ~ Normal(0, phi W_i⁻¹)

G is diagonal, and the columns Z_k of the random term k share its variance g_k. phi is 1 for a binomial. The covariance
of t_i is phi V_i, where V_i = W_i⁻¹ + Z_i G Z_iᵀ. With D_i = (I + Z_iᵀ W_i Z_i G)⁻¹, and for any columns A and B,

    Z_iᵀ V_i⁻¹ A = D_i Z_iᵀ W_i A        Aᵀ V_i⁻¹ B = Aᵀ W_i B - Aᵀ W_i Z_i G D_i Z_iᵀ W_i B

so only small cross-products are needed. Each round takes beta by generalised least squares, with residuals r_i and
M = (Σ X_iᵀ V_i⁻¹ X_i)⁻¹, and phi = Σ r_iᵀ V_i⁻¹ r_i / (N - p). Then g takes a step of Fisher's scoring on the
restricted likelihood (REML), within g ≥ 0. With sums over participants, twice the score and the information are

    u_k  = Σ |Z_kᵀ V⁻¹ r|² / phi - T_k + Σ tr(Z_kᵀ V⁻¹ X M Xᵀ V⁻¹ Z_k),    T_k = Σ tr(Z_kᵀ V⁻¹ Z_k)
    J_kl = Σ |Z_kᵀ V⁻¹ Z_l|² - T_k T_l / N

where the last term allows for phi being estimated. The model only weights the participants: the tests stay valid if
the random terms are in truth correlated, or their variances differ between groups. But under a link a wrong variance
biases a group's mean, so there each group gets its own g, if a score test finds that they differ.

Sources: Harville (1977), Journal of the American Statistical Association 72, 320-338; Liang & Zeger (1986),
Biometrika 73, 13-22.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import nnls
from scipy.special import chdtrc

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.mixed.cells import merge, to_orthonormal
from cogfit_science.regression.mixed.families import SEPARATED, Family, Working
from cogfit_science.regression.mixed.result import Mixed
from cogfit_science.regression.mixed.sandwich import by_person, robust_errors

_MOST_ROUNDS, _UNDAMPED_ROUNDS = 200, 12
_SETTLED, _NEARLY_SETTLED = 1e-4, 1e-2
"""These are squared steps, in standard errors."""
_LARGEST_RATIO, _LONGEST_STEP = 1e8, 2.0
_SMALLEST_GROUP, _MOST_GROUPS = 8, 12


class Random(NamedTuple):
    z: Floats
    terms: Ints
    """This numbers each column's term from 0. The first is the intercept, if there is any."""
    groups: Ints
    """Each participant's group, within which the degrees of freedom take people to be alike."""


class _Products(NamedTuple):
    """Weighted cross-products, in which t less the present X beta is one more column of X."""

    zz: Floats
    zx: Floats
    xx: Floats
    """This one is summed over the participants."""


class _Solution(NamedTuple):
    step: Floats
    """The change in beta."""
    information: Floats
    """The inverse of M."""
    scale: float
    """phi."""
    effects: Floats
    """Each participant's b."""
    covariances: Floats
    """G D for each participant, which is the covariance of their b, over phi."""
    ratios: Floats
    """The next g, by group and term."""
    movement: float
    """The squared length of the steps in beta and g, in standard errors."""


class _Model:
    def __init__(self, x: Floats, y: Floats, people: Ints, random: Random, family: Family) -> None:
        self.cells, self.family, self.terms = merge(np.hstack([x, random.z]), y, people), family, random.terms
        x, self.z = np.hsplit(self.cells.x, [x.shape[1]])
        self.to_columns = to_orthonormal(x)
        self.x, self.rows, self.people = x @ self.to_columns, len(y), len(random.groups)
        self.z = np.ascontiguousarray(self.z)
        self.z_by_person = by_person(self.z, self.cells.people)
        self.in_group = np.ones((self.people, 1))
        """This marks each participant's set of variances."""
        self.in_term = np.eye(len(set(self.terms.tolist())))[self.terms]

    def by_column(self, ratios: Floats) -> Floats:
        """Returns the diagonal of each participant's G."""
        return self.in_group @ ratios @ self.in_term.T

    def products(self, working: Working, beta: Floats) -> _Products:
        columns = np.column_stack([self.x, working.responses - self.x @ beta])
        weights, width = working.weights[:, None], self.z.shape[1]
        zz = (self.z_by_person @ (weights * self.z)).reshape(self.people, width, width)
        weighted = weights * columns
        zx = (self.z_by_person @ weighted).reshape(self.people, width, len(beta) + 1)
        xx = columns.T @ weighted
        xx[-1, -1] += working.squares
        return _Products(zz, zx, xx)

    def solve(self, products: _Products, ratios: Floats) -> _Solution:
        by_column = self.by_column(ratios)
        shrinkage = np.linalg.inv(np.eye(len(self.terms)) + products.zz * by_column[:, None])
        zz, zx = shrinkage @ products.zz, shrinkage @ products.zx
        xx = products.xx - np.tensordot(products.zx * by_column[:, :, None], zx, ([0, 1], [0, 1]))
        covariance = np.linalg.inv(xx[:-1, :-1])
        step = covariance @ xx[:-1, -1]
        squares = max(xx[-1, -1] - step @ xx[:-1, -1], 1e-14 * products.xx[-1, -1])
        scale = squares / (self.rows - len(step)) if self.family.has_dispersion else 1.0
        zr, zx = zx @ np.append(-step, 1), zx[:, :, :-1]

        in_group, in_term = self.in_group, self.in_term
        traces = (in_group.T @ np.einsum("ikk->ik", zz) @ in_term).ravel()
        score = (in_group.T @ (np.square(zr) / scale + (zx @ covariance * zx).sum(axis=2)) @ in_term).ravel() - traces
        information = block_diag(*(in_term.T @ np.tensordot(in_group, np.square(zz), (0, 0)) @ in_term))
        information -= np.outer(traces, traces) / self.rows * self.family.has_dispersion
        stepped = _scoring_step(ratios.ravel(), score, information).reshape(ratios.shape)
        change, covariances = (stepped - ratios).ravel(), by_column[:, :, None] * shrinkage
        movement = step @ xx[:-1, -1] / scale + change @ information @ change / 2
        return _Solution(step, xx[:-1, :-1], scale, zr * by_column, covariances, stepped, movement)

    def split_variances(self, products: _Products, ratios: Floats, groups: Ints) -> Floats | None:
        """Gives each group its own variances and returns their start, unless one set does as well."""
        sizes, pooled = np.bincount(groups), self.in_group
        if not (ratios.size and len(ratios) < len(sizes) <= _MOST_GROUPS and sizes.min() >= _SMALLEST_GROUP):
            return None
        self.in_group, apart = np.eye(len(sizes))[groups], ratios.repeat(len(sizes), axis=0)
        # From the pooled maximum, the squared length of the first step is the score statistic.
        if chdtrc(apart.size - ratios.size, self.solve(products, apart).movement) < 0.05:
            return apart
        self.in_group = pooled
        return None

    def predictor(self, beta: Floats, solution: _Solution) -> tuple[Floats, Floats]:
        """Returns each cell's eta and s²."""
        to_cells, width = self.z_by_person.T, self.z.shape[1]
        spread = to_cells @ solution.covariances.reshape(self.people * width, width)
        variances = solution.scale * np.einsum("ij,ij->i", spread, self.z)
        return self.x @ beta + to_cells @ solution.effects.ravel(), variances.clip(0, 100)

    def errors(self, working: Working, beta: Floats, solution: _Solution, groups: Ints) -> tuple[Floats, Floats]:
        weighted, count = by_person(working.weights[:, None] * self.x, self.cells.people), len(beta)
        xx = (weighted @ self.x).reshape(self.people, count, count)
        xz = (weighted @ self.z).reshape(self.people, count, self.z.shape[1])
        scores = weighted @ (working.responses - self.predictor(beta, solution)[0])
        information = xx - xz @ solution.covariances @ xz.mT
        return robust_errors(information, scores.reshape(self.people, count, 1), self.to_columns, groups)

    def restricted_loglik(self, products: _Products, solution: _Solution, ratios: Floats) -> float:
        """This is exact only for a linear model."""
        inflations = np.eye(len(self.terms)) + products.zz * self.by_column(ratios)[:, None]
        of_people = np.linalg.slogdet(inflations).logabsdet.sum()
        of_beta = np.linalg.slogdet(solution.information).logabsdet - 2 * np.linalg.slogdet(self.to_columns).logabsdet
        df = self.rows - len(solution.step)
        return float(-(of_people + of_beta + df * (1 + math.log(2 * math.pi * solution.scale))) / 2)


def _scoring_step(ratios: Floats, score: Floats, information: Floats) -> Floats:
    """Maximises the quadratic approximation to the restricted likelihood, among variances that are not negative."""
    if not len(ratios):
        return ratios
    sizes = np.sqrt(np.maximum(np.diag(information), 1e-200))
    root = np.linalg.cholesky(information / np.outer(sizes, sizes) + 1e-6 * np.eye(len(sizes)))
    stepped: Floats = nnls(root.T, root.T @ (ratios * sizes) + np.linalg.solve(root, score / sizes))[0] / sizes
    return stepped.clip(0, _LARGEST_RATIO)


def fit(x: Floats, y: Floats, people: Ints, random: Random, family: Family) -> Mixed:
    """`x` is the design matrix, and `people` numbers each row's participant from 0."""
    model = _Model(x, y, people, random, family)
    ratios = np.full((1, model.in_term.shape[1]), 0.1)
    eta = family.start(np.bincount(people, y), np.bincount(people).astype(float))[model.cells.people]
    beta, working = eta @ model.x / len(eta), family.working(model.cells, eta, np.zeros(len(eta)))
    products, is_separated = model.products(working, beta), False
    for turn in range(_MOST_ROUNDS):
        solution = model.solve(products, ratios)
        beta, movement = beta + solution.step, solution.movement
        if not family.is_linear:
            is_separated = not family.has_dispersion and np.abs(model.x @ beta).max() > SEPARATED
            target, variances = model.predictor(beta, solution)
            movement += float(working.weights @ np.square(target - eta)) / solution.scale / model.people
        if is_separated or turn == _MOST_ROUNDS - 1:
            break
        if movement >= _SETTLED:
            # Scoring can swing about the maximum where few people inform a variance.
            ratios = solution.ratios if turn < _UNDAMPED_ROUNDS else (ratios + solution.ratios) / 2
        elif family.is_linear or (apart := model.split_variances(products, ratios, random.groups)) is None:
            break
        else:
            ratios = apart
        if not family.is_linear:
            eta = eta + np.clip(target - eta, -_LONGEST_STEP, _LONGEST_STEP)
            working = family.working(model.cells, eta, variances)
        products = model.products(working, beta)

    converged = not is_separated and (family.is_linear or movement < _NEARLY_SETTLED)
    errors, df = model.errors(working, beta, solution, random.groups) if converged else np.full((2, len(beta)), np.nan)
    return Mixed(
        estimates=model.to_columns @ beta,
        errors=errors,
        df=df,
        random_sds=np.sqrt(solution.scale * model.in_group.mean(axis=0) @ ratios).tolist(),
        dispersion=math.sqrt(solution.scale) if family.has_dispersion else math.nan,
        loglik=model.restricted_loglik(products, solution, ratios) if family.is_linear else math.nan,
        converged=bool(converged),
    )
