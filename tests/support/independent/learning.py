"""People whose choices follow what they have learned, simulated one trial after another."""

from typing import Any

import numpy as np

from tests.support.independent import diffusion, memory, races
from tests.support.independent.races import Columns

CHANCES = np.array([0.8, 0.7, 0.6])


def values_before(trials: Columns, responses: list[Any], gain: Any, loss: Any, initial: float = 0.5) -> Any:
    """Returns each response's value before each trial, by the delta rule. A rate may have a value for each trial."""
    learned, rows = dict[Any, dict[Any, float]](), []
    gains, losses = (np.broadcast_to(rate, len(trials["reward"])) for rate in (gain, loss))
    for t, (context, response, reward) in enumerate(
        zip(*map(trials.get, ("context", "response", "reward")), strict=True)
    ):
        values = learned.setdefault(context, dict.fromkeys(responses, initial))
        rows.append(list(values.values()))
        if not np.isnan(reward):
            error = reward - values[response]
            values[response] += (losses[t] if error < 0 else gains[t]) * error
    return np.array(rows)


def selectors(rng: np.random.Generator, trials: int, alphas: Any, scalings: Any, **others: Any) -> list[Columns]:
    """The probabilistic selection task, with a diffusion whose drift is a scaling times the difference in value.

    Three pairs last throughout. The response 1 is the better option. Each parameter has a value for each person.
    """
    people = np.arange(len(alphas))
    values, columns = np.full((len(people), len(CHANCES), 2), 0.5), list[Columns]()
    for _ in range(trials):
        pairs = rng.integers(len(CHANCES), size=len(people))
        choice = diffusion.ddm(rng, len(people), v=scalings * np.diff(values[people, pairs])[:, 0], **others)
        responses = choice["correct"].astype(int)
        rewards = 1.0 * (rng.random(len(people)) < np.where(responses, CHANCES[pairs], 1 - CHANCES[pairs]))
        values[people, pairs, responses] += alphas * (rewards - values[people, pairs, responses])
        columns.append({"context": pairs, "response": responses, "rt": choice["rt"], "reward": rewards})
    stacked = {name: np.array([trial[name] for trial in columns]) for name in columns[0]}
    return [{name: column[:, person] for name, column in stacked.items()} for person in people]


def retriever(
    rng: np.random.Generator, items: int, showings: int, d: float, mu_c: Any = 0.75, **others: Any
) -> Columns:
    """A race of two chunks, in which the right one's mean activation is its base level plus `mu_c`."""
    schedule = memory.practice(rng, items, showings)
    levels = memory.activations(schedule["item"], schedule["onset"], d)
    return schedule | races.actr_lba(rng, len(levels), mu_c=mu_c + np.nan_to_num(levels, neginf=0), **others)
