"""Choice trials in which a response brings a reward, so that each bears on the later ones of its context."""

from dataclasses import replace
from functools import partial

import numpy as np

from cogfit_science.numerics.arrays import Ints, Trials
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.trials import responses
from cogfit_science.trials.events import Events
from cogfit_science.trials.roles import Columns, Role, TrialFormat, Units, look_for, not_found
from cogfit_science.trials.sheet import Sheet

CONTEXT = Role(
    "context",
    "The pair or state in which values are learned; null if there is only one",
    "pair state stimuluspair stimpair splitby",
)
REWARD = Role("reward", "What the response earned; blank for no feedback", "rewards feedback payoff", "outcome points")
_PAYOFFS = (
    Role("reward_if_right", "What the answer earns on this trial"),
    Role("reward_if_wrong", "What any other response earns"),
)
PAYOFFS = tuple(role.name for role in _PAYOFFS)


def trial_format(choices: TrialFormat) -> TrialFormat:
    """Adds the roles of learning to a format of choices."""
    roles = (*choices.roles, CONTEXT, REWARD)
    schedule = TrialFormat((*roles, *_PAYOFFS), partial(_find_schedule, choices), partial(_read_schedule, choices))
    find, read = partial(_find, choices), partial(_read, choices)
    return replace(choices, roles=roles, find=find, read=read, schedule=schedule, history=True)


def _find_roles(sheet: Sheet, given: Columns, required: tuple[Role, ...]) -> Columns:
    columns = {role.name: look_for(sheet, role, given) for role in (*required, CONTEXT)}
    for role in (role for role in required if not columns[role.name]):
        raise not_found(sheet, role)
    if not columns[CONTEXT.name] and CONTEXT.name not in given:
        raise not_found(sheet, CONTEXT, ", or give null if every trial has the same options")
    return columns


def _find(choices: TrialFormat, sheet: Sheet, given: Columns) -> Columns:
    columns = _find_roles(sheet, given, (REWARD,))
    return choices.find(sheet, given | columns) | columns


def _find_schedule(choices: TrialFormat, sheet: Sheet, given: Columns) -> Columns:
    """A schedule says what each response would earn, or else is some real trials, whose rewards show that."""
    assert choices.schedule
    if not any(look_for(sheet, role, given) for role in _PAYOFFS) and look_for(sheet, REWARD, given):
        return _find(choices, sheet, given)
    columns = _find_roles(sheet, given, _PAYOFFS)
    return choices.schedule.find(sheet, given | columns) | columns


def _contexts(sheet: Sheet, columns: Columns, fits: Ints) -> Trials:
    events = Events(sheet, columns, fits)
    labels = events.names(CONTEXT.name)
    return {CONTEXT.name: np.array(labels.levels, dtype=object)[events.to_rows(labels.codes)]}


def _read(choices: TrialFormat, sheet: Sheet, columns: Columns, units: Units, fits: Ints) -> tuple[Trials, Units]:
    column, kept = str(columns[REWARD.name]), sheet.kept.copy()
    trials, units = choices.read(sheet, columns, units, fits)
    was_chosen = sheet.kept & ~np.isnan(trials["rt"])
    if "response" in trials:  # A choice whose RT was lost has taught as much as any other.
        names = tuple({*trials["response"][sheet.kept].tolist()} - {None})
        codes = responses.codes(sheet, str(columns["response"]), names)
        untimed = kept & ~sheet.kept & (codes >= 0) & ~np.isnan(sheet.parsed(column))
        trials["response"] = np.where(untimed, np.array(names, dtype=object)[codes], trials["response"])
        sheet.kept, was_chosen = sheet.kept | untimed, was_chosen | untimed
    sheet.kept, kept = was_chosen, sheet.kept
    rewards, sheet.kept = np.where(was_chosen, sheet.numbers(column), np.nan), kept
    if was_chosen.any() and np.isnan(rewards).all():
        raise InputError(f"{quoted(column)} has no reward for any response.", at=("columns", REWARD.name))
    return trials | _contexts(sheet, columns, fits) | {REWARD.name: rewards}, units


def _read_schedule(
    choices: TrialFormat, sheet: Sheet, columns: Columns, units: Units, fits: Ints
) -> tuple[Trials, Units]:
    assert choices.schedule
    if REWARD.name in columns:
        return _read(choices, sheet, columns, units, fits)
    trials, units = choices.schedule.read(sheet, columns, units, fits)
    if "answer" in trials and not columns.get("answer"):  # One that changed at random could not be learned.
        trials["answer"] = trials["answer"][:1].repeat(len(fits))
    payoffs = {name: sheet.numbers(str(columns[name])) for name in PAYOFFS}
    return trials | _contexts(sheet, columns, fits) | payoffs, units
