"""Rounds that try other values than a study's peak, since its curvature there can promise too much.

A shared non-decision time has a peak of its own behind each of the fastest RTs, which it makes contaminants. So shorter
ones are probed, near and then far.

Each fit's own parameters are estimated with an error that more people do not shrink, so the peak stays off the truth
while its interval narrows (Neyman & Scott, 1948, Consistent estimates based on partially consistent observations). The
mean b of the profiles' gradient over simulated trials measures that bias (McCullagh & Tibshirani, 1990, A simple method
for the adjustment of profile likelihoods). An interval's end is a claim about what that value would have given, so b is
measured at both ends of the least certain axis, and the interval is stretched over both.

If a step d of l standard errors raises the cost by only R < l^2 / 2, the covariance C of mu becomes

    C' = C + a d d',        a = 1 / (2 R) - 1 / l^2

and an end's pull on the interval is 2 C'b + 1.96 (sqrt(1 / l^2 + a) - 1 / l) d.
"""

import math

import numpy as np

from cogfit_science.inference.protocol import Z
from cogfit_science.inference.study import marginal
from cogfit_science.inference.study.records import Lesson, Sites, Stage, Study
from cogfit_science.numerics.arrays import Floats

_ONSETS, _ENDS = (-4.0, -16.0), (-2.5, 2.5)  # These are in standard errors.
_LEAST_RISE = 0.5
_BIAS_MARGIN = 2
"""Trials can be simulated only from each fit's estimates. For the LBA, those give as little as half the real bias."""


def next_probe(study: Study, sites: Sites, lesson: Lesson) -> Study | Lesson:
    """Returns the lesson itself once no probe is left."""
    layout = study.layout
    is_shared, scales = ~layout.is_pooled, marginal.scales(sites)
    onsets = lesson.root[layout.onsets & is_shared]
    probes = [(Stage.ONSET, length) for length in _ONSETS if len(onsets)]
    probes += [(Stage.END, length) for length in _ENDS if study.measures_bias]
    if study.probes == len(probes):
        return lesson
    stage, length = probes[study.probes]
    loadings = onsets.sum(axis=0) if stage == Stage.ONSET else _widest((lesson.root / scales[:, None])[is_shared])
    step = length * lesson.root @ loadings / np.linalg.norm(loadings)
    step /= max(1, np.abs(step / scales).max() / marginal.LONGEST_STEP)
    guess = lesson.guess._replace(centre=marginal.inside(lesson.guess.centre + step, *marginal.limits(layout, sites)))
    lesson = lesson._replace(values=lesson.values[:0])
    return study._replace(stage=stage, guess=guess, gain=0.0, lesson=lesson, probes=study.probes + 1)


def _widest(root: Floats) -> Floats:
    """Returns the mixture of the root's columns that goes furthest, with a sign that does not depend on rounding."""
    axes, _, mixtures = np.linalg.svd(root)
    return np.asarray(mixtures[0] * np.sign(axes[np.abs(axes[:, 0]).argmax(), 0]))


def amended(study: Study, sites: Sites, lesson: Lesson, rise: float) -> Lesson:
    """Takes a probe that did no better than the peak."""
    step, lesson = study.guess.centre - lesson.guess.centre, lesson._replace(values=study.values)
    variance = 1 / max(np.square(np.linalg.lstsq(lesson.root, step)[0]).sum(), 1e-9)
    added = max(1 / (2 * max(rise, _LEAST_RISE)) - variance, 0)
    root = np.column_stack([lesson.root, step * math.sqrt(added)])
    if study.stage == Stage.ONSET:
        return lesson._replace(root=root) if study.probes == 1 else lesson
    pull = Z * (math.sqrt(variance + added) - math.sqrt(variance)) * step
    pull += _BIAS_MARGIN * root @ root.T @ _bias(study, sites, lesson)
    return lesson._replace(pulls=np.vstack([lesson.pulls, pull]))


def _bias(study: Study, sites: Sites, lesson: Lesson) -> Floats:
    """Returns b. The gradient in mu is linear in the fits' own, so it is what their biases alone would give."""
    alone = sites._replace(gradients=sites.biases, points=sites.offsets + sites.weights @ study.guess.centre)
    gradients = marginal.integrate(study.layout, alone, study.guess).gradients
    # A fit that an end distorts can give any number, so none counts for more than twice a usual gradient's SD.
    most = 2 * np.sqrt(np.diag(np.linalg.pinv(lesson.root @ lesson.root.T)) / lesson.fitted)
    return np.asarray(np.vecmat(gradients, sites.weights).clip(-most, most).sum(axis=0))
