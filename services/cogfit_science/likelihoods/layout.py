"""The array in which a participant's trials reach the likelihood's kernel: a header, the runs, and the columns.

A run is the points that need the same function, for the same response, under the same conditions. Its record has the
fields below, and then a lineup: the place among the kernel's values of each accumulator's fields, the winner's first.
A place from FIRST_ROW on is the start of a row, which has a value for each of the run's points. Any other place has
one value for them all, so a factor costs no more than a constant does.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods.block import VECTOR, Function
from cogfit_science.likelihoods.condensing import condense
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.observation import (
    NO_RESPONSE,
    Factors,
    Observed,
    Points,
    contaminant_function,
    contaminant_survivor,
    shared_factors,
    trial_points,
)
from cogfit_science.likelihoods.process import FIRST_PARAMETER, Process
from cogfit_science.likelihoods.protocol import Cells, Pointwise
from cogfit_science.numerics.arrays import Floats, Ints

# The header. MOVING is how many of a distribution's parameters, from the first, need derivatives. ZERO is always 0, for
# the terms that a trial lacks. MOST_GAIN is the M of `observation`. If CONDENSED, each point has a weight as its POWER.
KERNEL, OPTION, LOG_TIMES, BY_TRIAL, ACCUMULATORS, FIELDS, VALUES, FIRST_ROW, RUNS, POINTS, TERMS = range(11)
MOVING, POINTWISE, MOST_GAIN, CONDENSED, ZERO, HEADER = range(11, 17)
# A run's record. START is its first point, and COUNT how many it has before they are PADDED to whole vectors.
FUNCTION, RESPONSE, ANSWER, START, COUNT, PADDED, LINEUP = range(7)
# The columns, which have a number for each point. Only data with shared factors or weights have the last three.
TIME, CONTAMINANT, LOGLIK, SIGN, CONSTANT, POWER = range(6)

SUMMED_TOGETHER = 4
"""The kernel sums the derivatives of so many parameters in each pass over a block."""
FACTORS = len(Function)
"""The function of a run whose points are the terms of shared factors. Such runs come last."""
_WORTH_WEIGHING = 0.75  # A weight costs each point a logarithm of its own.


class Packed(NamedTuple):
    data: Floats
    sources: Ints | None
    pointwise: Pointwise


class _Runs(NamedTuple):
    leaders: Ints
    """The first point of each run."""
    starts: Ints
    counts: Ints
    padded: Ints
    positions: Ints
    """Where each point goes in the columns."""


def pack(
    process: Process, cells: Cells, observed: Observed, *, omissions_differ: bool = False, fixed: Collection[str] = ()
) -> Packed:
    """`omissions_differ` says that their deadlines are too varied to be worth gathering.

    The gradient may have 0 for a parameter that is `fixed` and has a single value.
    """
    counted = np.ones(len(observed.cells), dtype=bool) if observed.sets_cut is None else ~observed.sets_cut
    # With rows of parameters, no two omissions would have anything to share. A limit is for the windows' factors alone.
    omissions_differ |= bool(cells.by_trial) or observed.most_gain < np.inf
    has_point = counted & ((observed.responses != NO_RESPONSE) | omissions_differ)
    points = trial_points(process, observed, has_point)
    factors = shared_factors(process, observed, counted, counted & ~has_point)
    weights = None
    if cells.condensed and not cells.by_trial and len(points.times):
        points, weights = _condensed(process, points, observed.contaminants)
    trials, ranks, terms = len(points.times), points.times, factors.times.shape[1] if factors else 0
    if factors:
        points = _with_factors(points, factors, contaminant_survivor(process, factors.times, observed.contaminants))
        ranks = np.append(ranks, np.arange(factors.times.size))
    runs = _runs(process, cells, points, ranks)
    columns = np.zeros((POWER + 1 if factors or weights is not None else LOGLIK + 1, runs.padded.sum()))
    columns[TIME, runs.positions], columns[CONTAMINANT, runs.positions] = points.times, points.contaminants
    if weights is not None:
        columns[SIGN, runs.positions[:trials]], columns[POWER, runs.positions[:trials]] = 1, weights
    if factors:
        columns[SIGN, runs.positions[trials:]] = factors.signs.ravel()
        columns[CONSTANT, runs.positions[trials::terms]] = factors.constants
        columns[POWER, runs.positions[trials:]] = factors.powers.repeat(terms)

    run_cells, responses = points.cells[runs.leaders], points.responses[runs.leaders]
    lineups, sources, first_row = process.lineups(cells.places[run_cells]), None, cells.size
    if cells.by_trial and len(run_cells):
        lineups, sources, first_row = _with_rows(process, cells, points, runs, lineups)
    accumulators, fields = process.fields.shape
    winner_first = (responses[:, None] + np.arange(accumulators)) % accumulators
    lineups = lineups[np.arange(len(lineups))[:, None], winner_first].reshape(-1, accumulators * fields)
    described = (
        points.functions[runs.leaders],
        responses,
        cells.answers[run_cells],
        runs.starts,
        runs.counts,
        runs.padded,
    )
    records = np.concatenate([np.array(described).T, lineups], axis=1)

    by_trial = bool(cells.by_trial) and not cells.by_trial.isdisjoint(process.fields[:, FIRST_PARAMETER:].flat)
    header = np.zeros(HEADER)
    header[[KERNEL, BY_TRIAL]] = process.distribution.kernel(by_trial), by_trial
    header[[OPTION, LOG_TIMES]] = process.distribution.option, process.distribution.takes_log_times
    header[[ACCUMULATORS, FIELDS, RUNS, POINTS, TERMS]] = accumulators, fields, len(records), columns.shape[1], terms
    header[[MOVING, MOST_GAIN]] = _moving(process, cells, fixed), min(observed.most_gain, np.finfo(float).max)
    header[[VALUES, FIRST_ROW]] = first_row if sources is None else len(sources), first_row
    header[CONDENSED] = weights is not None

    logliks = HEADER + records.size + LOGLIK * columns.shape[1] + runs.positions
    places = np.full((1, len(has_point)), ZERO)
    places[0, has_point] = logliks[:trials] if weights is None else ZERO
    if factors:
        places = np.vstack([places, np.append(logliks[trials::terms], ZERO)[factors.members]])
    return Packed(np.concatenate([header, records.ravel(), columns.ravel()]), sources, Pointwise(POINTWISE, places))


def _moving(process: Process, cells: Cells, fixed: Collection[str]) -> int:
    """Counts a distribution's parameters, but for the constants at the end. Its first few are summed in any case."""
    count: int = process.fields.shape[1] - FIRST_PARAMETER
    while count > SUMMED_TOGETHER:
        last = process.fields[:, FIRST_PARAMETER + count - 1]
        if any(process.names[k] not in fixed or np.ptp(cells.places[..., k]) for k in last):
            break
        count -= 1
    return count


def _condensed(process: Process, points: Points, contaminants: Contaminants) -> tuple[Points, Floats | None]:
    """Returns fewer points with their weights or, where that would save little, the same points with none."""
    runs = (points.cells * len(Function) + points.functions) * process.responses + points.responses
    sources, times, weights = condense(points.cells, 2 * runs + (points.times > contaminants.reach), points.times)
    if len(times) > _WORTH_WEIGHING * len(points.times):
        return points, None
    nodes = Points._make(column[sources] for column in points)._replace(times=times)
    return nodes._replace(contaminants=contaminant_function(process, nodes.functions, times, contaminants)), weights


def _with_factors(points: Points, factors: Factors, contaminants: Floats) -> Points:
    count, cells = factors.times.size, factors.cells.repeat(factors.times.shape[1])
    functions, responses = np.full(count, FACTORS), np.zeros(count, dtype=np.int64)
    terms = Points(cells, functions, responses, factors.times.ravel(), contaminants.ravel())
    return Points._make(map(np.concatenate, zip(points, terms, strict=True)))


def _runs(process: Process, cells: Cells, points: Points, ranks: Floats) -> _Runs:
    """Sorts each run by its points' `ranks`, so that the order of a file's rows cannot change a bit of the result."""
    conditions = points.cells if cells.conditions is None else cells.conditions[points.cells]
    keys = (points.functions * len(cells.places) + conditions) * process.responses + points.responses
    order = np.lexsort((ranks, keys) if cells.conditions is None else (points.cells, ranks, keys))
    counts = np.bincount(keys)
    counts = counts[counts > 0]
    firsts, padded = counts.cumsum() - counts, np.where(counts > 1, (counts + VECTOR - 1) & -VECTOR, 1)
    starts, positions = padded.cumsum() - padded, np.empty(len(order), dtype=np.int64)
    positions[order] = np.arange(len(order)) + (starts - firsts).repeat(counts)
    return _Runs(order[firsts], starts, counts, padded, positions)


def _with_rows(process: Process, cells: Cells, points: Points, runs: _Runs, lineups: Ints) -> tuple[Ints, Ints, int]:
    """Gives the parameters that differ by trial their rows. Returns the lineups, the sources, and the first row."""
    point_cells = points.cells[runs.leaders].repeat(runs.padded)  # padding takes the values of its run's first point
    point_cells[runs.positions] = points.cells
    rows, row_of = list[Ints](), np.full(process.fields.shape, -1)
    for parameter in sorted(cells.by_trial):
        for accumulator, field in np.argwhere(process.fields == parameter):
            row = cells.places[point_cells, accumulator % cells.places.shape[1], parameter]
            if not rows or not np.array_equal(row, rows[-1]):  # accumulators often share one
                rows.append(row)
            row_of[accumulator, field] = len(rows) - 1
    # The slots that no row has stay among the values, so that a design still holds them to their bounds.
    is_single = np.ones(cells.size, dtype=bool)
    for row in rows:
        is_single[row] = False
    singles = np.flatnonzero(is_single)
    row_places = len(singles) + row_of * len(point_cells) + runs.starts[:, None, None]
    places = np.where(row_of < 0, np.searchsorted(singles, lineups), row_places)
    return places, np.concatenate([singles, *rows]), len(singles)
