"""How well a recovery study's estimates match the truth, for each quantity and number of trials.

    mae       = mean_i |e_i - t_i|
    prior_mae = mean_i |g_i - t_i|
    bias      = mean_i (e_i - t_i)
    r         = corr_i(t_i, e_i)
    coverage  = mean_i [l_i <= t_i <= u_i]

i runs over the n people who have an estimate e_i. t_i is the true value, moved to the fit's anchor if parameters trade
off, and g_i the quantity with every parameter at its prior's median. l_i and u_i are the ends of the 95% interval, and
an open end covers everything beyond it.

Source: the recovery study of van der Velde et al. (2021), which plots the absolute error against the number of trials.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fitting.predictions import pearson


class Scoring(NamedTuple):
    """Each field has a number for each of some free quantities."""

    truth: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    guess: Floats
    """What the prior alone would say."""


class _Scores(NamedTuple):
    mae: float | None = None
    prior_mae: float | None = None
    bias: float | None = None
    r: float | None = None
    coverage: float | None = None
    n: int = 0


_SCHEMA = pa.schema(
    {"trials": pa.int64(), "parameter": pa.string()} | dict.fromkeys(_Scores._fields, pa.float64()) | {"n": pa.int64()}
)


def recovery(scoring: pa.Table, sizes: list[int], has_intervals: bool) -> pa.Table:
    """Makes the table `recovery`. `scoring` has the columns `trials` and `name`, and the fields of `Scoring`."""
    trials, names = scoring["trials"].to_numpy(), scoring["name"].combine_chunks().dictionary_encode()
    numbers, codes, rows = tabular.matrix(scoring.select(Scoring._fields)), names.indices.to_numpy(), []
    for size in sizes:
        for code, name in enumerate(names.dictionary.to_pylist()):
            people = Scoring(*numbers[(trials == size) & (codes == code)].T)
            rows.append({"trials": size, "parameter": name, **_score(people, has_intervals)._asdict()})
    return pa.Table.from_pylist(rows, _SCHEMA)


def _score(people: Scoring, has_intervals: bool) -> _Scores:
    truth, estimate, lower, upper, guess = people
    known = ~np.isnan(estimate)
    if not known.any():
        return _Scores()
    errors, r = (estimate - truth)[known], pearson(truth, estimate)
    covered = ~(lower > truth + 1e-12) & ~(upper < truth - 1e-12)
    return _Scores(
        mae=np.abs(errors).mean(),
        prior_mae=np.abs(guess - truth)[known].mean(),
        bias=errors.mean(),
        r=None if np.isnan(r) else r,
        coverage=covered[known].mean() if has_intervals else None,
        n=len(errors),
    )
