"""How well a study's lesson predicts each trial from the same person's other trials.

    l_j = ln p(y_j | theta_(-k)),       for the trial j in the fold k

theta_(-k) are the person's values without the fold k, under the lesson's priors. The lesson itself comes from all the
trials. It has a few numbers for the whole study, so that flatters it by about as many units of log-likelihood.
"""

import math

import numpy as np

from cogfit_science.inference.optimise.objective import points_inside
from cogfit_science.inference.protocol import Participant
from cogfit_science.inference.study import kernel
from cogfit_science.inference.study.member import Member, data_of, folds
from cogfit_science.inference.study.records import Lesson
from cogfit_science.numerics.arrays import Floats, scored

_MOST_LOSS = 7  # Without contaminants, one held-out trial can be impossible, and would outweigh the whole study.


class Folded:
    """One person's folds, which serve any number of lessons."""

    def __init__(self, person: Participant, count: int, rng: np.random.Generator) -> None:
        self._person, self._count = person, count
        self._folds, self._training = folds(person.trials, count, rng), list[Floats]()

    def logliks(self, member: Member | str, lesson: Lesson, row: int) -> Floats:
        """Returns l for each scored trial, or NaN if the person cannot be fitted."""
        design, fold_of = self._person.design, self._folds[scored(self._person.trials)]
        if isinstance(member, str) or math.isnan(lesson.values[row, 0]):
            return np.full(len(fold_of), math.nan)
        objective = member.given(lesson.guess)
        if not len(objective.free):
            return np.asarray(design.pointwise_of(member.likelihood, objective.values[None])[0])
        self._training = self._training or [data_of(self._person, self._folds != k) for k in range(self._count)]
        start, values = points_inside(objective, member.starts(lesson.values[row], 0)), list[Floats]()
        for data in (objective.data, *self._training):
            kernel.settle(objective._replace(data=data), start.copy() if values else start)
            values.append(objective.values.copy())
        logliks = design.pointwise_of(member.likelihood, np.array(values))
        return np.asarray(np.fmax(logliks[1 + fold_of, np.arange(len(fold_of))], logliks[0] - _MOST_LOSS))
