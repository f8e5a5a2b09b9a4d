"""Tries to fit participants. One who cannot be fitted gets a reason in place of a fit, and does not fail the job."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import CELL, Design, Designer
from cogfit_science.design.settings import require_anchors
from cogfit_science.inference.protocol import Fit, Participant, People
from cogfit_science.inference.registry import METHODS, AnyMethod
from cogfit_science.likelihoods.protocol import UnfittableError
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Trials, scored
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.times import PLAUSIBLE_MEDIAN

_NO_TRIALS = "No usable trials; the table 'excluded' gives the reasons."


class Fitted(NamedTuple):
    design: Design
    trials: Trials
    """The trials carry their cells."""
    fit: Fit


class Gathered(NamedTuple):
    people: People
    """Those who can be fitted."""
    everyone: list[Participant | str]
    """Each participant, or the reason why they are left out."""

    def attempts(self, fits: Sequence[Fit]) -> list[Fitted | str]:
        """Gives the people their fits, and keeps the others' reasons in their places."""
        remaining = iter(fits)
        return [person if isinstance(person, str) else _fitted(person, next(remaining)) for person in self.everyone]


def _fitted(person: Participant, fit: Fit) -> Fitted:
    return Fitted(person.design.with_items(fit.item_effects), person.trials, fit)


class Attempts:
    def __init__(self, model: AnyModel, method: AnyMethod) -> None:
        self.designer, self.method = Designer(model), method
        self._fitter = METHODS[method.name].fitter(method)

    def __call__(self, trials: Trials, rng: np.random.Generator) -> Fitted | str:
        return self.within(*self.designer(trials), rng) if scored(trials).any() else _NO_TRIALS

    def within(self, design: Design, trials: Trials, rng: np.random.Generator) -> Fitted | str:
        """Fits trials that already have their design."""
        try:
            self._check(design, trials)
            return Fitted(design, trials, self._fitter(design, trials, rng))
        except (UnfittableError, InputError) as error:
            return str(error)

    def checked(self, design: Design, trials: Trials) -> Participant | str:
        """Returns the person, or why their trials cannot be fitted under any values."""
        try:
            self._check(design, trials)
        except (UnfittableError, InputError) as error:
            return str(error)
        return Participant(design, trials)

    def designed(self, trials: Trials) -> Participant | str:
        return self.checked(*self.designer(trials)) if scored(trials).any() else _NO_TRIALS

    def gather(self, names: Sequence[str], each: Sequence[Trials]) -> Gathered:
        """Makes one problem of all the participants who can be fitted."""
        everyone = list(map(self._admit, each))
        admitted = {name: person for name, person in zip(names, everyone, strict=True) if not isinstance(person, str)}
        if len(admitted) < 2:
            cause = next(reason for reason in everyone if isinstance(reason, str))
            raise InputError(f"Fewer than two participants can be fitted. {cause}")
        design, _ = self.designer({key: np.concatenate([t[key] for t in each]) for key in each[0] if key != CELL})
        return Gathered(People(list(admitted), design, list(admitted.values())), everyone)

    def _admit(self, trials: Trials) -> Participant | str:
        """Also packs the trials once, since a joint fit could not go on past a person for whom that fails."""
        try:
            if isinstance(person := self.designed(trials), Participant):
                person.design.likelihood(person.trials)
        except (UnfittableError, InputError) as error:
            return str(error)
        return person

    def _check(self, design: Design, trials: Trials) -> None:
        rts, (fastest, slowest) = trials["rt"][~np.isnan(trials["rt"])], PLAUSIBLE_MEDIAN
        if len(rts) and not fastest <= (median := np.median(rts)) <= slowest:
            raise UnfittableError(f"The median RT is {median:g} s. Are these RTs in another unit than the rest?")
        if not METHODS[self.method.name].allows_trade_offs:
            require_anchors(design.trade_offs, design.settings, "This fit lacks the cells that settle that. ")
