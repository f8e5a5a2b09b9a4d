"""Fits groups one at a time. One that cannot be fitted gives its reason, and does not fail the job."""

from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design, Designer
from cogfit_science.design.settings import require_anchors
from cogfit_science.inference.protocol import Fit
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
    """With their cells."""
    fit: Fit


class Attempts:
    def __init__(self, model: AnyModel, method: AnyMethod) -> None:
        self.designer, self._method = Designer(model), METHODS[method.name]
        self._fitter = self._method.fitter and self._method.fitter(method)

    def __call__(self, trials: Trials, rng: np.random.Generator) -> Fitted | str:
        return self.within(*self.designer(trials), rng) if scored(trials).any() else _NO_TRIALS

    def within(self, design: Design, trials: Trials, rng: np.random.Generator) -> Fitted | str:
        assert self._fitter
        try:
            self._check(design, trials)
            return Fitted(design, trials, self._fitter(design, trials, rng))
        except (UnfittableError, InputError) as error:
            return str(error)

    def admit(self, trials: Trials) -> tuple[Design, Trials] | str:
        """To a joint fit."""
        if not scored(trials).any():
            return _NO_TRIALS
        try:
            design, trials = self.designer(trials)
            self._check(design, trials)
            design.likelihood(trials)
        except (UnfittableError, InputError) as error:
            return str(error)
        return design, trials

    def _check(self, design: Design, trials: Trials) -> None:
        rts = trials["rt"][~np.isnan(trials["rt"])]
        if len(rts) and not PLAUSIBLE_MEDIAN[0] <= (median := np.median(rts)) <= PLAUSIBLE_MEDIAN[1]:
            raise UnfittableError(f"The median RT is {median:g} s. Are these RTs in another unit than the rest?")
        if not self._method.allows_trade_offs:
            require_anchors(design.trade_offs, design.settings, "This group lacks the cells that settle that. ")
