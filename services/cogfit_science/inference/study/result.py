"""A member's fit, once its study has a lesson.

It is an ordinary search, with the shared values held and the pooled ones under the study's prior. The uncertainty of
mu is then added. In the symbols of `marginal` and `kernel`, the fit's point x follows mu by

    dx/dmu = dx/dz (I + T S)^-1 W

So mu's 95% ellipsoid gives one of x, over which each quantity has a range. The arms of that range are added to those
of the quantity's profile interval, as independent errors are: by their squares.

The fit's effective number of parameters counts each pooled value by the weight that its own trials have in it, which
is the diagonal of I - (I + T S)^-1. The study's fits take equal parts of what that leaves of mu's coordinates.
"""

import math
from dataclasses import replace

import numpy as np

from cogfit_science.inference.protocol import Complexity, Fit, Summary, Z
from cogfit_science.inference.statuses import Doubts
from cogfit_science.inference.study import kernel, marginal
from cogfit_science.inference.study.layout import SHARED
from cogfit_science.inference.study.member import Member, Profile, first_starts
from cogfit_science.inference.study.records import Lesson
from cogfit_science.inference.study.seat import Seat
from cogfit_science.numerics.arrays import Floats


def centred(lesson: Lesson) -> Lesson:
    """Shares the central coordinates. A fit's true values then differ from mu by their spreads too."""
    layout = lesson.layout
    spreads = np.diag(np.sqrt(marginal.variances(layout, lesson.guess.spreads)))[:, layout.central]
    shared = layout._replace(groups=np.where(layout.central, SHARED, layout.groups))
    return lesson._replace(layout=shared, root=np.hstack([lesson.root, spreads]))


def fit_member(member: Member, lesson: Lesson, row: int) -> Fit:
    seat, count = member.seat, member.seat.unshared.starts
    starts = member.starts(lesson.values[row], count)
    if seat.layout.is_pooled.all() and len(starts) > count:  # The last values are the best of the first round's.
        starts = np.delete(starts, np.arange(first_starts(count)) + 1, axis=0)
    fit = seat.unshared.fit(member.likelihood, member.given(lesson.guess, is_final=True), starts, _doubts(seat, lesson))
    if not lesson.converged:
        message = " ".join(filter(None, ["The values that the study shares did not converge.", fit.message]))
        fit = replace(fit, converged=False, message=message)

    held = set(seat.columns[~seat.is_pooled].tolist())
    statuses = ["shared" if k in held and status == "estimated" else status for k, status in enumerate(fit.statuses)]
    fit, profile = replace(fit, statuses=statuses), member.profile(fit.values, 1)
    following = _following(seat, lesson, profile)
    self_reliance = len(following) - np.trace(following)
    shared = (len(lesson.guess.centre) - self_reliance) / lesson.fitted
    complexity = Complexity(len(profile.x) - len(following) + self_reliance, shared, lesson.trials)
    summary = _widened(member, fit, lesson, profile.x, profile.path.T @ following @ seat.placement.weights)
    # Laplace's approximation for one fit is no part of the study's evidence.
    return replace(fit, summary=summary, complexity=complexity, log_prior=math.nan, log_det_curvature=math.nan)


def _doubts(seat: Seat, lesson: Lesson) -> Doubts:
    """A shared value takes on the doubts about the coordinates that it rests on."""
    names = np.array(seat.design.names)[seat.columns]
    rests_on = (seat.placement.weights != 0) & ~seat.is_pooled[:, None]
    on_bound, flat, prior_led = (
        set(names[rests_on @ flags].tolist()) for flags in (lesson.on_bound, lesson.flat, lesson.prior_led)
    )
    return Doubts(on_bound, flat, prior_led, pooled=set(names[seat.is_pooled].tolist()))


def _following(seat: Seat, lesson: Lesson, profile: Profile) -> Floats:
    """Returns (I + T S)^-1."""
    curvature, block = np.zeros((len(lesson.root),) * 2), (seat.places[:, None], seat.places)
    curvature[block] = np.nan_to_num(profile.curvature)
    variances = marginal.variances(seat.layout, lesson.guess.spreads)[seat.places, None]
    inverse = np.linalg.inv(np.eye(len(variances)) + variances * marginal.convex(seat.layout, curvature)[block])
    return np.asarray(inverse, dtype=float)


def _widened(member: Member, fit: Fit, lesson: Lesson, x: Floats, moves: Floats) -> Summary:
    """`moves` is dx/dmu."""
    seat, numbers = member.seat, np.array(fit.summary[:4])
    arms, unpulled = np.empty((2, 2, len(seat.everything.rows)))
    axes, pulls = np.ascontiguousarray(Z * lesson.root.T @ moves.T), lesson.pulls @ moves.T
    kernel.sway(member.whole, x, axes, pulls, arms)
    kernel.sway(member.whole, x, axes, pulls[:1], unpulled)
    estimate, se, lower, upper = numbers[:, seat.everything.rows]
    se[seat.is_held], lower[seat.is_held], upper[seat.is_held] = 0, estimate[seat.is_held], estimate[seat.is_held]
    se = np.hypot(se, unpulled.max(axis=0) / Z)
    ends = estimate + np.hypot([estimate - lower, upper - estimate], arms) * [[-1], [1]]
    bounds, of_parameters = seat.everything.bounds.T, ends[:, : len(x)]
    is_open = seat.everything.open_ends.T & ((of_parameters - bounds) * [[-1], [1]] >= -1e-9 * np.abs(bounds))
    of_parameters[:] = np.where(is_open, math.nan, of_parameters.clip(*bounds))
    numbers[1:, seat.everything.rows] = se, *(ends if seat.unshared.intervals else ends * math.nan)
    for row, status in enumerate(fit.statuses):
        if status in ("fixed", "unidentified"):
            numbers[1:, row] = math.nan
        elif status == "at_bound":
            numbers[1, row] = math.nan
    return Summary(*numbers)
