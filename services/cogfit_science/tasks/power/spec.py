"""What a `power` job asks for."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from cogfit_science.inference.registry import AnyMethod
from cogfit_science.models.registry import AnyModel
from cogfit_science.specs.fields import Count, JobId, Number, Source, TaskSpec, Text, omitted
from cogfit_science.tasks.cohorts.spec import Between, Factors, StatedValue, TrialCount
from cogfit_science.trials.spec import Deadline

_SIDE = Field(min_length=1, max_length=8)


class PowerSpec(TaskSpec):
    task: Literal["power"]
    job: JobId | None = omitted()
    """A pilot fit, which gives the model, the conditions and the people. It need not have finished."""
    model: AnyModel | None = omitted()
    """The model, if there is no pilot. A formula gains any term that `test` or `values` names."""
    values: dict[Text, StatedValue] = {}
    """A number or a distribution for any parameter or term. It takes the place of the pilot's, or of the default."""
    factors: Factors = {}
    """Conditions within people, each with its levels or numbers. The trials take the combinations in turn."""
    between: Between = {}
    """Variables that differ only between people: each with levels, which people take in turn, or a distribution."""
    deadline: Deadline | None = omitted()
    """A trial that would take longer than this many seconds has no response."""
    test: Text
    """The term to detect, such as `B:emphasis[speed]` or `t0:group[patient]`."""
    participants: Annotated[list[Annotated[Count, Field(ge=4, le=2000)]], _SIDE] = [20, 30, 40, 60]
    """The sizes of study to try, each counting all its groups."""
    trials: Annotated[list[TrialCount], _SIDE] = [100, 200, 400]
    """The numbers of trials to try, each counting all of a person's conditions."""
    studies: Annotated[Count, Field(ge=1, le=5000)] | None = omitted()
    """How many studies to simulate for each design. Without it, each stops once its answer is clear."""
    alpha: Annotated[Number, Field(gt=0, le=0.5)] = 0.05
    """The level of the two-sided test."""
    target: Annotated[Number, Field(ge=0.5, le=0.99)] = 0.8
    """The power that is wanted."""
    method: AnyMethod | None = omitted()
    """`map` or `ml`; by default the pilot's, or else `map`."""

    @field_validator("participants", "trials", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, int) else given

    def sources(self) -> dict[str, Source]:
        return {"job": Source.whole(self.job)} if self.job else {}
