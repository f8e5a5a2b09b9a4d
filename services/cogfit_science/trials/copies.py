"""Trials that are there twice: in a second file, in a file of everyone's, or lower down in the same file.

No two real stretches of trials have the same dozen RTs, so each such stretch is hashed, and equal hashes mark copies.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cogfit_science.files.table import FILE
from cogfit_science.numerics.arrays import Flags, Floats, Ints, repeated
from cogfit_science.trials.limits import numbered
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.times import SURELY_SECONDS

_STEPS = (1, 2, 3, 5)
"""Each lengthens the stretches that are hashed by so many trials."""
_STRETCH, _LEAST_DISTINCT = 1 + sum(_STEPS), 9
_MULTIPLIER = 0x9E3779B97F4A7C15
_COVERED, _VARIANT = 0.97, 0.5
"""A file is a copy if others have the first share of its trials, and a cleaned version if they have the second."""
_MOSTLY = 0.9


def exclude_copies(sheet: Sheet, rts: Floats, fits: Ints) -> bool:
    """Say whether there were any. A copy is in another file or in the same fit, so a bootstrap's people stay."""
    files = sheet.labels(FILE).codes if FILE in sheet.dataset.cells.column_names else np.zeros_like(fits)
    rows = np.flatnonzero(sheet.kept)
    pieces = numbered([files[rows], fits[rows]], len(rows)) if files.any() else fits[rows]
    if (np.diff(pieces) < 0).any():
        rows, pieces = rows[order := np.argsort(pieces, kind="stable")], pieces[order]
    timed = np.flatnonzero((rts > 0)[rows])
    if len(timed) < _STRETCH:
        return False
    marked, values, owners = np.zeros(len(fits), dtype=bool), rts[rows[timed]], pieces[timed]
    if (is_echo := _echoes(values, owners)).any():
        marked[rows[timed[is_echo]]] = True
        sheet.exclude(marked, "a second row of one trial")
        timed, values, owners = timed[~is_echo], values[~is_echo], owners[~is_echo]
    starts, stretches = _recurring(values, owners)
    is_copy = _copies(starts, stretches, owners, files[rows[timed[starts]]]) if len(starts) else marked[:0]
    if is_copy.any():
        # A row without an RT goes with the next that has one, or at the end of its piece with the last.
        following = np.searchsorted(timed, np.arange(len(rows))).clip(max=len(timed) - 1)
        nearest = np.where(pieces[timed[following]] == pieces, following, following - 1)
        marked[rows] = is_copy[nearest] & (pieces[timed[nearest]] == pieces)
        sheet.exclude(marked, "a copy of other trials")
    return bool(is_copy.any())


def _echoes(rts: Floats, pieces: Ints) -> Flags:
    """Mark the later rows of each trial, in the pieces that give nearly every trial several."""
    is_same: Flags = np.r_[False, (rts[1:] == rts[:-1]) & (pieces[1:] == pieces[:-1])]
    if not (is_same[:-2] & is_same[2:]).any():  # Echoes come close together.
        return np.zeros(len(rts), dtype=bool)
    trials, with_echo = np.bincount(pieces, ~is_same), np.bincount(pieces, ~is_same & np.r_[is_same[1:], False])
    falls = np.bincount(pieces, np.diff(rts, prepend=0) < 0)  # Sorted RTs have ties without being echoes.
    is_echoed = (trials >= _STRETCH) & (with_echo >= _MOSTLY * trials) & (4 * falls > trials) & (4 * falls < 3 * trials)
    return np.asarray(is_same & is_echoed[pieces])


def _copies(starts: Ints, stretches: Ints, pieces: Ints, files: Ints) -> Flags:
    """`pieces` has a number for each trial, and the others one for each stretch that recurs."""
    owners = pieces[starts]
    is_again = repeated(owners * len(pieces) + stretches)
    is_first = ~repeated(files * len(pieces) + stretches)
    redundant = _redundant(owners[is_first], starts[is_first], stretches[is_first], np.bincount(pieces))
    return np.asarray(_covered(starts[is_again], len(pieces)) | redundant[pieces])


def _covered(starts: Ints, count: int) -> Flags:
    """Mark the trials in the stretches that have these starts."""
    changes = np.bincount(starts, minlength=count + 1) - np.bincount(starts + _STRETCH, minlength=count + 1)
    return np.asarray(changes.cumsum()[:-1] > 0)


def _recurring(rts: Floats, pieces: Ints) -> tuple[Ints, Ints]:
    """Return where the stretches start that occur more than once, and a number that equal ones share."""
    count = len(rts) - _STRETCH + 1
    # In whole ms, a copy matches even if it was saved with fewer digits or in the other unit.
    milliseconds = np.rint(np.where(rts < SURELY_SECONDS, 1000 * rts, rts.clip(max=1e15)))
    hashes = milliseconds.astype(np.uint64)
    for step in _STEPS:
        hashes = hashes[:-step] * np.uint64(pow(_MULTIPLIER, step + len(_STEPS), 2**64)) + hashes[step:]
    ordered = np.sort(hashes)
    if not len(twice := np.unique(ordered[1:][ordered[1:] == ordered[:-1]])):
        return pieces[:0], pieces[:0]
    starts = np.flatnonzero(np.isin(hashes, twice) & (pieces[:count] == pieces[_STRETCH - 1 :]))
    # Fixed durations, a coarse clock and sorted RTs all recur by themselves.
    values = sliding_window_view(milliseconds, _STRETCH)[starts]
    falls, distinct = (np.diff(values) < 0).sum(axis=1), 1 + (np.diff(np.sort(values)) > 0).sum(axis=1)
    starts = starts[(distinct >= _LEAST_DISTINCT) & (falls > 1) & ((np.diff(values) > 0).sum(axis=1) > 1)]
    return starts, np.searchsorted(twice, hashes[starts])


def _redundant(owners: Ints, starts: Ints, stretches: Ints, sizes: Ints) -> Flags:
    """Mark the pieces that other files hold too. A file of everyone's goes first, and then any part of a whole."""
    holders, redundant = np.bincount(stretches), np.zeros(len(sizes), dtype=bool)
    pieces, firsts = np.unique(owners, return_index=True)
    of_piece = dict(zip(pieces.tolist(), np.split(np.arange(len(owners)), firsts[1:]), strict=True))
    largest_first = sorted(of_piece, key=lambda piece: (sizes[piece], piece), reverse=True)
    for share, candidates in ((_COVERED, largest_first), (_VARIANT, largest_first[::-1])):
        for piece in (piece for piece in candidates if not redundant[piece]):
            places = of_piece[piece]
            elsewhere = starts[places[holders[stretches[places]] > 1]] - starts[places[0]]
            if _covered(elsewhere, sizes[piece]).sum() >= share * sizes[piece]:
                redundant[piece] = True
                holders[stretches[places]] -= 1
    return redundant
