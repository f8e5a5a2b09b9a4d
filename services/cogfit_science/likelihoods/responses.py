"""How a choice model's named responses are coded as indices.

Coded by name, the responses keep the model's order, and each cell has its own right answer. That is needed where a
parameter favours one response, as a bias does. Where the names are interchangeable, they are coded by accuracy: the
right response is 0 and the errors follow, so that trials with different answers can share a cell.
"""

from collections.abc import Sequence

import numpy as np

from cogfit_science.likelihoods.observation import NO_RESPONSE
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Ints, Trials
from cogfit_science.trials.variables import coded

BY_ACCURACY = ("correct", "error")
"""The responses of a model whose data say only which were right."""


def given_responses(names: Sequence[str], trials: Trials, cells: Cells) -> Ints:
    """Coded by accuracy, all errors count as the first, since they are equally likely."""
    responses = coded(trials["response"], names) if cells.by_name else 1 - trials["correct"]
    return np.where(np.isnan(trials["rt"]), NO_RESPONSE, responses)


def accuracy_codes(responses: Ints, answers: Ints) -> Ints:
    """Takes responses that are coded by name to their codes by accuracy."""
    return np.where(responses == answers, 0, responses + (responses < answers))


def name_codes(codes: Ints, answers: Ints) -> Ints:
    """Takes responses that are coded by accuracy to their codes by name."""
    return np.where(codes == 0, answers, codes - (codes <= answers))


def response_column(names: Sequence[str], schedule: Trials, cells: Cells, responses: Ints) -> Trials:
    """Names simulated responses, if the schedule names its answers."""
    if "answer" not in schedule:
        return {}
    by_name = responses if cells.by_name else name_codes(responses, coded(schedule["answer"], names))
    return {"response": np.array([*names, None], dtype=object)[np.where(responses == NO_RESPONSE, -1, by_name)]}
