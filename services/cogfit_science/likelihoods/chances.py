"""What a process says of outcomes that a trial could have had, from the likelihood's own kernel.

The density of a response at the time t is the likelihood of a trial that had it, and the chance of no response by t is
that of a trial whose deadline was t. Both include the contaminants, and neither allows for a window.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods import layout
from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed
from cogfit_science.likelihoods.process import ChoiceProcess
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.responses import name_codes
from cogfit_science.numerics.arrays import Floats, Ints, Trials

ERROR, CORRECT = range(2)


class Queries(NamedTuple):
    trials: Ints
    """The trial that each is about. In a model with a history, the trials before it went as they were observed."""
    outcomes: Ints
    """ERROR and CORRECT ask for a density at the time, and NO_RESPONSE for the chance of none by then."""
    times: Floats


Chances = Callable[[Trials, Floats, Cells, Queries], Floats]
"""Answers queries at each row of some values of the slots."""


def as_observed(queries: Queries, cells: Ints, responses: Ints, contaminants: Contaminants) -> Observed:
    """Makes a trial of each query, given its cell and its response."""
    rts = np.where(responses == NO_RESPONSE, np.nan, queries.times)
    return Observed(cells, responses, rts, queries.times, None, contaminants)


def choice_chances(process: ChoiceProcess, trials: Trials, values: Floats, cells: Cells, queries: Queries) -> Floats:
    count, errors = len(queries.times), np.flatnonzero(queries.outcomes == ERROR)
    codes = np.where(queries.outcomes == NO_RESPONSE, NO_RESPONSE, 1 - queries.outcomes)
    if further := process.responses - 2:  # An error's density is the sum over the wrong responses.
        queries = Queries._make(np.append(field, np.tile(field[errors], further)) for field in queries)
        codes = np.append(codes, np.arange(2, process.responses).repeat(len(errors)))
    asked = cells.of[queries.trials]
    responses = np.where(codes == NO_RESPONSE, NO_RESPONSE, name_codes(codes, cells.answers[asked]))
    observed = as_observed(queries, asked, responses, Contaminants.of(trials))
    packed = layout.pack(process, cells, observed, omissions_differ=True)
    values = values if packed.sources is None else values[:, packed.sources]
    chances = np.exp(packed.pointwise.logliks(loglik_address(), values, packed.data))
    if further:
        chances[:, errors] += chances[:, count:].reshape(len(values), further, len(errors)).sum(axis=1)
    return chances[:, :count]
