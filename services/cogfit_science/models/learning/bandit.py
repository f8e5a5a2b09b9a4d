"""The task that simulated learners of values get, and the rewards that their responses bring."""

from collections.abc import Callable, Sequence

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.trials import limits
from cogfit_science.trials.rewards import PAYOFFS
from cogfit_science.trials.variables import coded

_CHANCES = np.array([0.8, 0.7, 0.6])
_SHOWINGS = 30
_NEIGHBOURS = 6


def schedule(
    plain: Callable[[int, np.random.Generator], Trials],
    reward_range: tuple[float, float],
    count: int,
    rng: np.random.Generator,
) -> Trials:
    """Three contexts come in random order, 30 times each, and then three new ones do.

    In them the answer pays the highest reward on 80, 70 and 60% of trials, and any other response on 20, 30 and 40%.
    """
    rounds, kinds = -(-count // len(_CHANCES)), len(_CHANCES)
    kind = rng.permuted(np.tile(np.arange(kinds), (rounds, 1)), axis=1).ravel()[:count]
    contexts = np.arange(count) // (kinds * _SHOWINGS) * kinds + kind
    trials = {"trial": np.arange(1, count + 1), "context": (contexts + 1).astype(str).astype(object)}
    if "answer" in (by_context := plain(int(contexts.max()) + 1, rng)):
        trials["answer"] = by_context["answer"][contexts]
    pays = rng.random((2, count)) < [_CHANCES[kind], 1 - _CHANCES[kind]]
    return trials | dict(zip(PAYOFFS, np.where(pays, *map(float, reward_range[::-1])), strict=True))


def showings(trials: Trials) -> Floats:
    """Counts each trial among those of its context, from 1."""
    contexts = limits.numbered([trials["context"]], len(trials["context"]))
    sizes, counts = np.bincount(contexts), np.empty(len(contexts))
    counts[contexts.argsort(kind="stable")] = np.arange(len(contexts)) - (sizes.cumsum() - sizes).repeat(sizes) + 1
    return counts


def chosen(names: Sequence[str], trials: Trials) -> Ints:
    """Returns each trial's response. Where the data only have scores, the right one is 0."""
    return coded(trials["response"], names) if "answer" in trials else 1 - trials["correct"]


def feedback(names: Sequence[str], schedule: Trials, rng: np.random.Generator) -> Callable[[Trials], Trials]:
    """Returns what adds the rewards to simulated trials. The schedule has payoffs, or is a participant's own trials."""
    if PAYOFFS[0] in schedule:
        answers = coded(schedule["answer"], names)[:, None] if "answer" in schedule else 0
        payoffs = np.where(np.arange(len(names)) == answers, *(schedule[name][:, None] for name in PAYOFFS))
    else:
        payoffs = _likely_payoffs(schedule, chosen(names, schedule), len(names), rng)

    def rewarded(trials: Trials) -> Trials:
        rewards = payoffs[np.arange(len(payoffs)), chosen(names, trials)]
        return trials | {"reward": np.where(np.isnan(trials["rt"]), np.nan, rewards)}

    return rewarded


def _likely_payoffs(trials: Trials, given: Ints, responses: int, rng: np.random.Generator) -> Floats:
    """Returns what each response would have paid, by trial and response.

    One that was not chosen pays what it did on one of the nearest trials of that context, so a reversal stays in its
    place. One that was never rewarded there pays as any trial did. A trial that gave no feedback still gives none.
    """
    rewards, count = trials["reward"], len(given)
    contexts, known = limits.numbered([trials["context"]], count), np.flatnonzero(~np.isnan(rewards))
    if not len(known):
        return np.full((count, responses), np.nan)
    keys = np.sort((contexts[known] * responses + given[known]) * count + known)
    asked = (contexts[:, None] * responses + np.arange(responses)) * count
    first, end, place = (np.searchsorted(keys, asked + shift) for shift in (0, count, np.arange(count)[:, None]))
    first, end = np.maximum(first, place - _NEIGHBOURS // 2), np.minimum(end, place + _NEIGHBOURS // 2)
    first, end = np.where(first < end, first, 0), np.where(first < end, end, len(keys))
    payoffs: Floats = rewards[keys[rng.integers(first, end)] % count]
    payoffs[known, given[known]] = rewards[known]
    payoffs[np.isnan(rewards) & ~np.isnan(trials["rt"])] = np.nan
    return payoffs
