"""What an `importance` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.models.registry import AnyModel
from cogfit_science.specs.fields import Count, JobId, Source, TaskSpec, omitted
from cogfit_science.tasks.fit.spec import MOST_RUNS


class ImportanceSpec(TaskSpec):
    task: Literal["importance"]
    job: JobId
    """The fit whose parameters to rank, which need not have finished."""
    runs: Annotated[Count, Field(ge=1, le=MOST_RUNS)] = 100
    """How many simulated runs each prediction averages."""
    model: AnyModel | None = omitted()
    """The model is filled in from the fit."""

    def sources(self) -> dict[str, Source]:
        return {"job": Source.whole(self.job)}
