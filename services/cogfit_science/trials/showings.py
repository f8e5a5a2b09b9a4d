"""Practice histories: items that are shown again and again, each time at a known moment."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, repeated
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.trials import choices
from cogfit_science.trials.clocks import read_times
from cogfit_science.trials.events import Events
from cogfit_science.trials.roles import ClockUnit, Columns, Role, TrialFormat, Units, look_for, named_like, not_found
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.times import in_seconds, infer_unit

ITEM = Role("item", "What was practised", "itemid fact factid", last_resort="stimulus word cue")
ONSET = Role(
    "onset",
    "When the trial began: a number, or a date and time",
    "onsetms onsettime starttime presentationstarttime",
    "time timestamp",
)
RESPONDED_AT = Role("responded_at", "Instead of onset: when the response came")
SESSION = Role("session", "Optional; the clock may restart where it changes", "sitting")
ROLES = (ITEM, ONSET, RESPONDED_AT, SESSION)

MOST_TRIALS = 1_000_000
MOST_SHOWINGS = 2000
"""One item may be shown to one person this often. The time of a fit grows with the square of the showings."""

_OTHER_UNIT = re.compile(r"(?<![a-z])(days?|hours?|hrs?|min|mins|minutes?|weeks?)(?![a-z])", re.IGNORECASE)
_CLOCK_SLACK = 0.05
"""Trials that overlap by fewer seconds than this are taken not to overlap."""
_MOST_SIMULTANEOUS = 0.1
"""If a larger share of the trials begins with the one before, the clock's unit is too coarse to be seconds."""
_MOST_OVERLAPPING = 0.02
_LEAST_STEPS, _MOST_STEPS = 30, 20_000
_CLEAR_CORRELATION, _CLEAR_LEAD = 0.5, 0.2


def find(sheet: Sheet, given: Columns) -> Columns:
    if given.get("onset") and given.get("responded_at"):
        raise InputError("Give onset or responded_at, not both.", at=("columns", "responded_at"))
    responded = None if given.get("onset") else look_for(sheet, RESPONDED_AT, given)
    columns = {
        role.name: look_for(sheet, role, given) for role in (ITEM, RESPONDED_AT if responded else ONSET, SESSION)
    }
    for role in (ITEM, ONSET):
        if columns.get(role.name, responded) is None:
            raise not_found(sheet, role, ", or else name responded_at" * (role is ONSET))
    # A name such as `time` does not say which moment it marks.
    is_guessed = not given.keys() & {"onset", "responded_at"} and not named_like(sheet, replace(ONSET, last_resort=""))
    if is_guessed and not responded and _marks_responses(sheet, times := str(columns["onset"]), given):
        sheet.warnings.append(
            f"The times in {quoted(times)} seem to mark responses, so each trial is taken to begin one RT earlier. "
            "If they mark onsets, name that column as onset."
        )
        return {RESPONDED_AT.name if role == "onset" else role: column for role, column in columns.items()}
    return columns


def _marks_responses(sheet: Sheet, column: str, given: Columns) -> bool:
    """The step between two responses holds the later RT, and that between two onsets the earlier one.

    Ranks need no units, and are not upset by the steps between sessions or people.
    """
    if not (rt := given.get("rt", next(iter(named_like(sheet, choices.RT)), None))):
        return False
    rts = sheet.parsed(str(rt))
    trios = np.array([np.diff(sheet.parsed(column)), rts[:-1], rts[1:]])
    trios = trios[:, (trios > 0).all(axis=0)][:, :_MOST_STEPS]
    if trios.shape[1] < _LEAST_STEPS or not np.ptp(trios, axis=1).all():
        return False
    _, with_earlier, with_later = np.corrcoef([np.searchsorted(np.sort(row), row) for row in trios])[0]
    return bool(with_later > max(_CLEAR_CORRELATION, with_earlier + _CLEAR_LEAD))


def read(
    gap: float, sheet: Sheet, columns: Columns, units: Units, fits: Ints, rts: Floats | None = None
) -> tuple[Trials, Units]:
    """`gap` is the time between sessions whose clock restarts."""
    role = "onset" if "onset" in columns else "responded_at"
    times, absolute_unit = read_times(sheet, str(columns[role]), units.onset)
    sheet.exclude(np.isnan(times), "no time")
    sheet.exclude(sheet.labels(str(columns["item"])).where(lambda text: text in ("", "na")), "no item")
    sheet.times = times if absolute_unit else None
    events = Events(sheet, columns, fits)
    new_session, times = events.new_sessions(), times[events.rows]
    events.refuse(
        events.changes("session") & events.returns("session"),
        "session",
        "comes again after another session. Sort the rows by time.",
    )
    steps = np.diff(times, prepend=0)
    latencies = np.nan_to_num(rts[events.rows]) if rts is not None else np.zeros(len(times))
    fault = "is before the time above it. Sort the rows, or mark a clock that restarts with the role session."
    events.refuse(~new_session & (steps < 0), role, fault)
    unit = absolute_unit or units.onset or _infer_clock_unit(str(columns[role]), steps[~new_session])
    steps = in_seconds(steps, unit)
    _check_overlaps(
        sheet,
        role,
        steps[~new_session],
        np.roll(latencies, 1)[~new_session],
        latencies[~new_session],
        bool(absolute_unit or units.onset),
    )

    restarts = new_session & (steps <= 0)
    steps = np.maximum(steps - np.diff(latencies, prepend=0) * (role == "responded_at"), 0)
    steps = np.where(events.first, 0, np.where(restarts, gap, steps))
    items, starts = events.names("item"), np.flatnonzero(events.first)[1:]
    pairs = events.fits * len(items.levels) + items.codes
    _, which, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    events.refuse(counts[which] > MOST_SHOWINGS, "item", f"is shown to one person over {MOST_SHOWINGS:,} times.")
    by_event = {
        "item": np.array(items.levels, dtype=object)[items.codes],
        "onset": np.concatenate([of_fit.cumsum() for of_fit in np.split(steps, starts)]).round(6),
        "sitting": np.concatenate([of_fit.cumsum() for of_fit in np.split(new_session, starts)]),
        "scored": repeated(pairs),
    }
    trials = {name: events.to_rows(values) for name, values in by_event.items()}
    sheet.exclude(~trials["scored"] & _counted(sheet), "first showing", asked=True, remembered=True)
    return trials, Units(onset=unit)


def _counted(sheet: Sheet) -> Flags:
    counted: Flags = sheet.reasons.codes == 0
    return counted


def _infer_clock_unit(column: str, steps: Floats) -> ClockUnit | None:
    if _OTHER_UNIT.search(column) or (len(steps) and (steps == 0).mean() > _MOST_SIMULTANEOUS):
        raise InputError(
            "These times seem not to be in seconds. Give 's', 'ms', 'min', 'h' or 'd'.", at=("units", "onset")
        )
    return infer_unit(steps, None, "onset")


def _check_overlaps(
    sheet: Sheet, role: str, steps: Floats, rts_before: Floats, rts_after: Floats, is_sure: bool
) -> None:
    """A trial cannot begin before the last one's response, which shows what the times mark.

    Each step is the time between two trials, whose RTs are in `rts_before` and `rts_after`.
    """
    as_onsets, as_responses = (
        float((steps < rts - _CLOCK_SLACK).sum()) / max(len(steps), 1) for rts in (rts_before, rts_after)
    )
    if min(as_onsets, as_responses) > 0.5 and not is_sure:
        raise InputError(
            "Most trials take longer than the time to the next. Give the times' unit.", at=("units", "onset")
        )
    given, other = (as_onsets, as_responses) if role == "onset" else (as_responses, as_onsets)
    if given > _MOST_OVERLAPPING and given > 5 * other:
        instead = (
            "responses. Give that column as responded_at" if role == "onset" else "onsets. Give that column as onset"
        )
        sheet.warnings.append(f"{given:.0%} of the trials overlap a neighbour, so the times seem to mark {instead}.")


def read_with_rts(gap: float, sheet: Sheet, columns: Columns, units: Units, fits: Ints) -> tuple[Trials, Floats, Units]:
    """The RTs place the onsets where the times mark responses, and show whether they do."""
    rts, unit = (
        choices.read_rts(sheet, str(columns["rt"]), units) if columns["rt"] else (np.full(len(fits), np.nan), None)
    )
    rts[~(rts > 0)] = np.nan
    trials, units = read(gap, sheet, columns, units, fits, rts)
    return trials, rts, Units(rt=unit, onset=units.onset)


@contextmanager
def only_counted(sheet: Sheet) -> Iterator[None]:
    """Sets aside the rows that are only history, and so need no score. Any that are left out meanwhile join them."""
    kept, sheet.kept = sheet.kept, sheet.kept & _counted(sheet)
    yield
    sheet.kept = kept


def around(plain: TrialFormat, gap: float) -> TrialFormat:
    """Gives a format of independent choices a practice history."""
    assert plain.schedule
    schedule = TrialFormat(
        (*ROLES, *plain.schedule.roles),
        partial(_find_both, plain.schedule),
        partial(_read_both, plain.schedule, gap),
        history=True,
    )
    return replace(
        plain,
        roles=(*ROLES, *plain.roles),
        find=partial(_find_both, plain),
        read=partial(_read_both, plain, gap),
        schedule=schedule,
        history=True,
        most_trials=MOST_TRIALS,
    )


def _find_both(plain: TrialFormat, sheet: Sheet, given: Columns) -> Columns:
    columns = find(sheet, given)
    return columns | plain.find(sheet, given | columns)


def _read_both(
    plain: TrialFormat, gap: float, sheet: Sheet, columns: Columns, units: Units, fits: Ints
) -> tuple[Trials, Units]:
    history, _, units = read_with_rts(gap, sheet, {"rt": None} | columns, units, fits)
    with only_counted(sheet):
        return history | plain.read(sheet, columns, units, fits)[0], units
