"""Makes a model of choices and RTs from a process. The likelihood layer supplies all that such models share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, NotRequired, Self, TypedDict, Unpack

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from cogfit_science.design.model import ACCUMULATOR, Model
from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.files import cells
from cogfit_science.likelihoods import simulation
from cogfit_science.likelihoods.block import MOST_ACCUMULATORS
from cogfit_science.likelihoods.chances import choice_chances
from cogfit_science.likelihoods.choices import Scales, Starts, choice_likelihood, loglik_address
from cogfit_science.likelihoods.process import ChoiceProcess
from cogfit_science.likelihoods.protocol import Kernels
from cogfit_science.likelihoods.race.race import Accumulator, Race
from cogfit_science.likelihoods.race.starts import STARTS, FromSketch, draw_starts
from cogfit_science.likelihoods.responses import BY_ACCURACY
from cogfit_science.models.learning.spec import DeltaRule, LearningSpec
from cogfit_science.models.shared_parameters import T0
from cogfit_science.numerics.arrays import Trials
from cogfit_science.reporting.drawing import Drawing
from cogfit_science.reporting.references import Reference
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Text, omitted
from cogfit_science.trials import preferences, responses
from cogfit_science.trials.choices import CHOICES
from cogfit_science.trials.preferences import Coding
from cogfit_science.trials.variables import natural_order

_MADE_UP = ("1", "2")


def _distinct(names: list[str]) -> list[str]:
    if len(set(map(cells.folded, names))) < len(names):
        raise ValueError("A response is given twice.")
    return names


ResponseName = Annotated[Text, BeforeValidator(lambda given: str(given) if type(given) is int else given, str | int)]
ResponseNames = Annotated[
    list[ResponseName], Field(min_length=2, max_length=MOST_ACCUMULATORS), AfterValidator(_distinct)
]


class ChoiceSpec(LearningSpec):
    """The spec of a model whose responses take their names from the data."""

    most_responses: ClassVar[int] = MOST_ACCUMULATORS

    responses: ResponseNames | None = omitted()
    """In a race, each has an accumulator. By default, those in the data; with scores alone, right and wrong."""

    @property
    def response_names(self) -> tuple[str, ...]:
        return tuple(self.responses or _MADE_UP)

    def completed(self, trials: Trials) -> Self:
        spec = super().completed(trials)
        if "answer" in trials:
            seen = {*trials["answer"].tolist(), *trials.get("response", trials["answer"]).tolist()} - {None}
            names = seen if len(seen) > 1 else self.response_names
            return spec.model_copy(update={"responses": self.responses or sorted(names, key=natural_order)})
        if any(ACCUMULATOR in setting.terms.kinds for setting in self.parameters.values()):
            raise InputError(
                f"A formula with {ACCUMULATOR} needs columns for the response and the answer, with the same 2 to "
                f"{self.most_responses} responses for everyone.",
                at=("columns",),
            )
        return spec


class Declarations(TypedDict):
    """What any choice model says of itself. The fields that `Model` has too mean what they do there."""

    summary: str
    references: tuple[Reference, ...]
    parameters: tuple[Parameter, ...]
    scales: Scales
    derived: NotRequired[tuple[Derived, ...]]
    derived_kernel: NotRequired[Callable[[], int]]
    trade_offs: NotRequired[tuple[TradeOff, ...]]
    figures: NotRequired[Mapping[str, Drawing]]
    cost: NotRequired[float]
    """The time that the likelihood takes for one accumulator, in units of the normal LBA's."""


def choice_model(
    *,
    name: str,
    process: ChoiceProcess,
    starts: Starts,
    spec: ChoiceSpec | None = None,
    **declared: Unpack[Declarations],
) -> Model:
    """With a `spec`, the model reads named responses where the data have them. Without one, it reads only accuracy."""
    names, trial_format = spec.response_names if spec else BY_ACCURACY, CHOICES
    if spec:
        trial_format = responses.trial_format(names if spec.responses else None, names, spec.most_responses)
    derived_kernel, cost = declared.get("derived_kernel", int), declared.get("cost", 1) * len(process.accumulators) / 2
    is_race = len(process.accumulators) > 1
    # Accumulators that have the same parameters need a value of them each, which formulas then set apart.
    is_symmetric = is_race and len(set(map(tuple, process.accumulators))) == 1
    return Model(
        name=name,
        summary=declared["summary"],
        references=declared["references"],
        trials=trial_format,
        parameters=declared["parameters"],
        derived=declared.get("derived", ()),
        trade_offs=declared.get("trade_offs", ()),
        kernels=lambda: Kernels(loglik_address(), derived_kernel()),
        likelihood=partial(choice_likelihood, process, names, starts, declared["scales"]),
        effort=lambda sizes: (sizes + 40.0) * cost,
        starts=STARTS,
        schedule=partial(schedule, names if spec else ()),
        respond=partial(simulation.respond, process, names),
        predict=partial(simulation.predict, process),
        chances=partial(choice_chances, process),
        responses=names,
        accumulators=len(names) if is_symmetric else 1,
        favours_responses=not is_race,
        figures=declared.get("figures", {}),
    )


def race_model(
    spec: ChoiceSpec,
    *,
    accumulator: Accumulator,
    arguments: Sequence[str],
    from_sketch: FromSketch,
    **declared: Unpack[Declarations],
) -> Model:
    """Gives each response an accumulator. `arguments` are the parameters that its distribution takes, in order."""
    names = [parameter.name for parameter in declared["parameters"]]
    race = Race.of(accumulator, names, [(T0.name, *arguments)] * len(spec.response_names))
    starts = partial(draw_starts, T0.name, from_sketch)
    model = choice_model(name=spec.name, process=race, starts=starts, spec=spec, **declared)
    if isinstance(spec.learning, DeltaRule):  # A bandit has no right answer.
        coding = Coding(None, spec.response_names if spec.responses else None, None, spec.most_responses, False)
        model = replace(model, trials=preferences.trial_format(coding, spec.response_names))
    return spec.with_learning(model)


def schedule(answers: Sequence[str], count: int, rng: np.random.Generator) -> Trials:
    """Makes up trials that take the answers in turn."""
    trials = {"trial": np.arange(1, count + 1)}
    return trials | {"answer": np.resize(np.array(answers, dtype=object), count)} if answers else trials
