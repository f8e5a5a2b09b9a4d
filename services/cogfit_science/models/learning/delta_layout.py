"""The array in which a participant's choices and rewards reach the delta rule's kernel.

A *chain* is the updates of one response in one context, in order of time, and a segment is a stretch of a chain that
has the same rates. The array has a header, the segments, each update's reward and prediction error, the values that go
on to `rows`, and their adjoints. Those values are the slots, a 0, the initial value, and the value after each update.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints

INNER, SLOTS, UPDATES, SEGMENTS, HEADER = range(5)
# GAIN and LOSS are the slots of the rates. A segment GOES_ON from the one before, unless it begins a chain.
START, SIZE, GOES_ON, GAIN, LOSS, SEGMENT = range(6)
ZERO, INITIAL, FIRST_UPDATE = range(3)


class Chains(NamedTuple):
    updates: Ints
    """The trial of each update, with each chain's together."""
    chains: Ints
    """The chain of each."""
    states: Ints
    """By trial and response, the state that holds its value before that trial."""


def chains_of(contexts: Ints, chosen: Ints, rewards: Floats, responses: int) -> Chains:
    """A trial whose reward is NaN makes no update."""
    count, trials = len(contexts), np.flatnonzero(~np.isnan(rewards))
    keys = np.sort((contexts[trials] * responses + chosen[trials]) * count + trials)
    asked = contexts[:, None] * responses + np.arange(responses)
    earlier, (chains, updates) = np.searchsorted(keys, asked * count + np.arange(count)[:, None]), divmod(keys, count)
    return Chains(updates, chains, np.where(np.append(-1, chains)[earlier] == asked, INITIAL + earlier, INITIAL))


def pack(chains: Chains, rewards: Floats, rates: Ints, slots: int, initial: float, inner: int) -> tuple[Floats, int]:
    """Returns the data, and where the states begin in them. `rates` has each trial's two slots."""
    keys, updates = np.vstack([chains.chains, rates[chains.updates].T]), len(chains.updates)
    changes = np.diff(keys, prepend=-1) != 0
    starts = np.flatnonzero(changes.any(axis=0))
    segments = np.vstack([starts, np.diff(starts, append=updates), ~changes[0, starts], keys[1:, starts]]).T
    values = np.zeros((2, slots + FIRST_UPDATE + updates))
    values[0, slots + INITIAL] = initial
    header = inner, slots, updates, len(starts)
    data = np.concatenate([header, segments.ravel(), rewards[chains.updates], np.zeros(updates), values.ravel()])
    return data, len(data) - values.size + slots
