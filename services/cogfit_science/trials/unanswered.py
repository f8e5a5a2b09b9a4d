"""Trials that have a number for an RT, but had no response: missing-value codes, and timeouts."""

import re

import numpy as np

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.trials.sheet import Sheet

NO_KEY = (
    cells.MISSING
    | cells.CODES
    | {"timeout", "timed out", "time out", "too slow", "no response", "noresponse", "no_response"}
)
"""In a column of responses, these say that there was none."""

_FLAG = re.compile(r"(is)?(timeout|timedout|tooslow|toolate|miss|missed|noresponse|omission)")
_CODES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 99_999, 999_999, 9_999_999)
_MOST_KEYS = 30
_FAR, _NEAR, _RARE = 10, 0.1, 0.001
_LEAST_PILE, _PILE = 5, 4
_JITTER = 0.02
"""A timeout is logged up to this share of the deadline after it."""


def coded(rts: Floats, kept: Flags) -> Flags:
    """Mark codes such as 999. One that could be an RT in ms counts only if it is much commoner than its neighbours."""
    is_code: Flags = rts >= _CODES[0]
    is_code[is_code] = np.isin(rts[is_code], _CODES)
    if not is_code.any() or not len(real := rts[kept & ~is_code & (rts > 0)]):
        return is_code
    from scipy.special import pdtrc

    for code in np.unique(rts[is_code]):
        # pdtrc(k, m) is the Poisson chance of more than k.
        if code < _FAR * np.median(real) and pdtrc((rts[kept] == code).sum() - 1, _usual_count(real, code)) > _RARE:
            is_code &= rts != code
    return is_code


def _usual_count(rts: Floats, value: float) -> float:
    """Return how often a value should occur, from how many RTs are near it and how often those are tied."""
    near, counts = np.unique(rts[np.abs(rts - value) < _NEAR * value], return_counts=True)
    tick = 1 if (rts % 1 == 0).all() else 0.1
    return float(max((counts.sum() + 1) * tick / (2 * _NEAR * value), counts.sum() / max(len(near), 1) - 1))


def timed_out(sheet: Sheet, rts: Floats, right: Flags, response: str | None) -> Flags:
    """Mark the timeouts that a column names, and those that pile up at the slow end. None of either is `right`."""
    timed, marked = sheet.kept & (rts > 0), np.zeros(len(rts), dtype=bool)
    flags = [name for name in sheet.dataset.columns if _FLAG.fullmatch(cells.letters(name))]
    signs = [sheet.holds(name, [True]) for name in flags if sheet.words(name) <= cells.YES | cells.NO | cells.MISSING]
    # Where answers are typed, a blank one is an error like any other.
    if response and len(sheet.labels(response).levels) <= _MOST_KEYS:
        signs.append(sheet.holds(response, NO_KEY))
    for rows in signs:
        if not (rows & timed & right).any() and 2 * (rows & timed).sum() < timed.sum():
            marked |= rows & timed
    return marked | _pile_of_errors(rts, timed & ~marked, right)


def _pile_of_errors(rts: Floats, timed: Flags, right: Flags) -> Flags:
    slowest_right = rts[timed & right].max(initial=0)
    beyond = np.sort(rts[timed & (rts > slowest_right)])
    if not slowest_right or len(beyond) < _LEAST_PILE:
        return timed & False
    widths = np.searchsorted(beyond, beyond * (1 + _JITTER), side="right") - np.arange(len(beyond))
    start, count = beyond[widths.argmax()], widths.max()
    below = (timed & (rts < start) & (rts >= start * (1 - _PILE * _JITTER))).sum()
    is_pile = count >= _LEAST_PILE and count > below and 2 * count > len(beyond)
    return np.asarray(timed & (rts >= start) & is_pile)
