"""The course of a study: each round refits everyone at a guess, and its review makes the next guess or the lesson.

A guess that raises the cost is halved. At the peak, the study tries its `probes`, and goes on from one that is better.
"""

import math

import numpy as np

from cogfit_science.inference.study import marginal, probes
from cogfit_science.inference.study.layout import Layout
from cogfit_science.inference.study.records import Guess, Lesson, Sites, Stage, Study
from cogfit_science.numerics.arrays import Flags
from cogfit_science.numerics.links import Link

MOST_ROUNDS = 60

_NEAR = 0.05  # From a guess that is expected to gain less, one more step reaches the peak.
_NEAR_FOR_EACH_POOLED = 0.05  # A prior needs to be right only on the scale of one fit's uncertainty.
_NEAR_WITH_BOTH = 0.5
_USUAL_ROUNDS, _PATIENCE_LOST = 6, 1.4
_ROUNDING = 0.003  # In a non-decision time's scale, this is about the millisecond to which RTs are rounded.
_NEARLY_NOTHING = math.log(0.08)
"""Nobody sees a stimulus and presses a key within 80 ms, so a shorter non-decision time has been pressed there.

Other values take the same limit, since a needless fresh start costs only rounds.
"""
_FLAT = 20  # This is a standard error, in the coordinate's scale.


def first(layout: Layout, fits: int, *, measures_bias: bool) -> Study:
    guess = Guess(np.zeros(len(layout.links)), layout.spread_scales)
    return Study(layout, measures_bias, Stage.APART, guess, np.full((fits, layout.width), math.nan))


def resumed(layout: Layout, lesson: Lesson) -> Study:
    """Starts from the lesson of a study that had the same coordinates, and pooled only some of the same ones.

    Sharing can press a value to 0, as it does a non-decision time that has to suit the fastest person. On the log scale
    nothing would pull it back from there, so such a study starts afresh.
    """
    earlier, spreads = lesson.layout, layout.spread_scales.copy()
    each = zip(earlier.links, layout.links, lesson.guess.centre, strict=True)
    centre = np.array([Link(new).linked(Link(old).natural(value)) for old, new, value in each])
    is_newly_logged = layout.is_pooled & ~earlier.is_pooled & np.isin(layout.links, (Link.LOG, Link.LOGIT))
    if (centre[is_newly_logged] < _NEARLY_NOTHING).any():
        return first(layout, len(lesson.values), measures_bias=False)
    spreads[layout.groups[earlier.is_pooled]] = lesson.guess.spreads[earlier.groups[earlier.is_pooled]]
    guess = Guess(marginal.inside(centre, *layout.bounds.T), spreads)
    return Study(layout, False, Stage.FIRST, guess, lesson.values)


def review(study: Study, everyone: Sites) -> Study | Lesson:
    layout, is_fitted = study.layout, np.isfinite(everyone.costs)
    sites = Sites(*(array[is_fitted] for array in everyone))
    sites = sites._replace(curvatures=marginal.convex(layout, sites.curvatures))
    study = study._replace(rounds=study.rounds + 1)
    if not is_fitted.any() and not study.best:
        return _nothing(study)
    if study.stage == Stage.APART:
        return _started(study, sites)._replace(values=everyone.values)

    fitted, cost = int(is_fitted.sum()), marginal.cost_at(layout, sites, study.guess)
    has_shared, has_pooled = not layout.is_pooled.all(), layout.is_pooled.any()
    near = _NEAR + (_NEAR_WITH_BOTH if has_shared else _NEAR_FOR_EACH_POOLED * fitted) * has_pooled
    # Quadratics that fit a pooled value badly keep promising gains that no step brings.
    near *= _PATIENCE_LOST ** max(study.rounds - _USUAL_ROUNDS, 0) if has_pooled else 1
    # With pooling, the cost rests on each round's own quadratics, so a small rise means nothing.
    slack = near + _NEAR_FOR_EACH_POOLED * fitted * has_pooled
    if study.lesson and (-fitted, cost) > (-study.fitted, study.cost - near):
        rise = cost - study.cost if fitted == study.fitted else math.inf
        return probes.next_probe(study, sites, probes.amended(study, sites, study.lesson, rise))
    if study.best and study.gain and (-fitted, cost) > (-study.fitted, study.cost + slack):
        if study.gain < near or study.rounds >= MOST_ROUNDS:
            return study._replace(stage=Stage.LAST, guess=study.best, gain=0.0)
        centre, spreads = (
            (study.best.centre + study.guess.centre) / 2,
            np.sqrt(study.best.spreads * study.guess.spreads),
        )
        return study._replace(stage=Stage.NEWTON, guess=Guess(centre, spreads), gain=study.gain / 2)

    proposal = marginal.propose(layout, sites, study.guess)
    study = study._replace(values=everyone.values, best=study.guess, cost=cost, fitted=fitted, lesson=None, probes=0)
    # A step that no round has tried is taken only if it is tiny and can cross no RT, or else moves only priors.
    is_near, is_onset = proposal.gain < near, layout.onsets & ~layout.is_pooled
    is_trusted = not has_shared or (proposal.gain < _NEAR and not is_onset.any())
    if study.stage == Stage.LAST or (is_near and (is_trusted or not study.measures_bias)):
        lesson = _lesson(study, sites, proposal, proposal.guess if is_trusted else study.guess, is_onset)
        return probes.next_probe(study, sites, lesson) if study.rounds < MOST_ROUNDS else lesson
    stage = Stage.LAST if is_near or study.rounds >= MOST_ROUNDS else Stage.NEWTON
    return study._replace(stage=stage, guess=proposal.guess, gain=float(proposal.gain))


def _started(study: Study, sites: Sites) -> Study:
    """Starts at the fits' medians, which a regression by least absolute deviations finds in any design."""
    layout, weights = study.layout, sites.weights.reshape(-1, len(study.layout.links))
    targets, trust = (sites.points - sites.offsets).ravel(), np.ones(len(weights))
    for _ in range(15):
        centre = np.linalg.lstsq(weights * trust[:, None], targets * trust)[0]
        trust = (np.abs(targets - weights @ centre) + 1e-4) ** -0.5
    guess = Guess(marginal.inside(centre, *marginal.limits(layout, sites)), layout.spread_scales)
    if layout.is_pooled.all():
        return study._replace(stage=Stage.NEWTON, guess=marginal.propose(layout, sites, guess).guess)
    return study._replace(stage=Stage.FIRST, guess=guess)


def _lesson(study: Study, sites: Sites, proposal: marginal.Proposal, guess: Guess, is_onset: Flags) -> Lesson:
    layout, (lower, upper) = study.layout, marginal.limits(study.layout, sites)
    at_ends = np.column_stack([guess.centre <= lower + 1e-10, guess.centre >= upper - 1e-10])
    is_flat = np.linalg.norm(proposal.root, axis=1) > _FLAT * marginal.scales(sites)
    return Lesson(
        layout,
        guess,
        study.values,
        np.hstack([proposal.root, np.diag(_ROUNDING * marginal.scales(sites) * is_onset)]),
        pulls=np.zeros((1, len(lower))),
        on_bound=at_ends.any(axis=1),
        flat=is_flat | (at_ends & layout.open_ends).any(axis=1),
        prior_led=proposal.prior_shares > 0.5,
        converged=study.rounds <= MOST_ROUNDS,
        fitted=len(sites.costs),
        trials=int(sites.trials.sum()),
    )


def _nothing(study: Study) -> Lesson:
    """No fit could be made, and each will give its own reason."""
    size, centre = len(study.layout.links), marginal.inside(study.guess.centre, *study.layout.bounds.T)
    none, guess = np.zeros(size, dtype=bool), study.guess._replace(centre=centre)
    root, pulls = np.zeros((size, size)), np.zeros((1, size))
    return Lesson(study.layout, guess, study.values, root, pulls, none, ~none, none, False)
