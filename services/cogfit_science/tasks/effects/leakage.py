"""Finds the values at which to simulate a fit's bias, where a large effect on one parameter could leak into others.

An estimate's bias depends on the true values. If a condition changes the rates, and so the number of errors, it changes
the bias of t0 too, and t0 seems to differ. So the study is simulated with the clear effects alone, and refitted:

    corrected estimate = estimate - (mean of the refits - the value simulated)

Simulating each fit at its own estimates would carry the false effect into the simulation, and remove little of it.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec

Key = tuple[str, ...]

_CLEAR_P, _CLEAR_SIZE = 0.001, 0.5
"""A clear effect has a smaller p, and a t over the root of its df that is larger than leakage has been seen to give."""
_FEWEST_PEOPLE, _TRIMMED = 5, 5


class Scenario(NamedTuple):
    clear: set[str]
    """The parameters that keep their effects."""
    values: dict[Key, dict[str, float]]
    """Each fit's values, as `Design.values_at` takes them."""


def scenario(
    fit: FitSpec, table: Callable[[str], pa.Table], x_by_fit: Mapping[Key, Floats], factors: Collection[str]
) -> Scenario | None:
    """The test has the columns `x_by_fit` between fits, and the formulas' variables `factors` within them."""
    from scipy.special import stdtr

    from cogfit_science.regression.mixed.sandwich import least_squares

    estimates = finished.estimates(fit, table)
    keys, names = tabular.labels(estimates.keys), estimates.values.column_names
    rows = sorted((row for row, key in enumerate(keys) if key in x_by_fit), key=keys.__getitem__)
    people = np.unique([keys[row][0] for row in rows], return_inverse=True)[1]
    if people.max(initial=0) + 1 < _FEWEST_PEOPLE:
        return None
    x, values = np.array([x_by_fit[keys[row]] for row in rows]), tabular.matrix(estimates.values)[rows]
    centre, limits = x.mean(axis=0), np.percentile(values, [_TRIMMED, 100 - _TRIMMED], axis=0)
    kept = _independent_columns(x - centre)
    x, values = np.column_stack([np.ones(len(x)), (x - centre)[:, kept]]), values.clip(*limits)

    coefficients, is_effect = np.linalg.lstsq(x, values)[0], np.ones((x.shape[1], len(names)), dtype=bool)
    is_effect[0] = [bool(variables_of(name, factors)) for name in names]
    parameters, clear = np.array([name.partition(":")[0] for name in names]), set[str]()
    for k in np.flatnonzero(is_effect.any(axis=0) & (np.ptp(values, axis=0) > 0)):
        _, errors, df = least_squares(x, values[:, [k]], people, np.zeros(people.max() + 1, np.int64))
        t = np.abs(coefficients[:, k]) / np.where(errors > 0, errors, np.nan)
        if (is_effect[:, k] & (2 * stdtr(df, -t) < _CLEAR_P) & (t > _CLEAR_SIZE * np.sqrt(df))).any():
            clear.add(str(parameters[k]))
    if not clear:
        return None
    coefficients[is_effect & ~np.isin(parameters, list(clear))] = 0
    all_x = np.column_stack([np.ones(len(x_by_fit)), (np.array(list(x_by_fit.values())) - centre)[:, kept]])
    margin = np.where(is_effect[0], np.inf, 0)
    simulated = (all_x @ coefficients).clip(limits[0] - margin, limits[1] + margin).tolist()
    return Scenario(
        clear, {key: dict(zip(names, row, strict=True)) for key, row in zip(x_by_fit, simulated, strict=True)}
    )


def variables_of(coefficient: str, among: Collection[str]) -> frozenset[str]:
    """Returns the variables in a coefficient's name, such as `B:emphasis[speed]:age`."""
    return frozenset(name for name in among if any(f":{name}{end}" in f"{coefficient}:" for end in "[:"))


def _independent_columns(x: Floats) -> list[int]:
    kept: list[int] = []
    for column in range(x.shape[1]):
        if np.ptp(x[:, column]) and np.linalg.matrix_rank(x[:, [*kept, column]]) > len(kept):
            kept.append(column)
    return kept
