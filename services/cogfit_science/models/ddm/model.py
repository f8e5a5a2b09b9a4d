"""The diffusion decision model (Ratcliff & McKoon, 2008), for two responses.

Evidence starts at w a between the bounds 0 and a, and drifts at v with unit noise. The bound that it reaches first is
the response, and the RT is that time plus the non-decision time. Between trials the drift is N(v, sv), the relative
start U(w - sw/2, w + sw/2), and the non-decision time U(t0, t0 + st0). `likelihoods.wiener` has the equations.
"""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import PrivateAttr

from cogfit_science.design.model import Model
from cogfit_science.design.settings import Setting
from cogfit_science.likelihoods.wiener.process import RESPONSES, Wiener
from cogfit_science.models import choice
from cogfit_science.models.choice import ChoiceSpec, ResponseName, choice_model
from cogfit_science.models.ddm import figures, starts
from cogfit_science.models.ddm.parameters import DRIFTS, MEAN_T0, PARAMETERS, W
from cogfit_science.numerics.arrays import Floats, Trials
from cogfit_science.reporting import references
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.specs.fields import omitted
from cogfit_science.trials.preferences import CodedBy, Coding, trial_format


def _scales(typical_rt: float) -> Floats:
    """Drifts go as 1 / sqrt(time). sv and sw are searched as their squares."""
    drift = typical_rt**-0.5
    return np.array([drift, 0.3, 0.1, typical_rt / 8, drift**2, 0.1, typical_rt / 4, drift, 0.05])


def _derived() -> int:
    from cogfit_science.models.ddm import kernel

    return kernel.derived.address


class DdmSpec(ChoiceSpec):
    most_responses: ClassVar[int] = RESPONSES

    name: Literal["ddm"]
    coded_by: CodedBy | None = omitted()
    """With `accuracy`, the bounds are right and wrong. Otherwise they are the two responses, and v points to each
    trial's `answer`, or else always to the upper `response`. By default, the data's columns decide."""
    upper: ResponseName | None = omitted()
    """The response at the upper bound; by default, the last in alphabetical or numerical order."""

    _sets_start: bool = PrivateAttr(default=False)

    def model_post_init(self, context: Any) -> None:
        # Every setting is filled in before the data are read, and only they say whether w is free by default.
        self._sets_start = W.name in self.parameters

    @property
    def response_names(self) -> tuple[str, ...]:
        """Made-up names stand in until the data give theirs, and have to include the upper one."""
        names = super().response_names
        return names if self.responses or self.upper in (None, *names) else (f"not {self.upper}", str(self.upper))

    @property
    def _coding(self) -> Coding:
        return Coding(self.coded_by, tuple(self.responses) if self.responses else None, self.upper)

    def completed(self, trials: Trials) -> Self:
        if "answer" not in trials:
            if self.coded_by in ("answer", "response") or self.upper:
                message = (
                    "This needs columns for the response and the answer, with the same two responses for everyone."
                )
                raise InputError(message, at=("model", "upper" if self.upper else "coded_by"))
            unbiased = {} if self._sets_start else {W.name: Setting(fixed=W.typical)}
            update = {"coded_by": "accuracy", "parameters": self.parameters | unbiased}
            return super().completed(trials).model_copy(update=update)
        spec, answers = super().completed(trials), set(trials["answer"].tolist())
        coded_by = self.coded_by or ("answer" if len(answers) > 1 or "response" not in trials else "response")
        coding = self._coding._replace(upper=self.upper or (answers.pop() if coded_by == "response" else None))
        upper = spec.response_names[coding.upper_of(spec.response_names)]
        return spec.model_copy(update={"coded_by": coded_by, "upper": upper})

    def build(self) -> Model:
        names, coding, by_accuracy = self.response_names, self._coding, self.coded_by == "accuracy"
        if len(names) != RESPONSES:
            raise InputError(f"ddm has two responses, not {listed(names)}.", at=("model", "responses"))
        if by_accuracy and (self.responses or self.upper):
            message = "Coded by accuracy, the bounds are right and wrong. Leave this out."
            raise InputError(message, at=("model", "upper" if self.upper else "responses"))
        parameters = tuple(replace(p, fixed=True) if p is W and by_accuracy else p for p in PARAMETERS)
        upper = 0 if by_accuracy else coding.upper_of(names)
        model = choice_model(
            name=self.name,
            process=Wiener.of([parameter.name for parameter in parameters], upper),
            starts=starts.draw_starts,
            spec=None if by_accuracy else self,
            summary="The diffusion decision model, for two responses.",
            references=(references.DDM,),
            parameters=parameters,
            scales=_scales,
            derived=(MEAN_T0,),
            derived_kernel=_derived,
            trade_offs=(DRIFTS,) if self.coded_by in ("accuracy", "response") else (),
            figures={"diffusion": figures.diffusion},
            cost=self._cost,
        )
        if self.coded_by == "response":
            model = replace(model, schedule=partial(choice.schedule, [names[upper]]))
        return self.with_learning(replace(model, trials=trial_format(coding, names), starts=starts.STARTS))

    @property
    def _cost(self) -> float:
        """Each range that is not 0 multiplies the work by its number of nodes."""
        ranges = (self.parameters.get(name, Setting()).fixed != 0 for name in ("sw", "st0"))
        return float(6 ** sum(ranges))
