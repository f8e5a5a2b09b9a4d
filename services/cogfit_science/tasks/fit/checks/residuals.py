"""Each trial's residuals and scores, and those of the outcomes that the model says it could have had instead.

In the symbols of `design.observable`, a trial's outcome is taken apart in three steps (Rosenblatt, 1952):

    whether it was a miss           [miss] - m
    how quick its response was      u = (S(L) - S(t)) / (S(L) - S(U)), which is uniform from 0 to 1
    whether that was correct        [correct] - f(correct, t) / (f(correct, t) + f(error, t))

If the model is right, each has the mean 0, or for u 1/2, whatever came before it. A score is the derivative of the
trial's log-likelihood in one parameter, taken by a forward difference.

Source: Rosenblatt (1952), Remarks on a multivariate transformation, Annals of Mathematical Statistics 23.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.design.observable import GOLDEN, TINY, Nodes, Observable
from cogfit_science.design.sharing import shared
from cogfit_science.likelihoods.chances import CORRECT, ERROR
from cogfit_science.numerics.arrays import Flags, Floats, Ints

_MOST_NODES = 384
_STEP, _LEAST_SIZE = 1e-5, 0.1


class Residuals(NamedTuple):
    """The last axis of each field is by outcome. The observed ones come first, in the order of `Observable.rows`."""

    groups: Ints
    misses: Floats
    is_timed: Flags
    slowness: Floats
    """2 u - 1, or 0 for an outcome with no time."""
    corrects: Floats
    scores: Floats
    """By each of the design's free values, except those that are shared, which one person's trials hardly move."""
    counts: Floats
    """For each outcome after the observed ones, how many of the trials the model expects to have it."""

    @property
    def accuracies(self) -> Floats:
        """The residuals of accuracy, where a miss is an error."""
        return self.corrects - self.misses


def residuals(predicted: Observable) -> Residuals:
    trials, rows, sizes, chances = predicted.trials, predicted.rows, predicted.groups.sizes, predicted.kept.misses
    is_timed, is_correct, nodes = predicted.is_timed[rows], trials["correct"][rows], _thinned(predicted.nodes)
    timed = int(is_timed.sum())
    timed_share = timed / max(int((is_timed | is_correct).sum()), 1)
    point_groups = np.append(predicted.group_of[is_timed], nodes.groups)
    point_rts = np.append(trials["rt"][rows[is_timed]], nodes.rts)

    # Besides its nodes, a group may have a miss, or a correct response whose time is unknown.
    missing, untimed = np.flatnonzero(predicted.may_miss), np.arange(len(sizes) * (timed_share < 1))
    responses = np.repeat(predicted.timed_outcomes, len(nodes.rts))
    at_nodes = np.arange(len(responses)) % max(len(nodes.rts), 1)
    groups = np.concatenate([predicted.group_of, nodes.groups[at_nodes], missing, untimed])
    counts = [nodes.counts[responses, at_nodes] * timed_share, (sizes * chances)[missing]]
    counts.append((sizes * (1 - chances))[untimed] * (1 - timed_share))
    is_miss = np.append(~is_timed & ~is_correct, np.repeat([0, 1, 0], list(map(len, counts))) > 0)
    points = np.append(np.arange(timed), timed + at_nodes)
    responses = np.append(np.where(is_correct[is_timed], CORRECT, ERROR), responses)
    is_timed = np.append(is_timed, np.repeat([1, 0, 0], list(map(len, counts))) > 0)

    slots, steps = _moved(predicted)
    kept, densities = predicted.evaluate(slots, point_groups, point_rts)
    likelihoods = np.where(is_miss, kept.misses[:, groups], 1 - kept.misses[:, groups])
    likelihoods[:, is_timed] *= densities[:, responses, points] / kept.inside[:, groups[is_timed]]
    scores = np.log((likelihoods[1:] + TINY) / (likelihoods[0] + TINY)) / steps[:, None]
    slowness, corrects = np.zeros((2, len(groups)))
    slowness[is_timed] = 2 * predicted.places(point_groups, point_rts)[points] - 1
    if len(predicted.timed_outcomes) > 1:
        corrects[is_timed] = (
            responses - ((densities[0, CORRECT] + TINY) / (densities[0].sum(axis=0) + 2 * TINY))[points]
        )
    return Residuals(groups, is_miss - chances[groups], is_timed, slowness, corrects, scores, np.concatenate(counts))


def _thinned(nodes: Nodes) -> Nodes:
    """Keeps some of the light nodes, each of which then stands for those that were dropped too."""
    if len(nodes.rts) <= _MOST_NODES:
        return nodes
    totals = nodes.counts.sum(axis=0)
    chances = np.minimum(totals * (_MOST_NODES / (totals.sum() + TINY)), 1)
    order = nodes.rts.argsort()
    kept = order[np.diff(np.floor(chances[order].cumsum() + GOLDEN), prepend=0) > 0]
    return Nodes(nodes.groups[kept], nodes.rts[kept], nodes.counts[:, kept] / chances[kept])


def _moved(predicted: Observable) -> tuple[Floats, Floats]:
    """Returns the slots at the estimates and then with each estimated value moved by a step, and those steps."""
    design, values = predicted.design, predicted.values
    free = np.flatnonzero(design.free & ~shared(design))
    steps = _STEP * np.maximum(np.abs(values[free]), _LEAST_SIZE)
    steps[values[free] + steps > [design.parameters[k].bounds[1] for k in free]] *= -1
    moved = np.tile(values, (len(free), 1))
    moved[np.arange(len(free)), free] += steps
    return np.array([predicted.slots[0], *map(design.slots_at, moved)]), steps
