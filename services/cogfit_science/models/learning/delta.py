"""The delta rule, in which each response has a value Q in each context. After a trial,

    Q <- Q + alpha e,        e = reward - Q,

for the response that was chosen. Q starts in the middle of the rewards' range. With separate rates, alpha is
`alpha_loss` where the prediction error e is negative, and otherwise `alpha_gain`.

In a race, the variable `value` is each accumulator's own Q. In any other model it is the Q of the trial's answer, less
that of the other response (Pedersen, Frank & Biele, 2017).
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cogfit_science.design.model import Learned, Model
from cogfit_science.design.parameters import Parameter
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.models.learning import bandit, delta_layout
from cogfit_science.models.learning.delta_layout import FIRST_UPDATE, ZERO, Chains
from cogfit_science.models.learning.rows import States
from cogfit_science.models.learning.rule import History, Rule
from cogfit_science.numerics.arrays import Floats, Trials
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.reporting import references
from cogfit_science.trials import limits, rewards

VALUE = "value"

_ALPHA = Parameter(
    "alpha",
    "Learning rate",
    0.2,
    (0, 1),
    Prior(beta=(1.2, 2.5)),
    forks=True,
    population=Distribution(beta=(3, 9)),
    by_accumulator=False,
)
_SEPARATE = (
    replace(_ALPHA, name="alpha_gain", meaning="Learning rate where the reward is better than expected"),
    replace(_ALPHA, name="alpha_loss", meaning="Learning rate where the reward is worse than expected"),
)


def rule(model: Model, reward_range: tuple[float, float], *, separate_rates: bool) -> Rule:
    (lowest, highest), rates = reward_range, _SEPARATE if separate_rates else (_ALPHA,)
    span, middle, is_race = highest - lowest, (lowest + highest) / 2, model.accumulators > 1
    values = _Values(model.responses, is_race, len(rates), middle)
    return Rule(
        variable=Learned(VALUE, reward_range, middle) if is_race else Learned(VALUE, (0, span), span),
        parameters=(*_following_value(model, span), *rates),
        added_to=None,
        references=(references.DELTA_RULE,),
        trials=rewards.trial_format(model.trials),
        kernel=_kernel,
        history=values.history,
        schedule=partial(bandit.schedule, model.schedule, reward_range),
        covariates=lambda trials: {"showing": bandit.showings(trials)},
        checked_by="showing",
        columns=("context", "showing", VALUE, "chosen_value", "reward", "prediction_error"),
        table=values.table,
        feedback=partial(bandit.feedback, model.responses),
    )


def _following_value(model: Model, span: float) -> list[Parameter]:
    """The first parameter follows `value`. Nothing differs by `match`, since a learner cannot know what is right."""
    first, *others = (replace(p, formula=None, effects={}) for p in model.parameters)
    if (of_match := model.parameters[0].effects.get("match[true]")) and of_match.normal:
        # Two values seldom lie more than half the range apart.
        mean, sd = (2 * number / span for number in of_match.normal)
        return [replace(first, formula=f"~ {VALUE}", effects={VALUE: Distribution(normal=(mean, sd))}), *others]
    if model.name == "ddm":
        effects = {VALUE: Distribution(normal=(3 / span, 0.5 / span))}
        first = replace(first, formula=f"~ 0 + {VALUE}", effects=effects, typical=0, population=None)
    return [first, *others]


def _kernel() -> int:
    from cogfit_science.models.learning import delta_kernel

    return delta_kernel.loglik.address


@dataclass(frozen=True)
class _Values:
    responses: tuple[str, ...]
    is_race: bool
    rates: int
    """How many of the last parameters are rates."""
    initial: float

    def history(self, trials: Trials, cells: Cells, inner: int) -> History:
        chains, rates = self._chains(trials), cells.places[:, 0, [-self.rates, -1]][cells.of]
        data, first_state = delta_layout.pack(chains, trials["reward"], rates, cells.size, self.initial, inner)
        return History(data, self._states(chains, cells), first_state)

    def table(self, trials: Trials, cells: Cells, states: Floats) -> Trials:
        """In a race, `value` is the answer's."""
        chains, each = self._chains(trials), np.arange(len(cells.of))
        _, plus, minus = self._states(chains, cells)
        values = (states[plus] - states[minus])[each, cells.answers[cells.of] * self.is_race]
        chosen = states[chains.states[each, bandit.chosen(self.responses, trials)]]
        chosen[np.isnan(trials["rt"]) & np.isnan(trials["reward"])] = np.nan
        table = {"context": trials["context"], "showing": bandit.showings(trials).astype(np.int64), VALUE: values}
        table |= {"chosen_value": chosen, "reward": trials["reward"]}
        return table | {"prediction_error": trials["reward"] - chosen}

    def _chains(self, trials: Trials) -> Chains:
        contexts = limits.numbered([trials["context"]], len(trials["reward"]))
        chosen = bandit.chosen(self.responses, trials)
        return delta_layout.chains_of(contexts, chosen, trials["reward"], len(self.responses))

    def _states(self, chains: Chains, cells: Cells) -> States:
        count, answers = FIRST_UPDATE + len(chains.updates), cells.answers[cells.of, None]
        if self.is_race:
            return States(count, chains.states, np.full(chains.states.shape, ZERO))
        return States(count, *(np.take_along_axis(chains.states, r, axis=1) for r in (answers, 1 - answers)))
