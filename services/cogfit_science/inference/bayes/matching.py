"""The normal that matches some draws x and the log density's gradients g there. Its precision P solves

    P Cov(x) P = Cov(g),        and its mean is  mean(x) + P^-1 mean(g)

That is exact for a normal density, however poorly the draws have mixed, and otherwise weighs the widest parts against
the steepest.
"""

from collections.abc import Callable

import numpy as np

from cogfit_science.numerics.arrays import Floats


def power(matrices: Floats, exponent: Callable[[Floats], Floats]) -> Floats:
    eigenvalues, directions = np.linalg.eigh(matrices)
    power: Floats = directions * exponent(eigenvalues)[..., None, :] @ directions.mT
    return power


def covariance_of(draws: Floats) -> Floats:
    """The draws are along the last axis but one."""
    centred = draws - draws.mean(axis=-2, keepdims=True)
    covariance: Floats = centred.mT @ centred / draws.shape[-2]
    return covariance


def matched_precision(draws: Floats, gradients: Floats, guess: Floats, weight: float) -> Floats:
    """Matches draws and gradients as if that share more of them had come from a normal with the precision `guess`."""
    root = np.linalg.cholesky(guess)
    inverse, extra = np.linalg.inv(root), weight * np.eye(guess.shape[-1])
    spread = np.linalg.cholesky(covariance_of(draws @ root) + extra)
    middle = power(spread.mT @ (covariance_of(gradients @ inverse.mT) + extra) @ spread, lambda x: np.sqrt(np.abs(x)))
    back = root @ np.linalg.inv(spread).mT
    precision: Floats = back @ middle @ back.mT
    return precision
