"""Ranks parameters by decremental leave-one-out.

    R2_m(H) = corr_i(x_im, y_im(H))^2              or 0, if either is the same for everyone
    R2(H)   = (R2_rt(H) + R2_accuracy(H)) / 2
    D      <- D + {the j outside D that has the highest R2(D + {j})}

x_im is participant i's observed measure m, the mean RT or the accuracy. y_im(H) is its prediction from i's estimates,
but with each parameter in the set H held at its mean over the participants. D, the set of those dropped, starts empty
and gains one free parameter in each round. The one that is left at the end is the most important.

Source: Rice and Stocco (2021).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fitting.predictions import pearson

_SCORES = dict.fromkeys(["r2_rt", "r2_accuracy", "r2_mean"], pa.float64())
ROUNDS = pa.schema({"round": pa.int64(), "left_out": pa.string(), **_SCORES, "dropped": pa.bool_()})
"""The rounds so far have a row for each candidate that was tried. The first row, with none left out, is the fit's."""


class Round(NamedTuple):
    dropped: list[str]
    """The parameters that earlier rounds dropped, the least important first."""
    candidates: list[str | None]
    """The parameters to leave out in turn. The first round also tries None, which is the whole model."""


class _Candidate(NamedTuple):
    round: int
    left_out: str | None
    r2_rt: float
    r2_accuracy: float
    r2_mean: float


def next_round(free: Sequence[str], rounds: pa.Table) -> Round:
    dropped = rounds["left_out"].filter(rounds["dropped"]).to_pylist()
    return Round(dropped, [*([] if dropped else [None]), *(name for name in free if name not in dropped)])


def held_values(this_round: Round, values: pa.Table) -> pa.Table:
    """Gives each candidate a row, with the mean of each parameter or term that it holds, and NaN for the rest."""
    held = [{*this_round.dropped, left_out} for left_out in this_round.candidates]
    return pa.table(
        {
            name: [column.to_numpy().mean() if name.partition(":")[0] in parameters else np.nan for parameters in held]
            for name, column in tabular.columns(values).items()
        }
    )


def score(this_round: Round, observed: Floats, predicted: Sequence[Floats]) -> pa.Table:
    """Returns this round's rows. `observed` and each candidate's predictions are by participant and measure."""
    candidates = []
    for left_out, means in zip(this_round.candidates, predicted, strict=True):
        rt, accuracy = np.nan_to_num([pearson(x, y) ** 2 for x, y in zip(observed.T, means.T, strict=True)])
        candidates.append(_Candidate(len(this_round.dropped) + 1, left_out, rt, accuracy, (rt + accuracy) / 2))
    least_missed = max((tried for tried in candidates if tried.left_out), key=lambda tried: tried.r2_mean)
    return pa.Table.from_pylist([tried._asdict() | {"dropped": tried is least_missed} for tried in candidates], ROUNDS)


def rank(free: Sequence[str], rounds: pa.Table) -> pa.Table:
    """Gives each parameter the scores of the model in which it and all above it differ between people."""
    dropped, (last,) = next_round(free, rounds)
    best_models = [row for row in rounds.to_pylist() if row["dropped"] or not row["left_out"]]
    scores = pa.Table.from_pylist(best_models[::-1], pa.schema(_SCORES))
    return pa.table({"rank": range(1, len(scores) + 1), "parameter": [last, *dropped[::-1]]} | tabular.columns(scores))
