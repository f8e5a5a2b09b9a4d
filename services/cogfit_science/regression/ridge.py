"""Ridge regression, with all penalties and outcomes of a training set from one decomposition.

Over the n people of a training set, ridge solves

    minimise  |y - Z g - X b|² / 2n  +  lambda Σ_j s_j² b_j² / 2

in the symbols of `lasso/paths.py`, so scikit-learn's alpha is n lambda. Let X' be the features less their fit on Z,
each divided by s_j, and let X' X'ᵀ = U diag(d) Uᵀ over the training set, with only the d above 0. Then

    a = U diag(1 / (d + n lambda)) Uᵀ y        a weight for each person
    b = X'ᵀ a / s                              the features' weights
    r = G y,    G = U diag(n lambda / (d + n lambda)) Uᵀ + P        the residuals

where P projects on what neither Z nor U spans. Had the people F been left out as well, with the same scaling and the
same n lambda, their errors would be exactly

    e_F = (G_FF)⁻¹ r_F

so the cross-validation that chooses lambda refits nothing. The grid starts at 1,000 times the mean of d / n.

Sources: Hoerl & Kennard (1970), Technometrics 12, 55-67; for the errors of a fold, An, Liu & Venkatesh (2007), Pattern
Recognition 40, 2154-2162.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.regression.confounds import basis_of, feature_blocks, regress_out
from cogfit_science.regression.curve import choose, curve
from cogfit_science.regression.estimator import Curve, FinalModel, HeldOut, Settings

_FIRST_LAMBDA = 1000
_ROUNDING = 1e-12
_OUTCOMES_AT_ONCE, _VALUES_AT_ONCE = 256, 1 << 15


class _Spectrum(NamedTuple):
    """A training set's decomposition."""

    train: Flags
    basis: Floats
    values: Floats
    """These are d."""
    vectors: Floats
    """This is U."""
    held_out: Floats
    """These are the held-out people's products with the training set's X', times U."""
    lambdas: Floats

    def shrinkage(self, lambdas: Floats) -> Floats:
        """Return n lambda / (d + n lambda), with a row for each lambda."""
        penalties = len(self.vectors) * lambdas[:, None]
        return penalties / (self.values + penalties)


class _Folds(NamedTuple):
    """All the folds of one size, each as a row of `members`."""

    members: Ints
    vectors: Floats
    unspanned: Floats
    """This is P_FF."""


class Ridge:
    def __init__(self, features: Floats, confounds: Floats, settings: Settings) -> None:
        self._features, self._confounds, self._settings = features, confounds, settings

    def hold_out(self, outcomes: Floats, inner: Ints) -> HeldOut:
        spectrum, errors = self._decompose(train := inner >= 0), []
        for first in range(0, len(outcomes), _OUTCOMES_AT_ONCE):
            targets = regress_out(outcomes[first : first + _OUTCOMES_AT_ONCE], spectrum.basis, train)
            steps = choose(*_cross_validate(spectrum, targets[:, train], inner[train]), self._settings.rule)
            penalties = train.sum() * spectrum.lambdas[steps, None]
            loadings = targets[:, train] @ spectrum.vectors / (spectrum.values + penalties)
            targets[:, train] -= loadings * spectrum.values @ spectrum.vectors.T
            targets[:, ~train] -= loadings @ spectrum.held_out.T
            errors.append(targets)
        return HeldOut(np.vstack(errors), [])

    def final(self, outcome: Floats, folds: Ints) -> FinalModel:
        spectrum = self._decompose(np.ones(len(outcome), dtype=bool))
        target = regress_out(outcome, spectrum.basis)
        (mse,), (se,) = _cross_validate(spectrum, target[None], folds)
        best = int(choose(mse, se, self._settings.rule))
        dual = spectrum.vectors @ (target @ spectrum.vectors / (spectrum.values + len(target) * spectrum.lambdas[best]))
        weights = [scaled @ dual / scales for scaled, scales in self._scaled(spectrum.basis, spectrum.train)]
        return FinalModel(np.concatenate(weights), best, Curve(spectrum.lambdas, mse, se))

    def residuals(self, outcomes: Floats, step: int) -> Floats:
        spectrum = self._decompose(np.ones(outcomes.shape[1], dtype=bool))
        targets = regress_out(outcomes, spectrum.basis)
        kept = 1 - spectrum.shrinkage(spectrum.lambdas)[step]
        residuals: Floats = targets - targets @ spectrum.vectors * kept @ spectrum.vectors.T
        return residuals

    def _scaled(self, basis: Floats, train: Flags) -> Iterator[tuple[Floats, Floats]]:
        """Yield blocks of X', transposed, and their s."""
        for _, residuals, sds in feature_blocks(self._features, basis, train):
            scales = sds if self._settings.standardize else np.ones(len(sds))
            residuals *= 1 / scales[:, None]
            yield residuals, scales

    def _decompose(self, train: Flags) -> _Spectrum:
        """The work is done among the people or among the features, whichever are fewer."""
        basis, settings, people = basis_of(self._confounds, train), self._settings, int(train.sum())
        if len(self._features) >= people:
            products = np.zeros((len(train), len(train)))
            for scaled, _ in self._scaled(basis, train):
                products += scaled.T @ scaled
            values, vectors = _positive_part(products[np.ix_(train, train)], people - len(basis))
            held_out = products[np.ix_(~train, train)] @ vectors
        else:
            scaled = np.vstack([block for block, _ in self._scaled(basis, train)])
            training = scaled[:, train]
            values, axes = _positive_part(training @ training.T, people - len(basis))
            scores = scaled.T @ axes
            vectors, held_out = scores[train] / np.sqrt(values), scores[~train] * np.sqrt(values)
        first = _FIRST_LAMBDA * values.mean() / people if len(values) else 1.0
        grid = first * np.geomspace(1, settings.ratio, settings.steps) if settings.lambdas is None else settings.lambdas
        return _Spectrum(train, basis, values, vectors, held_out, grid)


def _positive_part(products: Floats, most: int) -> tuple[Floats, Floats]:
    """Return at most so many of the eigenvalues that are more than rounding, and their vectors."""
    values, vectors = np.linalg.eigh(products)
    kept = (values > _ROUNDING * max(values[-1], 0)) & (np.arange(len(values)) >= len(values) - most)
    return values[kept], np.ascontiguousarray(vectors[:, kept])


def _cross_validate(spectrum: _Spectrum, targets: Floats, folds: Ints) -> tuple[Floats, Floats]:
    """Return mse and se, with a row for each target and a column for each lambda. Targets are free of Z already."""
    vectors, basis = spectrum.vectors, spectrum.basis[:, spectrum.train].T
    loadings = targets @ vectors
    # With as many features as people P is exactly 0, and its rounding would swamp G at a small lambda.
    has_rest = vectors.shape[1] + basis.shape[1] < len(vectors)
    rest = targets - loadings @ vectors.T
    by_size, shrinkages = list(_folds_by_size(folds, vectors, basis, has_rest)), spectrum.shrinkage(spectrum.lambdas)
    largest = by_size[-1].members.shape[1]
    at_once = max(_VALUES_AT_ONCE // (len(vectors) * max(len(targets), largest)), 1)
    mse, se = np.empty((2, len(shrinkages), len(targets)))
    for steps in (slice(first, first + at_once) for first in range(0, len(shrinkages), at_once)):
        shrinkage = shrinkages[steps]
        shape = len(shrinkage), *targets.shape
        errors = ((shrinkage[:, None] * loadings).reshape(shape[0] * shape[1], -1) @ vectors.T).reshape(shape)
        if has_rest:
            errors += rest
        _leave_out(errors, shrinkage, by_size)
        mse[steps], se[steps] = (values.reshape(shape[:2]) for values in curve(errors.reshape(-1, shape[2]), folds))
    return mse.T, se.T


def _leave_out(residuals: Floats, shrinkage: Floats, by_size: list[_Folds]) -> None:
    """Turn each r_F into e_F, in place. The axes are the lambda, the target and the person."""
    diagonals = np.ones((len(shrinkage), residuals.shape[-1]))
    for members, parts, unspanned in by_size:
        if members.shape[1] == 1:
            diagonals[:, members[:, 0]] = shrinkage @ np.square(parts[:, 0]).T + unspanned[:, 0, 0]
        else:
            blocks = np.array([parts * row @ parts.mT for row in shrinkage]) + unspanned
            solved = np.linalg.inv(blocks) @ np.moveaxis(residuals[:, :, members], 1, -1)
            residuals[:, :, members] = np.moveaxis(solved, -1, 1)
    residuals *= 1 / diagonals[:, None]


def _folds_by_size(folds: Ints, vectors: Floats, basis: Floats, has_rest: bool) -> Iterator[_Folds]:
    sizes, order = np.bincount(folds), np.argsort(folds, kind="stable")
    for size in np.unique(sizes):
        members = order[sizes[folds[order]] == size].reshape(-1, size)
        parts, confounds = vectors[members], basis[members] @ basis[members].mT
        # A confound's level may be in one fold alone. G_FF is then singular, and the errors lose their mean there.
        leverages, axes = np.linalg.eigh(confounds)
        unlearnable = axes * (leverages[:, None] > 1 - 1e-9) @ axes.mT
        unspanned = (np.eye(size) - confounds - parts @ parts.mT) * has_rest
        # Where P_FF is 0 but for rounding, it must not come out below.
        yield _Folds(members, parts, unspanned + unlearnable + _ROUNDING * has_rest * np.eye(size))
