"""What a `recover` job asks for."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from cogfit_science.inference.registry import DEFAULT_METHOD, AnyMethod
from cogfit_science.specs.fields import omitted
from cogfit_science.tasks.cohorts.spec import CohortSpec, TrialCount


class RecoverSpec(CohortSpec):
    task: Literal["recover"]
    trials: Annotated[list[TrialCount], Field(min_length=1, max_length=50)] | None = omitted()
    """The same people are simulated and fitted with each of these numbers of trials; by default 80."""
    method: AnyMethod = DEFAULT_METHOD

    @field_validator("trials", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return [given] if isinstance(given, int) else given
