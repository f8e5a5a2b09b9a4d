"""Finds the columns that a model leaves out although they predict its residuals.

A column gives contrasts x: its ranks if it has many numbers, and otherwise an indicator of each level. They and the
residuals r, of speed and of accuracy, are centred within each fit. If the column does not matter, T = sum x r has

    the variance V = sum x^2 var(r),        and the skewness g = sum x^3 E(r^3) / V^(3/2).

V is taken to be sum x^2 r^2 where that is larger. Errors can be rare, so z = T / sqrt(V) is not referred to the normal
distribution as it stands, but as the deviance of a Poisson count with that skewness:

    z*^2 = 2 ((1 + g z) ln(1 + g z) - g z) / g^2,        where g z > 0.

Each p is multiplied by the number of tests in all (Bonferroni). The strongest column is named first, and is taken out
of the residuals before the rest are tried again, so that its copies are not named too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.observable import Observable
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.specs.errors import quoted
from cogfit_science.tasks.fit.checks import columns, restatements
from cogfit_science.tasks.fit.checks.remedy import remedy
from cogfit_science.tasks.fit.checks.residuals import Residuals
from cogfit_science.trials.factors import MOST_CODES

_ALARM, _LEAST_SHARE = 0.01, 0.01
_MOST_NAMED, _MOST_LEVELS = 5, 30
_MEASURES = ("rt", "accuracy")
SCHEMA = pa.schema(
    dict.fromkeys(["column", "measure"], pa.string())
    | dict.fromkeys(["explained", "p"], pa.float64())
    | dict.fromkeys(["parameter", "formula"], pa.string())
)


class _Candidate(NamedTuple):
    name: str
    term: str
    """The column as a formula must have it."""
    values: Floats
    """By contrast and trial, before they are centred."""

    @property
    def tests(self) -> int:
        return len(_MEASURES) * (1 if len(self.values) == 2 else len(self.values))


class _Fits:
    """The stretches of the trials that belong to one fit each."""

    def __init__(self, numbers: Ints) -> None:
        self._starts = np.flatnonzero(np.diff(numbers, prepend=-1))
        self.sizes = np.diff(self._starts, append=len(numbers))

    def sums(self, values: Floats) -> Floats:
        sums: Floats = np.add.reduceat(values, self._starts, axis=-1)
        return sums

    def centred(self, values: Floats) -> Floats:
        return values - (self.sums(values) / self.sizes).repeat(self.sizes, axis=-1)


def of_trials(predicted: Observable, residuals: Residuals, places: Ints) -> Trials:
    """Lists those of one fit's trials that have `places` among the trials whose columns were kept."""
    count, rows = len(predicted.rows), predicted.rows
    listed: Trials = {"place": places[rows], "fit": np.full(count, places[rows].max())}
    listed |= {name: predicted.trials[name][rows] for name in ("rt", "correct")}
    listed |= {"rt residual": residuals.slowness[:count], "accuracy residual": residuals.accuracies[:count]}
    return {name: column[places[rows] >= 0] for name, column in listed.items()}


def omitted(model: AnyModel, cells: pa.Table, trials: pa.Table, sampled: pa.Table) -> pa.Table:
    """`cells` has the columns to try, `trials` the rows that `of_trials` gave, and `sampled` is for `remedy`."""
    numbers, places = trials["fit"].to_numpy(), trials["place"].to_numpy()
    fits, outcomes = (
        _Fits(numbers),
        restatements.Outcomes(numbers, trials["correct"].to_numpy(), trials["rt"].to_numpy()),
    )
    residuals = fits.centred(np.array([trials[f"{measure} residual"].to_numpy() for measure in _MEASURES]))
    totals, tests, suspects = np.square(residuals).sum(axis=1) + 1e-9, 0, []
    test = _Test(fits, residuals)
    for candidate in _candidates(cells.take(places)):
        if (p := test(contrasts := fits.centred(candidate.values))) is not None:
            tests += candidate.tests
            if p.min() * tests < _ALARM and not outcomes.restated_by(candidate.values, contrasts, residuals[0]):
                suspects.append((candidate, contrasts))
    named: list[tuple[object, ...]] = []
    while len(named) < _MOST_NAMED and suspects:
        test = _Test(fits, residuals)
        fitted = [_fitted(contrasts, residuals) for _, contrasts in suspects]
        ps, shares = np.array([test(contrasts) for _, contrasts in suspects]) * tests, np.square(fitted).sum(2) / totals
        # A column with many levels explains a little more than one that it copies, by chance alone.
        merits = shares - np.array([[3 * candidate.tests / len(places)] for candidate, _ in suspects])
        if not (counts := (ps < _ALARM) & (shares >= _LEAST_SHARE)).any():
            break
        best, measure = np.unravel_index(np.where(counts, merits, -np.inf).argmax(), ps.shape)
        (candidate, _), residuals = suspects.pop(best), residuals - fitted[best]
        is_higher = np.zeros(len(cells), dtype=bool)
        is_higher[places] = fitted[best][measure] > 0
        advice = remedy(model, sampled, candidate.term, is_higher)
        named.append((candidate.name, _MEASURES[measure], shares[best, measure], ps[best, measure], *advice))
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in named], SCHEMA)


def _candidates(cells: pa.Table) -> Iterator[_Candidate]:
    for name in cells.column_names:
        levels, codes = columns.coded(cells[name])
        term = name if re.fullmatch(r"[^\W\d][\w.]*", name) else f"`{name}`"
        if not isinstance(levels, list) and len(levels) > MOST_CODES:
            counts = np.bincount(codes[codes >= 0])
            ranks = np.append((counts.cumsum() - counts / 2) / counts.sum(), 0.5)
            yield _Candidate(name, term, ranks[None, codes])
        elif 1 < len(levels) <= _MOST_LEVELS:
            term = term if isinstance(levels, list) or len(levels) == 2 else f"factor({term})"
            # Whether a cell is blank may follow from the response, so a blank counts as the average of the levels.
            indicators = np.vstack([np.eye(len(levels)), np.bincount(codes[codes >= 0]) / (codes >= 0).sum()])
            yield _Candidate(name, term, indicators.T.take(codes, axis=1))


class _Test:
    def __init__(self, fits: _Fits, residuals: Floats) -> None:
        self._fits, self._residuals, self._squares = fits, residuals.T, residuals.T**2
        self._variances = (fits.sums(residuals**2) / np.maximum(fits.sizes - 1, 1)).T
        self._thirds = (fits.sums(residuals**3) / fits.sizes).T

    def __call__(self, contrasts: Floats) -> Floats | None:
        """Returns the least p of the contrasts for each measure, or None if none of them varies within a fit."""
        from scipy.special import erfc

        squares = contrasts * contrasts
        if (by_fit := self._fits.sums(squares)).sum() < 1e-9:
            return None
        variances = np.maximum(by_fit @ self._variances, squares @ self._squares) + 1e-9
        totals, thirds = contrasts @ self._residuals, self._fits.sums(squares * contrasts) @ self._thirds
        excess = np.maximum(totals * thirds / variances**2, 1e-4)  # g z
        deviances = totals**2 / variances * 2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2
        p: Floats = erfc(np.sqrt(deviances.max(axis=0) / 2))
        return p


def _fitted(contrasts: Floats, values: Floats) -> Floats:
    fitted: Floats = values @ contrasts.T @ np.linalg.pinv(contrasts @ contrasts.T, 1e-9) @ contrasts
    return fitted


def warnings(omitted: pa.Table) -> list[str]:
    return [
        f"The model leaves out {quoted(row['column'])}, which explains {row['explained']:.0%} of the variance that is "
        f"left in {'RT' if row['measure'] == 'rt' else 'accuracy'}, so the estimates may be biased."
        + f' Try giving {row["parameter"]} the formula "{row["formula"]}".'
        * bool(row["parameter"])
        for row in omitted.to_pylist()
    ]
