"""Confounds as the columns of a regression, coded by what a training set shows of them.

A factor has a column for each level. Someone of a level that the training set lacks gets the levels' shares instead,
and so the average of their effects.

A number x has a column of its own, and may also have a curve: a quadratic spline over the training set's range. With
c the value x cut to that range, and with knots k at the range's lower end and at evenly spaced quantiles, each adds

    max(c - k, 0)² - trend_k c

where trend_k is the slope of max(c - k, 0)² on c in the training set. Within the range these span every quadratic
spline with those knots, and so any U. Beyond it they are flat, and only the straight line through the whole training
set goes on, so that one person with extreme motion cannot get a wild prediction.

Source: for the truncated power basis, Hastie, Tibshirani & Friedman (2009), The Elements of Statistical Learning, 5.2.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Flags, Floats

Values = Mapping[str, NDArray[Any]]
"""Each confound has everyone's numbers, or the labels of a factor."""
_PEOPLE_A_TERM = 6


class Term(NamedTuple):
    confound: str
    level: str | None = None
    share: float | None = None
    """This share of the training set has the level."""
    knot: float | None = None
    lowest: float | None = None
    highest: float | None = None
    trend: float | None = None


def fewest(values: Values) -> int:
    """Count the terms that the confounds make without any curve."""
    return sum(1 if column.dtype == float else len(set(column)) for column in values.values())


def learn(values: Values, people: int, train: Flags | slice = slice(None)) -> list[Term]:
    """Return the terms of a training set. More `people` can afford more knots, and can detect a finer misfit."""
    numbers = sum(column.dtype == float for column in values.values())
    affordable = (people // _PEOPLE_A_TERM - fewest(values)) // max(numbers, 1)
    terms, knots = [], max(min(round(people ** (1 / 3) / 1.5), affordable), 1)
    for name, everyones in values.items():
        column = everyones[train]
        if column.dtype == float:
            terms += [Term(name), *_curve(name, column, knots)]
        else:
            levels, counts = np.unique(column, return_counts=True)
            terms += [Term(name, level, count / len(column)) for level, count in zip(levels, counts, strict=True)]
    return terms


def _curve(name: str, column: Floats, most: int) -> list[Term]:
    count, lowest, highest = max(min(most, len(np.unique(column)) - 2), 0), column.min(), column.max()
    knots, centred = np.unique(np.quantile(column, np.arange(count) / max(count, 1))), column - column.mean()
    trends = np.square(np.maximum(column - knots[:, None], 0)) @ centred / (centred @ centred or 1)
    return [
        Term(name, knot=knot, lowest=lowest, highest=highest, trend=trend)
        for knot, trend in zip(knots, trends, strict=True)
        if knot < highest
    ]


def columns(terms: Sequence[Term], values: Values, people: int) -> Floats:
    """Return a column for each term, with a row for each person."""
    matrix = np.empty((people, len(terms)))
    unmet = {
        name: ~np.isin(column, np.array([term.level for term in terms if term.confound == name], dtype=object))
        for name, column in values.items()
        if column.dtype != float
    }
    for k, term in enumerate(terms):
        column = values[term.confound]
        if term.level is not None:
            matrix[:, k] = np.where(unmet[term.confound], term.share or np.nan, column == term.level)
        elif term.knot is None:
            matrix[:, k] = column
        else:
            cut = np.clip(column, term.lowest, term.highest)
            matrix[:, k] = np.square(np.maximum(cut - term.knot, 0)) - term.trend * cut
    return matrix


def coded(values: Values, people: int, train: Flags | slice = slice(None)) -> Floats:
    """Return everyone's columns, as a training set codes them."""
    return columns(learn(values, people, train), values, people)
