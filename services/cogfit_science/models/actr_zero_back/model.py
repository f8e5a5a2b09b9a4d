"""An ACT-R model of the zero-back task (Rice & Stocco, 2021).

At each stimulus the model asks memory for the block's cue, and presses "target" if what it
retrieves is the item on the screen. Earlier stimuli and earlier cues compete with the right one.

`memory` has the equations of activation, and `kernel` those of the likelihood.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.design.settings import ModelSpec, Setting
from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood, Pointwise, UnfittableError
from cogfit_science.models.actr_zero_back import behaviour
from cogfit_science.models.actr_zero_back.chances import chances
from cogfit_science.models.actr_zero_back.hcp_schedule import hcp_schedule
from cogfit_science.models.actr_zero_back.layout import HEADER, LOGLIK, MOST_EVENTS, POINTWISE, pack_observed
from cogfit_science.models.actr_zero_back.schedules import LONGEST_STIMULUS, SHORTEST_STIMULUS, Clock
from cogfit_science.models.actr_zero_back.starts import draw_starts
from cogfit_science.models.actr_zero_back.trials import trial_format
from cogfit_science.models.learning.spec import either_spelling
from cogfit_science.models.shared_parameters import LAPSE
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Prior, cut_normal
from cogfit_science.reporting import references
from cogfit_science.specs.fields import Number

_MOST_EXACT_EVENTS = 1024  # its time grows with the square of the events, times the chunks
_EXACT_WIDENING = 1.3
"""The likelihood shares a retrieval's reference among the chunks that may have won. With the exact base level one
recent reference counts for much, so that understates the uncertainty. This factor comes from simulations."""
_OPEN = (True, True)
_SIGNED_WI = (-3, 4)
"""Wi adds to an activation, and many people's is near 0. A lognormal population would rule those out, and a bound that
they press on would slow the sampler."""


# The populations are the paper's estimates, within its bounds.
# The bounds on c and Wg hold the paper's whole box, moved along the trade-off to F = 2.5, with room to spare.
PARAMETERS = (
    Parameter(
        "c",
        "Similarity of a cue and a stimulus",
        -0.43,
        (-4, 4),
        Prior(normal=(-0.4, 0.75)),
        open_ends=_OPEN,
        population=cut_normal(-0.43, 0.22, -1, 1),
    ),
    Parameter(
        "Wg",
        "Activation that spreads from the goal",
        0.93,
        (-3, 6),
        Prior(normal=(1, 1)),
        open_ends=_OPEN,
        population=cut_normal(0.93, 0.33, 0, 2),
    ),
    Parameter(
        "Wi",
        "Activation that spreads from the imaginal buffer",
        0.68,
        (0, 4),
        Prior(normal=(0.75, 0.75)),
        population=cut_normal(0.68, 0.34, 0, 2),
        population_bounds=_SIGNED_WI,
    ),
    Parameter(
        "F",
        "Latency factor, in seconds",
        2.5,
        (0.1, 20),
        Prior(lognormal=(1, 0.5)),
        fixed=True,
        link=Link.LOG,
        open_ends=_OPEN,
        population=cut_normal(2.49, 0.42, 1, 3.5),
    ),
    Parameter("d", "Decay", 0.53, (0, 0.99), Prior(beta=(3, 3)), population=cut_normal(0.53, 0.1, 0.2, 0.8)),
    Parameter("s", "Scale of the activation noise", 0.2, (0, 2), Prior(lognormal=(-1.2, 0.6)), pooled=True),
    Parameter(
        "t_shift", "Added to the non-retrieval time, in seconds", 0, (-0.2, 1), Prior(normal=(0, 0.15)), pooled=True
    ),
    LAPSE,
)

DERIVED = (
    Derived("log_latency", "ln F - 2 Wg/3 - Wi/2: how slowly the cue is retrieved", ("F", "Wg", "Wi")),
    Derived("margin", "c + Wi/4 - 2 Wg/3: an earlier stimulus's advantage over the cue", ("c", "Wg", "Wi")),
    Derived("W_difference", "Wg - Wi: how much more spreads from the goal", ("Wg", "Wi")),
)

TRADE_OFF = TradeOff(
    parameters=("c", "Wg", "F"),
    direction=(1, 1.5, 1),
    multiplied=("F",),
    carries=("W_difference",),
    cause="The data cannot tell c, Wg and F apart: adding k to c and 1.5 k to Wg, and multiplying F by e^k, "
    "changes no latency.",
    anchors=(
        'Fix F, as the default does: "F": {"fixed": 2.5}.',
        'Fix c or Wg and free F: "Wg": {"fixed": 1}, "F": {"free": true}.',
        "Use the method 'map', whose priors then place all three.",
    ),
    caution="With F fixed, Wg is mostly a person's overall speed, and W_difference follows it. What the data "
    "determine is log_latency, margin, Wi and d.",
)


def kernels() -> Kernels:
    from cogfit_science.models.actr_zero_back import kernel

    return Kernels(kernel.loglik.address, kernel.derived.address)


def likelihood(exact: bool, trials: Trials, fixed: Mapping[str, float], cells: Cells) -> Likelihood:
    rts = trials["rt"][trials["scored"] & ~np.isnan(trials["rt"])]
    if not len(rts):
        raise UnfittableError("Every trial is a miss.")
    if fixed.get("s") == 0:
        raise UnfittableError("Without noise the model has no likelihood. Give s a value above 0.")
    return Likelihood(
        data=pack_observed(trials, cells, exact),
        scales=np.array([0.5, 0.5, 0.5, 0.5, 0.15, 0.1, 0.05, 0.05]),
        ceilings=np.full(cells.size, np.inf),
        starts=partial(draw_starts, rts, fixed),
        pointwise=Pointwise(POINTWISE, HEADER + LOGLIK * len(trials["rt"]) + np.flatnonzero(trials["scored"])[None]),
    )


def effort(exact: bool, sizes: Ints) -> Floats:
    return 40 + sizes * (6 + sizes / 16) * (1 + exact * sizes / 22)


class ZeroBackSpec(ModelSpec):
    name: Literal["actr_zero_back"]
    base_level: Literal["optimised", "exact"] = "optimised"
    """ACT-R's approximation, which the paper's results come from, or the sum over references, which it prints."""
    stimulus_duration: Annotated[Number, Field(ge=SHORTEST_STIMULUS, le=LONGEST_STIMULUS)] = 2.0
    """In seconds, where the data have no durations."""
    session_gap: Annotated[Number, Field(ge=1, le=1e9)] = 86_400.0
    """The seconds between two sessions, where the clock restarts."""
    accuracy: Literal["key", "retrieval"] = "key"
    """What predictions count as correct: the right key or, as in the paper, having retrieved the block's cue."""

    _spelled = field_validator("base_level", mode="before")(either_spelling)

    def build(self) -> Model:
        exact, clock = self.base_level == "exact", Clock(self.stimulus_duration, self.session_gap)
        given = (self.parameters.get(p.name) for p in PARAMETERS if p.fixed or p.pooled)
        freed = any(s and (s.frees or s.varies) and not (s.pooled or s.shared) for s in given)
        parameters = {p.name: replace(p, widening=_EXACT_WIDENING) if exact else p for p in PARAMETERS}
        if min(self.parameters.get("Wi", Setting()).bounds or [0]) < 0:
            parameters["Wi"] = replace(parameters["Wi"], bounds=_SIGNED_WI)
        return Model(
            name=self.name,
            summary="ACT-R working memory in the zero-back task: base levels, spreading and partial matching.",
            references=(references.RICE, references.ACT_R),
            trials=trial_format(clock, _MOST_EXACT_EVENTS if exact else MOST_EVENTS),
            parameters=tuple(parameters.values()),
            derived=DERIVED,
            trade_offs=(TRADE_OFF,),
            kernels=kernels,
            likelihood=partial(likelihood, exact),
            effort=partial(effort, exact),
            starts=12 if exact or freed else 4,  # which is where the likelihood has several peaks
            schedule=partial(hcp_schedule, clock),
            respond=partial(behaviour.respond, exact),
            predict=partial(behaviour.predict, exact, self.accuracy == "key"),
            runs=100,
            chances=partial(chances, exact),
            misses=True,
            checked_by=("trial_type",),
            rmse=partial(behaviour.rmse, exact),
        )
