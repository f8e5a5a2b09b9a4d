"""What a `fit` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.inference.registry import DEFAULT_METHOD, AnyMethod
from cogfit_science.models.registry import AnyModel
from cogfit_science.specs.fields import Count, Data, Source, TaskSpec
from cogfit_science.trials.spec import TrialsSpec

MOST_RUNS = 10_000


class FitSpec(TrialsSpec, TaskSpec):
    task: Literal["fit"]
    data: Data
    model: AnyModel
    method: AnyMethod = DEFAULT_METHOD
    runs: Annotated[Count, Field(le=MOST_RUNS)] | None = None
    """How many simulated runs the predictions average; 0 for none. By default, the model's own number."""

    def sources(self) -> dict[str, Source]:
        return {"data": Source.of(self.data)}
