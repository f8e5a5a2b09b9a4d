"""What an `importance` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.models.registry import AnyModel
from cogfit_science.specs.fields import Count, JobId, Source, TaskSpec, omitted
from cogfit_science.tasks.fit.spec import MOST_RUNS

LEAST_PEOPLE, DEFAULT_RUNS = 3, 100


class ImportanceSpec(TaskSpec):
    task: Literal["importance"]
    job: JobId
    """The fit whose parameters to rank, which need not have finished."""
    procedure: Literal["held_out", "decremental"] | None = omitted()
    """By default `held_out`, but `decremental` if this job or its fit has the preset rice_stocco_2021."""
    runs: Annotated[Count, Field(ge=1, le=MOST_RUNS)] | None = omitted()
    """How many simulated runs each prediction of `decremental` averages; by default 100."""
    model: AnyModel | None = omitted()
    """The model is filled in from the fit."""

    @property
    def is_held_out(self) -> bool:
        return self.procedure == "held_out"

    @property
    def rankable(self) -> list[str]:
        assert self.model
        return [name for name, setting in self.model.parameters.items() if setting.bounds and not setting.shared]

    def sources(self) -> dict[str, Source]:
        return {"job": Source.whole(self.job)}
