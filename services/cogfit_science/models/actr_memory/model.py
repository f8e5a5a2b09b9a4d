"""ACT-R retrieval over a practice history: every showing of an item leaves a trace, and the traces decay.

`learning.activation_kernel` has the equations of an item's activation, and `recall` those of the response and its time.
"""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Parameter, TradeOff
from cogfit_science.design.settings import ModelSpec, Setting
from cogfit_science.models.actr_memory import chances, descriptives, figures, items, memory, tables
from cogfit_science.models.actr_memory.likelihood import SPREAD, WEIGHT, kernels
from cogfit_science.models.actr_memory.trials import trial_format
from cogfit_science.models.learning import base_level, effort, practice
from cogfit_science.models.learning.activation import ITEM_SCORE, Kind
from cogfit_science.models.learning.spec import BaseLevelOptions, Seconds
from cogfit_science.models.shared_parameters import LAPSE
from cogfit_science.numerics.arrays import Trials
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior, cut_normal
from cogfit_science.reporting import references
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Switch, omitted

_OPEN = (True, True)


def _positive(name: str, meaning: str, typical: float, bounds: tuple[float, float], spread: float) -> Parameter:
    centre = round(float(np.log(typical)), 2)
    prior, people = Prior(lognormal=(centre, spread)), Distribution(lognormal=(centre, 0.2))
    return Parameter(name, meaning, typical, bounds, prior, link=Link.LOG, open_ends=_OPEN, population=people)


_RECALL = (
    Parameter("offset", "Added to the base level", 0, (-20, 20), Prior(normal=(0, 1)), fixed=True, open_ends=_OPEN),
    Parameter(
        "tau",
        "Retrieval threshold",
        -1.2,
        (-30, 30),
        Prior(normal=(-1.5, 2.5)),
        open_ends=_OPEN,
        population=cut_normal(-1.2, 0.3, -3, 0),
    ),
    _positive("s", "Scale of the noise in recall", 0.3, (0.01, 20), 1),
    LAPSE,
)
_ITEMS = (
    Parameter(
        WEIGHT, "SD of the difficulty that items have for everyone", 0, (-20, 20), Prior(normal=(0, 1)), open_ends=_OPEN
    ),
    Parameter(
        SPREAD,
        "SD of the further difficulty that items have for one learner",
        0.3,
        (0, 20),
        Prior(gamma=(2, 3)),
        link=Link.SQUARE,
        open_ends=(False, True),
        population=Distribution(lognormal=(-1.2, 0.2)),
    ),
)
_THRESHOLDS = ("tau", "s", "c")
"""Left to each learner, these trade off with the decay."""
_POOLED = (*_THRESHOLDS, "f", "s_rt", WEIGHT, SPREAD)
_LATENCY = (
    _positive("F", "Latency factor, in seconds", 1, (1e-3, 1e3), 1.5),
    _positive("f", "Latency exponent", 0.7, (0.005, 10), 1),
    _positive("s_rt", "Scale of the noise in latency", 0.35, (0.005, 200), 1.5),
    Parameter(
        "t_er",
        "Non-retrieval time, in seconds",
        0.5,
        (0, 60),
        Prior(gamma=(2, 2)),
        forks=True,
        population=cut_normal(0.5, 0.1, 0.2, 1),
    ),
)


def _offset_trade_off(timed: bool) -> TradeOff:
    names = ("offset", "tau", "F")[: 2 + timed]
    return TradeOff(
        parameters=names,
        direction=(1,) * len(names),
        multiplied=names[2:],
        carries=(),
        cause=f"The data cannot tell {', '.join(names)} apart: adding k to offset and tau"
        + ", and multiplying F by e^(f k)," * timed
        + " changes nothing.",
        anchors=(
            'Fix the offset, or its reference cell, as the default does: "offset": {"fixed": 0}.',
            'Fix the threshold and free the offset: "tau": {"fixed": -1}, "offset": {"free": true}.',
            "Use the method 'map', whose priors then place them.",
        ),
        rates={"F": "f"} if timed else {},
    )


def _scale_trade_off(names: tuple[str, ...], direction: tuple[float, ...], what: str) -> TradeOff:
    """Where activation never changes, nothing gives it a unit, so two parameters trade off."""
    cause = f"With a constant activation, the data show only {what}."
    return TradeOff(names, direction, names, (), cause, (f"Fix {names[0]}, as the default does.",))


class MemorySpec(BaseLevelOptions, ModelSpec):
    name: Literal["actr_memory"]
    latency: Switch = True
    """Whether RTs are fitted too. It is turned off for data that have none."""
    forecast: Annotated[list[Seconds], Field(min_length=1, max_length=10)] = [3600.0, 86_400.0, 604_800.0]
    """The seconds after a person's last trial for which recall is forecast."""
    slimstampen: Switch | None = omitted()
    """Whether the tables also give SlimStampen's rate of forgetting, which that system works out trial by trial."""

    _given: frozenset[str] = PrivateAttr(default=frozenset())

    def model_post_init(self, context: Any) -> None:
        # Every setting is filled in before the data are read, and the data may change only those that were defaults.
        self._given = frozenset(self.parameters)

    def completed(self, trials: Trials) -> Self:
        settings = dict(self.parameters)
        if WEIGHT in settings and ITEM_SCORE not in trials:
            settings[WEIGHT] = Setting(fixed=0)
        pooled = [name for name in settings.keys() - self._given if name in _THRESHOLDS and settings[name].pooled]
        if pooled and "correct" in trials and descriptives.is_adaptive(trials):
            settings |= {name: settings[name].model_copy(update={"central": True}) for name in pooled}
        if "rt" not in trials or not np.isnan(trials["rt"]).all():
            return self.model_copy(update={"parameters": settings})
        if self.slimstampen:
            raise InputError("SlimStampen's rate of forgetting needs RTs.", at=("model", "slimstampen"))
        kept = {name: given for name, given in settings.items() if name not in {p.name for p in _LATENCY}}
        return self.model_copy(update={"latency": False, "parameters": kept})

    def build(self) -> Model:
        kind, trade_offs = self.kind, [_offset_trade_off(self.latency)]
        parameters = (*base_level.parameters(kind), *_RECALL, *_LATENCY * self.latency)
        # A spec that sets every other parameter stands as it is. One that was stored before items differed does that.
        if SPREAD in self.parameters or not self.parameters.keys() >= {p.name for p in parameters}:
            parameters += _ITEMS
        if self.parameters.get(SPREAD, Setting()).varies:
            message = f"{SPREAD} is one number for all of a fit's items. For kinds of item, give offset a formula."
            raise InputError(message, at=("model", "parameters", SPREAD, "formula"))
        parameters = tuple(replace(p, pooled=p.name in _POOLED) for p in parameters)
        if kind == Kind.CONSTANT:
            parameters = tuple(
                replace(p, fixed=True, typical=1, pooled=False) if p.name in ("s", "f") else p for p in parameters
            )
            trade_offs += [_scale_trade_off(("s", "tau"), (1, 1), "tau / s")]
            trade_offs += [_scale_trade_off(("f", "s_rt"), (1, -1), "f times s_rt")] * self.latency
        cost = 20.0 if parameters[-1].name == SPREAD and self.parameters.get(SPREAD, Setting()).fixed != 0 else 8.0
        learner = memory.Memory(kind, self.recent, {p.name: p.typical for p in parameters})
        return Model(
            name=self.name,
            summary="ACT-R retrieval, with activation that follows each item's practice history.",
            references=(*base_level.sources(kind), *[references.SLIMSTAMPEN] * bool(self.slimstampen)),
            trials=trial_format(self.session_gap, self.latency, with_cues=bool(self.slimstampen)),
            parameters=parameters,
            derived=(),
            trade_offs=tuple(trade_offs),
            kernels=kernels,
            likelihood=learner.likelihood,
            effort=lambda sizes: 40 + cost * sizes,
            history_effort=partial(effort.of_traces, kind, self.recent),
            starts=4,
            schedule=practice.schedule,
            respond=learner.respond,
            predict=learner.predict,
            runs=1,
            chances=partial(chances.chances, learner),
            misses=True,
            covariates=practice.covariates,
            checked_by=("lag",),
            figures={"learning": figures.learning, "forgetting": figures.forgetting},
            tables=partial(tables.tables, learner, bool(self.slimstampen)),
            forecasts=partial(tables.forecasts, learner, self.forecast),
            summarise=items.summarise,
            table_names=tables.NAMES,
            columns=tables.COLUMNS,
            rates=("d", "a"),
            times_errors=False,
        )
