"""What the model says of outcomes that a trial could have had, given the keys and RTs before it."""

import numpy as np

from cogfit_science.likelihoods.chances import CORRECT, Queries
from cogfit_science.likelihoods.observation import NO_RESPONSE
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.numerics.arrays import Floats, Trials


def chances(exact: bool, trials: Trials, values: Floats, cells: Cells, queries: Queries) -> Floats:
    from cogfit_science.models.actr_zero_back import chances_kernel, kernel

    is_target = (trials["trial_type"] == "target")[queries.trials] == (queries.outcomes == CORRECT)
    keys = np.where(queries.outcomes == NO_RESPONSE, at.MISS, np.where(is_target, at.TARGET, at.NONTARGET))
    data, answers = at.pack_observed(trials, cells, exact), np.empty((len(values), len(keys)))
    for row, answer in zip(np.ascontiguousarray(values), answers, strict=True):
        chances_kernel.answer(kernel.loglik.address, row, data, queries.trials, keys, 1000 * queries.times, answer)
    return answers
