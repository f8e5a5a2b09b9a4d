"""What one learner's memory says of outcomes that a trial could have had. An error counts as no response."""

import numpy as np

from cogfit_science.likelihoods import layout as observation_layout
from cogfit_science.likelihoods.chances import CORRECT, Queries, as_observed
from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.observation import NO_RESPONSE
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.models.actr_memory.likelihood import RECALL, kernels, recall_cells
from cogfit_science.models.actr_memory.memory import Memory
from cogfit_science.models.learning import activation as at
from cogfit_science.numerics.arrays import Floats, Trials


def chances(learner: Memory, trials: Trials, values: Floats, cells: Cells, queries: Queries) -> Floats:
    names, is_timed = list(learner.typical), trials["correct"] & (trials["rt"] > 0)
    history = at.pack(learner.kind, learner.recent, names, trials, cells)
    contaminants = Contaminants.of(trials, trials["rt"][is_timed])
    observed = as_observed(queries, queries.trials, np.where(queries.outcomes == CORRECT, 0, NO_RESPONSE), contaminants)
    packed = observation_layout.pack(RECALL, recall_cells(names, history, cells), observed)
    assert packed.sources is not None
    data = np.append(at.with_inner(history, loglik_address(), packed.sources), packed.data)
    return np.exp(packed.pointwise.shifted(len(data) - len(packed.data)).logliks(kernels().loglik, values, data))
