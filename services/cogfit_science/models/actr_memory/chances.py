"""What one learner's memory says of outcomes that a trial could have had. An error counts as no response."""

import numpy as np

from cogfit_science.likelihoods import layout as observation_layout
from cogfit_science.likelihoods.chances import CORRECT, Queries, as_observed
from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.observation import NO_RESPONSE
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.models.actr_memory.likelihood import RECALL, contaminants_of, recall_cells
from cogfit_science.models.actr_memory.memory import Memory
from cogfit_science.numerics.arrays import Floats, Trials


def chances(learner: Memory, trials: Trials, values: Floats, cells: Cells, queries: Queries) -> Floats:
    """An item's difficulty is as uncertain as its earlier trials have left it."""
    history, responses = learner.history(trials, cells), np.where(queries.outcomes == CORRECT, 0, NO_RESPONSE)
    observed = as_observed(queries, queries.trials, responses, contaminants_of(trials))
    packed = observation_layout.pack(RECALL, recall_cells(list(learner.typical), history, cells), observed)
    assert packed.sources is not None
    levels, total = learner.activations(trials, values, cells), np.zeros((len(values), len(responses)))
    for weight, difficulties in learner.difficulties(trials, values, cells)[0].nodes():
        constants = np.tile([0, 1], (len(values), 1))
        inputs = np.hstack([values, constants, (levels - difficulties)[:, history.order]])[:, packed.sources]
        total += weight * np.exp(packed.pointwise.logliks(loglik_address(), inputs, packed.data))
    return total
