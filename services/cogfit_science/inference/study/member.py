"""One fit as a member of a study: its refits at the study's guesses, and its site in each round."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import CELL
from cogfit_science.inference.optimise.objective import Objective, converted, points_inside
from cogfit_science.inference.protocol import Participant
from cogfit_science.inference.study import kernel
from cogfit_science.inference.study.records import Guess, Sites, Stage, Study
from cogfit_science.inference.study.seat import Seat
from cogfit_science.likelihoods.protocol import Likelihood, UnfittableError
from cogfit_science.models.shared_parameters import LAPSE
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored
from cogfit_science.numerics.links import Link
from cogfit_science.trials import limits

_SIMULATIONS = 4
_BY_PARAMETER = ("free", "links", "lower", "upper", "scales", "priors")


class Profile(NamedTuple):
    """The point `x` is on the study's links. `kernel.condense` describes the rest."""

    cost: float
    x: Floats
    gradient: Floats
    curvature: Floats
    path: Floats


class Member:
    """Raises `UnfittableError` for trials that cannot be fitted."""

    def __init__(self, seat: Seat, trials: Trials, seed: int, likelihood: Likelihood | None = None) -> None:
        """Each round draws on the `seed` afresh, so that it cannot matter which rounds one process runs."""
        self.seat, self.trials, self._seed = seat, trials, seed
        self.likelihood, self._count = likelihood or seat.unshared.likelihood(trials), scored(trials).sum()
        self._unshared, self._everything = (o.objective(self.likelihood) for o in (seat.unshared, seat.everything))
        self.whole = seat.on_study_links(self._everything)

    def given(self, guess: Guess, *, is_final: bool = False) -> Objective:
        """Returns the objective with the shared values held, and the pooled ones under the study's prior."""
        natural, priors = self.seat.at(guess, is_final)
        self._unshared.values[self.seat.columns] = natural
        return self._unshared._replace(priors=priors)

    def starts(self, values: Floats, fresh: int) -> Floats:
        """Returns the member's last `values`, if it has any, and then so many of the model's starting points."""
        last = values[None, : len(self.seat.design.parameters)]
        if math.isnan(last[0, 0]):
            return self.likelihood.starts(max(fresh, 1), self.rng())
        if not fresh or not len(self._unshared.free):
            return last
        return np.vstack([last, self.likelihood.starts(fresh, self.rng())])

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def profile(self, values: Floats, prior_weight: float) -> Profile:
        whole, size = self.whole._replace(priors=self.whole.priors * prior_weight), len(self.seat.columns)
        x = converted(Link.linked, whole.links, values[whole.free]).clip(whole.lower, whole.upper)
        arrays = np.zeros(size), np.zeros((size, size)), np.zeros((size, len(x)))
        is_central = not self.seat.is_pooled.all()  # A prior needs only a rough curvature, which costs half as much.
        return Profile(kernel.condense(whole, x, self.seat.learned, is_central, *arrays), x, *arrays)

    def report(self, study: Study, row: int, sites: Sites) -> None:
        """Refits at the study's guess, and fills in one row of the sites."""
        seat, places = self.seat, self.seat.places
        objective = self._everything if study.stage == Stage.APART else self.given(study.guess)
        fresh = first_starts(seat.unshared.starts) if study.stage == Stage.APART else int(study.stage == Stage.FIRST)
        if not math.isfinite(kernel.settle(objective, points_inside(objective, self.starts(study.values[row], fresh)))):
            return
        values = objective.values.copy()
        profile = self.profile(values, 1 if study.stage == Stage.APART else seat.prior_weight)
        if not np.isfinite(profile.curvature).all():
            return
        sites.values[row, : len(values)], sites.costs[row], sites.trials[row] = values, profile.cost, self._count
        sites.points[row, places], sites.gradients[row, places] = profile.x[seat.learned], profile.gradient
        sites.curvatures[row, places[:, None], places] = profile.curvature
        sites.offsets[row, places], sites.weights[row, places] = seat.placement.offsets, seat.placement.weights
        sites.scales[row, places] = self.whole.scales[seat.learned]
        sites.ceilings[row, places] = self.whole.upper[seat.learned]
        if study.stage == Stage.END and len(profile.x) > len(places):
            with suppress(UnfittableError):
                sites.biases[row, places] = self._bias(profile, values)

    def _bias(self, profile: Profile, values: Floats) -> Floats:
        """Returns the mean of the profile's gradient, over trials that are simulated at these values."""
        design, learned, rng = self.seat.design, self.seat.learned, self.rng()
        refitted = np.delete(np.arange(len(profile.x)), learned)
        whole = self.whole._replace(priors=self.whole.priors * self.seat.prior_weight)
        by_parameter = {name: getattr(whole, name)[refitted] for name in _BY_PARAMETER}
        schedule = limits.without_limits(self.trials)
        biases, before, after = list[Floats](), np.empty(len(profile.x)), np.empty(len(profile.x))
        # A fixed rate of lapses is only a precaution, and the bias is greatest where there are none.
        clean = values.copy()
        clean[[k for k, each in enumerate(design.parameters) if each.name == LAPSE.name and not design.free[k]]] = 0
        for _ in range(_SIMULATIONS):
            data, x = design.likelihood(schedule | design.respond(schedule, clean, rng)).data, profile.x.copy()
            objective = whole._replace(data=data, values=values.copy())
            kernel.gradient_at(objective._replace(priors=0 * whole.priors, values=clean.copy()), x, before)
            kernel.settle(objective._replace(**by_parameter), moved := x[None, refitted].copy())
            x[refitted] = moved[0]
            # The likelihood's gradient before the refit has a mean of 0, and most of the noise.
            if math.isfinite(kernel.gradient_at(objective, x, after)) and np.isfinite(before).all():
                biases.append(after[learned] - profile.path @ before)
        return np.mean(biases, axis=0) if biases else np.zeros(len(learned))


def data_of(person: Participant, counted: Flags) -> Floats:
    """Returns the kernel's data for some of the scored trials."""
    return person.design.likelihood(person.trials | {"scored": scored(person.trials) & counted}).data


def first_starts(starts: int) -> int:
    """Says how many of a method's starts the first round tries."""
    return (starts + 1) // 2


def folds(trials: Trials, count: int, rng: np.random.Generator) -> Ints:
    """Deals the scored trials into folds at random, with each cell's spread evenly over them."""
    order = np.lexsort((rng.random(len(trials[CELL])), trials[CELL], ~scored(trials)))
    return np.argsort(order) % count
