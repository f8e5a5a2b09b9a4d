"""Applies `limits` to a selection of trials, and says what was inferred."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored
from cogfit_science.trials import limits, losses, tails
from cogfit_science.trials.choices import NO_RESPONSE
from cogfit_science.trials.limits import Strata
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.variables import stored


class Layout(NamedTuple):
    """Where each row of a sheet belongs."""

    fits: Ints
    people: Ints
    by: Sequence[Ints]
    variables: Sequence[str]
    """The names of those that the formulas take from the data."""


def allow_for_limits(sheet: Sheet, trials: Trials, layout: Layout, read: Flags, has_history: bool) -> Trials:
    """Returns the trials with their inferred limits. `read` marks the rows that were trials before any filter."""
    timed = sheet.kept & scored(trials) & ~np.isnan(trials["rt"])
    if not timed.any():
        return trials
    variables = [stored(trials, name) for name in layout.variables]
    strata = limits.stratify(layout.fits, layout.by, [v for v in variables if v.dtype == object], timed)
    edge = tails.fast_edge(trials["rt"][timed], layout.people[timed]) if not np.any(trials.get("rt_min")) else None
    if edge:
        sheet.warnings.append(f"The RTs seem to have been trimmed below {edge:g} s, and the likelihood allows for it.")
    may_differ = not (edge or has_history or np.any(trials.get("rt_min")))
    fit_edges = _fast_edges_by_fit(sheet, trials["rt"], timed, layout.fits) if may_differ else 0.0
    if has_history:
        # Each of these trials has a distribution of its own, which makes a cut dear, so it takes some evidence.
        misses = sheet.kept & scored(trials) & ~timed & ("duration" in trials)
        each = limits.samples(trials["rt"], timed, misses, strata.codes)
        if is_trimmed := tails.slow_end_is_trimmed(list(each.values())):
            sheet.warnings.append("The slowest RTs seem to have been trimmed, and the likelihood allows for it.")
        if not (is_trimmed or edge):
            return trials
    elif "deadline" not in trials:
        trials = _with_timeouts(sheet, trials, layout, strata, read)
        timed &= sheet.kept & np.isinf(trials.get("deadline", np.inf))
    trials = limits.with_cuts(trials, timed, strata.codes, edge or fit_edges)
    missing = (read & (sheet.reasons.codes != 0)) | sheet.left_out_for(NO_RESPONSE)
    return trials | {"most_trimmed": _most_trimmed(trials, sheet.kept, missing, layout.fits, strata.codes)}


def _fast_edges_by_fit(sheet: Sheet, rts: Floats, timed: Flags, fits: Ints) -> Floats | float:
    """Gives each row its fit's fastest RT if people seem to have been trimmed one by one, and otherwise 0."""
    samples = limits.samples(rts, timed, np.zeros_like(timed), fits)
    if not tails.fast_ends_are_trimmed(list(samples.values())):
        return 0.0
    sheet.warnings.append("Each person's fastest RTs seem to have been trimmed, and the likelihood allows for it.")
    fastest = np.zeros(fits.max() + 1)
    fastest[list(samples)] = [sample.rts[-1] for sample in samples.values()]
    return fastest[fits]


def _most_trimmed(trials: Trials, kept: Flags, missing: Flags, fits: Ints, strata: Ints) -> Floats:
    """Gives each row its fit's limit. A fit that has no cut needs none."""
    timed, count = kept & scored(trials) & (trials["rt"] > 0), fits.max() + 1
    known, has_cut = (np.bincount(fits[rows], minlength=count) for rows in (missing, trials["sets_cut"]))
    if not has_cut.any():
        return np.full(len(fits), np.inf)
    both_ends = bool(trials["rt_min"].any())
    shares = losses.most_trimmed(trials["rt"][timed], fits[timed], strata[timed], known, both_ends=both_ends)
    return np.where(has_cut, shares, np.inf)[fits]


def _could_count(sheet: Sheet, trials: Trials, layout: Layout) -> Flags:
    """Marks the rows whose fit is still to be made, and that have all that a trial needs besides a response."""
    is_complete = np.isin(layout.fits, layout.fits[sheet.kept])
    for values in (stored(trials, name) for name in (*layout.variables, *{"answer"} & trials.keys())):
        is_complete &= np.not_equal(values, np.array(None)) if values.dtype == object else ~np.isnan(values)
    return is_complete


def _with_timeouts(sheet: Sheet, trials: Trials, layout: Layout, strata: Strata, read: Flags) -> Trials:
    ceiling = limits.at_ceiling(trials["rt"], read)
    if not (blank := ceiling | sheet.left_out_for(NO_RESPONSE)).any():
        return trials
    sheet.exclude(ceiling, f"the RT is exactly {trials['rt'][read].max():g} s, as a timeout's would be")
    could_count = _could_count(sheet, trials, layout)
    deadlines = limits.deadlines(trials["rt"], read & could_count & ~ceiling, blank & could_count, strata)
    if not (timeouts := blank & could_count & np.isfinite(deadlines)).any():
        return trials
    sheet.readmit(timeouts)
    shortest, longest = (f"{end:.4g}" for end in (deadlines[timeouts].min(), deadlines[timeouts].max()))
    sheet.warnings.append(
        f"{timeouts.sum():,} trials without a response seem to have timed out, and count as slower than "
        f"{shortest if shortest == longest else f'{shortest} to {longest}'} s. If you know the deadline, give it."
    )
    blanked = {"rt": np.where(timeouts, np.nan, trials["rt"]), "correct": trials["correct"] & ~timeouts}
    if "response" in trials:
        blanked["response"] = np.where(timeouts, np.array(None), trials["response"])
    return trials | blanked | {"deadline": deadlines}
