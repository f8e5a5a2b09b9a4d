"""The schedule of a zero-back task: cues, each followed by the stimuli to compare with it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogfit_science.files import cells
from cogfit_science.files.table import FILE
from cogfit_science.models.actr_zero_back import hcp
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, repeated
from cogfit_science.specs.errors import listed
from cogfit_science.trials.clocks import Times, read_times
from cogfit_science.trials.events import Events
from cogfit_science.trials.roles import Columns, Role, Units, look_for, not_found
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.times import in_seconds, infer_unit

KIND = Role("kind", "cue or stimulus", "event eventtype eventkind")
ONSET = Role("onset", "When it appeared", "onsets onsetms onsetsec onsettime", last_resort="time")
ITEM = Role("item", "Which picture or word it was", "stimulus stim image picture word")
CATEGORY = Role("category", "Its category; without this, all share one", "stimtype stimuluscategory")
DURATION = Role("duration", "How long a stimulus is shown; without this, stimulus_duration", "durationms")
BLOCK = Role("block", "Optional; each block must begin with a cue", "blocknr blocknumber")
SESSION = Role("session", "Optional; the clock may restart where it changes", "run")
TRIAL_TYPE = Role("trial_type", "Optional; target, lure or nonlure, to check the items by", "targettype")
ROLES = (KIND, ONSET, ITEM, CATEGORY, DURATION, BLOCK, SESSION, TRIAL_TYPE)

_CUES = frozenset(["cue", "cues"])
_STIMULI = frozenset(["stimulus", "stimuli", "stim", "trial", "probe"])
_NOT_EVENTS = ("2-back", "feedback", "fixation", "instruction", "instructions", "other", "rest")
_TRIAL_TYPES = frozenset(["target", "lure", "nonlure", "non-lure", "nontarget", "non-target"])
_JITTER = 0.1
"""Screens may miss their nominal times by this many seconds."""
SHORTEST_STIMULUS, LONGEST_STIMULUS = 0.2, 60.0


class Clock(NamedTuple):
    """What the model's options say where the data are silent, in seconds."""

    stimulus_duration: float
    session_gap: float


def find(sheet: Sheet, given: Columns) -> Columns:
    columns = {role.name: look_for(sheet, role, given) for role in ROLES}
    for role in (KIND, ONSET, ITEM):
        if columns[role.name] is None:
            hcp = "Procedure[Block]" in sheet.dataset.columns
            raise not_found(sheet, role, ". HCP's own files are read from a zip or tar archive" if hcp else "")
    if "trial_type" not in given and isinstance(types := columns["trial_type"], str):
        words = sheet.words(types) - cells.MISSING
        columns["trial_type"] = types if "target" in words and words <= _TRIAL_TYPES | _CUES else None
    return columns


def read(clock: Clock, most: int, sheet: Sheet, columns: Columns, units: Units, fits: Ints) -> tuple[Trials, Units]:
    """`most` is how many events one fit may have."""
    kind = str(columns["kind"])
    for word in _NOT_EVENTS:
        sheet.exclude(sheet.holds(kind, [word]), f"not a zero-back event ({word})", asked=True)
    cues, stimuli = sheet.holds(kind, _CUES), sheet.holds(kind, _STIMULI)
    sheet.refuse(~cues & ~stimuli, kind, "is neither cue nor stimulus. Leave out other rows with select.where.")
    times = read_times(sheet, str(columns["onset"]), units.onset)
    sheet.times = times.values if times.absolute_unit else None
    events = Events(sheet, columns, fits)
    events.refuse(events.since(events.first) >= most, "kind", f"is past the limit of {most:,} events for one fit.")

    cue, new_session = cues[events.rows], events.new_sessions()
    events.refuse(
        events.changes("session") & events.returns("session"), "session", "comes again after another session."
    )
    events.refuse((new_session | events.changes("block")) & ~cue, "kind", "comes before any cue in its block.")
    onset, duration, unit = _times(events, clock, cue, new_session, times, units)
    category, item = events.names("category"), events.names("item")
    if len(pairs := np.unique(item.codes * len(category.levels) + category.codes)) > len(np.unique(item.codes)):
        shared = np.flatnonzero(np.bincount(pairs // len(category.levels)) > 1)
        names = listed((item.levels[code] for code in shared), 5)
        sheet.warnings.append(f"Some items ({names}) are in several categories. Each counts as one and the same item.")

    types = trial_types(cue, item.codes)
    if columns["trial_type"]:
        said = sheet.holds(str(columns["trial_type"]), ["target"])[events.rows]
        fault = "disagrees with the items: a stimulus is a target if, and only if, its item is that of the last cue."
        events.refuse(~cue & (said != (types == "target")), "trial_type", fault)
    blocks = np.cumsum(cue)
    if len(idle := np.setdiff1d(blocks[~cue], blocks[types == "target"])):
        rows = listed(sheet.rows[events.rows[cue][idle - 1]].tolist(), 5)
        sheet.warnings.append(
            f"{len(idle):,} blocks have no target, since no stimulus is the cue's item (rows {rows})."
        )
    by_event = {
        "block": blocks - blocks[np.arange(len(cue)) - events.since(events.first)] + 1,
        "kind": np.array(["stimulus", "cue"], dtype=object)[cue.astype(int)],
        "onset": onset,
        "duration": duration,
        "category": np.array(category.levels, dtype=object)[category.codes],
        "item": np.array(item.levels, dtype=object)[item.codes],
        "trial_type": types,
        "scored": ~cue,
    }
    return {name: events.to_rows(values) for name, values in by_event.items()}, unit


def trial_types(cue: Flags, items: Ints) -> NDArray[np.object_]:
    """A target is its block's cue, a lure is another item already shown in the block, and the rest are nonlures."""
    blocks = np.cumsum(cue) - 1
    kinds = np.where(repeated(blocks * (items.max(initial=0) + 1) + items), 2, 3)
    kinds[items == items[cue][blocks]] = 1
    types: NDArray[np.object_] = np.array([None, "target", "lure", "nonlure"], dtype=object)[kinds * ~cue]
    return types


def _has_own_clock(events: Events) -> bool:
    """Each of HCP's runs starts its clock anew, however long it then waits for the scanner."""
    table = events.sheet.dataset.cells
    return FILE in table.column_names and hcp.is_task_file(table[FILE][0].as_py())


def _times(
    events: Events, clock: Clock, cue: Flags, new_session: Flags, times: Times, units: Units
) -> tuple[Floats, Floats, Units]:
    """Return the onsets, on one clock for each fit; the durations of the stimuli; and the unit that both had."""
    onset = times.values[events.rows]
    events.refuse(np.isnan(onset), "onset", "is not a time. Every cue and stimulus needs an onset.")
    steps = np.diff(onset, prepend=0)
    fault = "is not after the onset before it. Sort the rows, or mark a clock that restarts with the role session."
    events.refuse(~new_session & (steps <= 0), "onset", fault)
    unit = times.absolute_unit or infer_unit(steps[~new_session], units.onset, "onset")
    onset, steps = in_seconds(onset, unit), in_seconds(steps, unit)

    duration = np.full(len(onset), clock.stimulus_duration)
    if events.columns["duration"]:
        duration_unit = unit if unit in ("s", "ms") else infer_unit(events.numbers("duration")[~cue], None, "onset")
        duration = in_seconds(events.numbers("duration"), duration_unit)
        usable = (duration >= SHORTEST_STIMULUS) & (duration <= LONGEST_STIMULUS)
        fault = f"is not a duration of {SHORTEST_STIMULUS:g} to {LONGEST_STIMULUS:g} s, in the unit {duration_unit}."
        events.refuse(~cue & ~usable, "duration", fault)
    duration = np.where(cue, np.nan, duration)
    before = np.nan_to_num(np.roll(duration, 1))
    fault = "comes while the stimulus before it is still shown. Check the model's stimulus_duration, or the durations."
    events.refuse(~new_session & (steps < before - _JITTER), "onset", fault)

    restarts = new_session & ~events.first & ((steps < before - _JITTER) | _has_own_clock(events))
    shifts = np.where(restarts, before + clock.session_gap - steps, 0)
    # Each fit is shifted by itself, so that the rounding of its onsets does not depend on other fits.
    for start in np.flatnonzero(restarts):
        onset[start : np.searchsorted(events.fits, events.fits[start], side="right")] += shifts[start]
    return onset.round(6), duration, Units(onset=unit)
