"""How a spec asks for a learning rule."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from cogfit_science.design.model import Model
from cogfit_science.design.settings import ModelSpec, Setting
from cogfit_science.models.learning import base_level, delta
from cogfit_science.models.learning.activation import Kind
from cogfit_science.models.learning.learner import with_rule
from cogfit_science.models.learning.rule import Rule
from cogfit_science.numerics.arrays import Trials
from cogfit_science.specs import formulas
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Count, Number, Range, Spec, Switch, omitted
from cogfit_science.trials.rewards import PAYOFFS

Seconds = Annotated[Number, Field(ge=1, le=1e9)]


def either_spelling(name: object) -> object:
    """Accepts the American spelling of a base level's name, which is ACT-R's own."""
    return "optimised" if name == "optimized" else name


class BaseLevelOptions(Spec):
    base_level: Literal["exact", "optimised", "hybrid", "spacing", "constant"] = "exact"
    """`constant` ignores the history, and is there to compare the others with."""
    recent: Annotated[Count, Field(ge=1, le=1000)] = 1
    """How many of the latest traces the hybrid base level sums exactly."""
    session_gap: Seconds = 86_400.0
    """The seconds between two sessions, where the clock restarts."""

    _spelled = field_validator("base_level", mode="before")(either_spelling)

    @property
    def kind(self) -> Kind:
        return Kind[self.base_level.upper()]


class BaseLevelRule(BaseLevelOptions):
    """Each showing of an item leaves a trace that decays. Formulas get the variable `activation`."""

    rule: Literal["base_level"]


class DeltaRule(Spec):
    """The chosen response's value moves towards its reward. Formulas get the variable `value`."""

    rule: Literal["delta"]
    separate_rates: Switch = False
    """Whether gains and losses have the rates `alpha_gain` and `alpha_loss`, in place of `alpha`."""
    rewards: Range | None = omitted()
    """The lowest and the highest reward; by default, those in the data. Values start midway between them."""


class LearningSpec(ModelSpec):
    """The spec of a model of choices, which may take a learning rule."""

    learning: Annotated[BaseLevelRule | DeltaRule, Field(discriminator="rule")] | None = omitted()
    """Turns each participant's history into a variable for formulas."""

    def completed(self, trials: Trials) -> Self:
        if not isinstance(self.learning, DeltaRule) or self.learning.rewards:
            return self
        rewards = np.concatenate([trials[name] for name in trials.keys() & {"reward", *PAYOFFS}])
        if len(rewards := np.unique(rewards[~np.isnan(rewards)])) < 2:
            message = "The rewards never differ. Name their column, or give the lowest and highest possible."
            raise InputError(message, at=("model", "learning", "rewards"))
        learning = self.learning.model_copy(update={"rewards": (float(rewards[0]), float(rewards[-1]))})
        return self.model_copy(update={"learning": learning})

    def with_learning(self, model: Model) -> Model:
        """Adds the spec's rule, if it has one, to a model whose trials are independent."""
        if isinstance(given := self.learning, DeltaRule):
            rule = delta.rule(model, given.rewards or (0, 1), separate_rates=given.separate_rates)
        elif given:
            is_named = any(base_level.ACTIVATION in setting.terms.kinds for setting in self.parameters.values())
            rule = base_level.rule(model, given.kind, given.recent, given.session_gap, is_named=is_named)
        else:
            return model
        self._check_formulas(rule)
        return with_rule(model, rule)

    def _check_formulas(self, rule: Rule) -> None:
        name, is_used = rule.variable.name, rule.added_to is not None
        for parameter in rule.parameters:
            setting, at = self.parameters.get(parameter.name, Setting()), ("model", "parameters", parameter.name)
            formula = formulas.parse(setting.formula or (setting.fixed is None and parameter.formula) or "~ 1")
            if formula.kinds.get(name) or name in setting.levels:
                message = f"{name} changes as the model is fitted, so it can stand in a formula only as it is."
                raise InputError(message, at=(*at, "formula"))
            if name in formula.kinds and not parameter.by_accumulator:
                raise InputError(f"{parameter.name} cannot depend on {name}.", at=(*at, "formula"))
            is_used |= name in formula.kinds
        if not is_used:
            example = f'"{rule.parameters[0].name}": {{"formula": "~ {name}"}}'
            message = f"No formula has {name}, so the rule would change nothing. Name it, as in {example}."
            raise InputError(message, at=("model", "learning"))
