"""A smooth test of fit (Neyman, 1937), which allows for the parameters' having been estimated.

Each trial has moments h, whose mean is 0 if the model is right: Legendre polynomials of its RT's place u; the residual
of its accuracy, times the first of those; that of a miss; and residuals times what the model expected of the trial.
With s for its scores, and E for the sum over the trials of what the model expects,

    z = h - E(h s') E(s s')^-1 s          V = E(z z')
    Q = (sum z)' W^-1 (sum z)             W = V + diag(e E(h^2) + 1).

z is what no change of the parameters could explain, so its sum has the covariance V at any reasonable estimate, even
one that a prior has moved (Neyman, 1959). The diagonal plays down the directions that the parameters nearly
absorb, and those that rest on a few rare events, since neither kind is near normal. The discount e grows with a
moment's degree, because misfits are mostly smooth. With y = W^-1/2 z, M = E(y y'), and n trials, Q is referred to the
gamma distribution that has its moments:

    mean = tr M                           variance = 2 tr M^2 + E |y|^4 - (2 tr M^2 + (tr M)^2) / n.

Sources: Neyman (1937), "Smooth test" for goodness of fit, Skandinavisk Aktuarietidskrift 20; Neyman (1959), Optimal
asymptotic tests of composite statistical hypotheses, in Probability and Statistics: The Harald Cramér Volume.
"""

import math

import numpy as np

from cogfit_science.design.observable import Observable
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.tasks.fit.checks.residuals import Residuals

_DISCOUNTS = (0.3, 0.3, 2.5, 6)  # e, for the degrees 1 to 4
_DISCOUNT_OF_TRENDS = 1.5
_LEGENDRE = np.array(
    [[0, 1, 0, 0, 0], [-1 / 2, 0, 3 / 2, 0, 0], [0, -3 / 2, 0, 5 / 2, 0], [3 / 8, 0, -30 / 8, 0, 35 / 8]]
) * np.sqrt([[3], [5], [7], [9]])
_FARTHEST = 1.5  # The whitened gradient at the true values is seldom longer by this than the root of its size.
_MOST_CROWDED = 2.5  # The error of z grows as the square of the parameters over the trials, and past this it shows.
_LARGEST_SCORE = 3  # in SDs of the sum of all the trials' scores


def p_value(predicted: Observable, residuals: Residuals) -> float:
    from scipy.special import gammaincc

    trials, counts = len(predicted.rows), residuals.counts
    if len(residuals.scores) ** 2 > _MOST_CROWDED * trials:
        return math.nan
    (moments, discounts), scores = _moments(predicted, residuals), residuals.scores
    scores = scores / (np.sqrt(scores[:, trials:] ** 2 @ counts)[:, None] + 1e-6)
    # An estimate may rest on an edge of the likelihood, where one trial's score has no bound.
    scores = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
    weighted = scores[:, trials:] * counts
    information = weighted @ scores[:, trials:].T + 1e-9 * np.eye(len(scores))
    inverse, gradient = np.linalg.inv(information), scores[:, :trials].sum(axis=1)
    # If a bound or a prior holds the estimates far from the peak, that is a misfit, and is not to be explained away.
    gradient /= max(math.sqrt(abs(gradient @ inverse @ gradient)) / (math.sqrt(len(scores)) + _FARTHEST), 1)
    regression = moments[:, trials:] @ weighted.T @ inverse
    totals = moments[:, :trials].sum(axis=1) - regression @ gradient
    expected = moments[:, trials:] - regression @ scores[:, trials:]
    covariance = (expected * counts) @ expected.T
    precision = np.linalg.inv(covariance + np.diag(discounts * (moments[:, trials:] ** 2 @ counts) + 1))
    shares, lengths = precision @ covariance, ((precision @ expected) * expected).sum(axis=0)
    mean, normal_variance = shares.trace(), 2 * (shares * shares.T).sum()
    variance = normal_variance + max(lengths**2 @ counts - (normal_variance + mean**2) / trials, 0)
    if not mean > 1e-6:
        return math.nan
    return float(gammaincc(mean**2 / variance, totals @ precision @ totals * mean / variance))


def _polynomials(x: Floats) -> Floats:
    """Returns those of the degrees 1 to 4, which have the variance 1 if x is uniform from -1 to 1."""
    squares = x * x
    polynomials: Floats = _LEGENDRE @ np.array([np.ones(len(x)), x, squares, squares * x, squares * squares])
    return polynomials


def _moments(predicted: Observable, residuals: Residuals) -> tuple[Floats, Floats]:
    """Returns h by moment and outcome, and each moment's discount."""
    shapes = _polynomials(residuals.slowness) * residuals.is_timed
    # The residual of a yes or a no has a variance of 1/4 at most.
    corrects, accuracies = 2 * residuals.corrects, 2 * residuals.accuracies
    moments = [*shapes, corrects, *corrects * shapes[:2], 2 * residuals.misses]
    discounts = [*_DISCOUNTS, *_DISCOUNTS[:3], _DISCOUNTS[0]]
    for context in _contexts(predicted):
        linear, quadratic = _polynomials(_ranks(context, predicted.groups.sizes))[:2, residuals.groups]
        moments += [accuracies * linear, shapes[0] * linear]
        moments += [accuracies * quadratic] * (len(context) > 2)
    return np.array(moments), np.array(discounts + [_DISCOUNT_OF_TRENDS] * (len(moments) - len(discounts)))


def _contexts(predicted: Observable) -> list[Floats]:
    """Lists what sets the groups apart, so that the test sees a fit that is right only on the average."""
    design, leaders = predicted.design, predicted.groups.leaders
    if design.model.trials.history:
        return [predicted.correct_chances, *(x[leaders] for x in design.model.covariates(predicted.trials).values())]
    return [predicted.correct_chances] if len(design.places) > 1 else []


def _ranks(values: Floats, sizes: Ints) -> Floats:
    """Spreads the groups' trials evenly from -1 to 1, with ties at their middle."""
    _, codes = np.unique(values, return_inverse=True)
    counts = np.bincount(codes, sizes)
    ranks: Floats = ((2 * counts.cumsum() - counts) / counts.sum() - 1)[codes]
    return ranks
