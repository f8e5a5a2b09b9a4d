"""The windows and deadlines that a spec does not state, but that its trials may have been through.

Given the slowest of some RTs, the others are a sample from their distribution cut off there, whether or not a lab had
trimmed them. So that trial sets a cut for the others, and does not count itself. Labs often trim each condition by
itself, so there is a cut for each stratum: one fit's trials in one combination of its formulas' factors.

Where the blanks are timeouts, they are kept instead, and the slowest RT is everyone's deadline.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials
from cogfit_science.trials import tails
from cogfit_science.trials.tails import Sample

COLUMNS = ("rt_min", "rt_max", "sets_cut", "most_trimmed")

METHODS_TEXT = (
    "To allow for any trimming of slow RTs, the likelihood was conditioned on each participant's slowest RT in each "
    "condition, except where trials without a response could be counted as timeouts."
)

LEAST_RTS = 20
"""A cell with fewer would lose too much to a cut of its own, so it shares one with the fit's other small cells."""

_LEAST_PILE, _PILE = 5, 4
_JUST_AFTER = 1 + 1e-6  # An RT at the deadline would read back as a timeout.


class Strata(NamedTuple):
    """Each field has a number for each row."""

    codes: Ints
    conditions: Ints
    """What different people's strata have in common."""


def without_limits(trials: Trials) -> Trials:
    """Real trials' windows follow from their RTs, and would not suit the trials that are simulated in their place."""
    return {name: column for name, column in trials.items() if name not in COLUMNS}


def numbered(columns: Iterable[NDArray[Any]], rows: int) -> Ints:
    """Numbers the rows by their combination of values."""
    codes = np.zeros(rows, dtype=np.int64)
    for column in columns:
        encoded = pa.array(column, from_pandas=True).dictionary_encode(null_encoding="encode")
        if codes.any():
            encoded = pa.array(codes * len(encoded.dictionary) + encoded.indices.to_numpy()).dictionary_encode()
        codes = encoded.indices.to_numpy().astype(np.int64)
    return codes


def stratify(fits: Ints, by: Sequence[Ints], factors: Sequence[NDArray[Any]], timed: Flags) -> Strata:
    """`by` and `factors` have a column each, and `timed` marks the rows whose RTs count."""
    cells = numbered(factors, len(fits))
    if factors:
        within = numbered([fits, cells], len(fits))
        cells = np.where(np.bincount(within, timed)[within] >= LEAST_RTS, cells, -1)
    return Strata(numbered([fits, cells], len(fits)) if factors else fits, numbered([*by, cells], len(fits)))


def cuts(rts: Floats, correct: Flags, timed: Flags, strata: Ints) -> tuple[Floats, Flags]:
    """Returns each row's cut, which is infinite in a stratum without RTs, and the rows that set one."""
    slowest, sets_cut = np.full(strata.max() + 1, -np.inf), np.zeros(len(rts), dtype=bool)
    np.maximum.at(slowest, strata[timed], rts[timed])
    tied = np.flatnonzero(timed & (rts == slowest[strata]))
    tied = tied[np.argsort(~correct[tied], kind="stable")]  # So the order of a file's rows does not decide a tie.
    sets_cut[tied[np.unique(strata[tied], return_index=True)[1]]] = True
    return np.abs(slowest)[strata], sets_cut


def samples(rts: Floats, timed: Flags, blank: Flags, strata: Ints) -> dict[int, Sample]:
    rows = np.flatnonzero(timed | blank)
    rows = rows[np.argsort(strata[rows], kind="stable")]
    return {
        int(strata[part[0]]): Sample(-np.sort(-rts[part[timed[part]]]), int(blank[part].sum()))
        for part in np.split(rows, np.flatnonzero(np.diff(strata[rows])) + 1)
        if len(part)
    }


def at_ceiling(rts: Floats, timed: Flags) -> Flags:
    """Marks a pile of RTs at the very slowest value, which is how some programs log a timeout."""
    is_slowest: Flags = timed & (rts == rts[timed].max())
    if (count := is_slowest.sum()) >= _LEAST_PILE:
        below = np.unique(rts[timed & ~is_slowest], return_counts=True)[1][-_LEAST_PILE:]
        if len(below) == _LEAST_PILE and count > _PILE * below.mean():
            return is_slowest
    return np.zeros(len(rts), dtype=bool)


def deadlines(rts: Floats, timed: Flags, blank: Flags, strata: Strata) -> Floats:
    """Gives the rows of each stratum whose blanks are timeouts their deadline, and the others infinity."""
    by_stratum, by_condition = np.full(strata.codes.max() + 1, np.inf), defaultdict[int, dict[int, Sample]](dict)
    condition_of = np.zeros(len(by_stratum), dtype=np.int64)
    condition_of[strata.codes[timed | blank]] = strata.conditions[timed | blank]
    for stratum, sample in samples(rts, timed, blank, strata.codes).items():
        by_condition[condition_of[stratum]][stratum] = sample
    for each in by_condition.values():
        if (verdicts := tails.blanks_are_timeouts(list(each.values()))).any():
            slowest = max(sample.rts.max(initial=0) for sample in each.values())
            by_stratum[np.array(list(each))[verdicts]] = slowest * _JUST_AFTER
    return by_stratum[strata.codes]


def with_cuts(trials: Trials, timed: Flags, strata: Ints, earliest: Floats | float = 0.0) -> Trials:
    """Adds the columns of the cuts. Rows that are not `timed` have a window too, if their stratum has one."""
    cut, sets_cut = cuts(trials["rt"], trials["correct"], timed, strata)
    rt_min = np.maximum(trials.get("rt_min", np.zeros(len(timed))), earliest)
    return trials | {"rt_min": rt_min, "rt_max": np.minimum(trials.get("rt_max", np.inf), cut), "sets_cut": sets_cut}
