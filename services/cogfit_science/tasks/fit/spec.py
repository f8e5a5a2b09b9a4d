"""What a `fit` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.inference.registry import DEFAULT_METHOD, AnyMethod
from cogfit_science.models.registry import AnyModel
from cogfit_science.people import join
from cogfit_science.specs.fields import Count, Data, Source, TaskSpec, omitted
from cogfit_science.tasks.fit.checks.spec import Checks
from cogfit_science.trials.spec import TrialsSpec

MOST_RUNS = 10_000

Group = Literal["prior", "log_likelihood", "posterior_predictive"]


class FitSpec(TrialsSpec, TaskSpec):
    task: Literal["fit"]
    data: Data
    people: join.PeopleTable | None = omitted()
    """A table with a row for each participant, whose columns can stand in formulas, `by` and `select.where`."""
    model: AnyModel
    method: AnyMethod = DEFAULT_METHOD
    runs: Annotated[Count, Field(le=MOST_RUNS)] | None = None
    """How many simulated runs the predictions average; 0 for none. By default, the model's own number."""
    checks: Checks = Checks()
    groups: Annotated[list[Group], Field(max_length=3)] | None = omitted()
    """For a hierarchical fit, further groups for the file `draws.nc`, under ArviZ's names."""

    def sources(self) -> dict[str, Source]:
        return {"data": Source.of(self.data)} | ({join.SOURCE: Source.of(self.people.data)} if self.people else {})
