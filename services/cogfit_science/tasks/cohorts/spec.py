"""How `simulate`, `recover` and `power` describe their people."""

from typing import Annotated

from pydantic import Discriminator, Field, Tag

from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.priors import Distribution
from cogfit_science.specs.fields import Count, Data, Number, Source, TaskSpec, Text, omitted
from cogfit_science.tasks.fitting import batching
from cogfit_science.trials.roles import Column, Units
from cogfit_science.trials.spec import Deadline

TrialCount = Annotated[Count, Field(ge=1)]


def _kind_of_value(given: object) -> str:
    return "a distribution" if isinstance(given, dict | Distribution) else "a number"


def _kind_of_values(given: object) -> str:
    return "by parameter" if isinstance(given, dict) and not {"job", "step", "table"} & set(given) else "a table"


StatedValue = Annotated[
    Annotated[Number, Tag("a number")] | Annotated[Distribution, Tag("a distribution")], Discriminator(_kind_of_value)
]
_Values = Annotated[
    Annotated[dict[Text, StatedValue], Tag("by parameter")] | Annotated[Data, Tag("a table")],
    Discriminator(_kind_of_values),
]
_SOME = Field(min_length=1, max_length=100)
_Levels = Annotated[list[Text], _SOME] | Annotated[list[Count], _SOME] | Annotated[list[Number], _SOME]
_Between = Annotated[
    Annotated[_Levels, Tag("levels")] | Annotated[Distribution, Tag("a distribution")],
    Discriminator(lambda given: "a distribution" if isinstance(given, dict | Distribution) else "levels"),
]
Factors = Annotated[dict[Text, _Levels], Field(max_length=10)]
Between = Annotated[dict[Text, _Between], Field(max_length=10)]


class CohortSpec(TaskSpec):
    model: AnyModel
    participants: Annotated[Count, Field(ge=1, le=batching.MOST_GROUPS)] | None = omitted()
    """How many people to simulate, unless `values` or `schedule` lists them."""
    values: _Values = {}
    """A number or a distribution for any parameter; or a table of people, such as a fit's estimates."""
    schedule: Data | None = omitted()
    """The trials to run, for everyone or by participant. Without it, each person gets one made up."""
    factors: Factors = {}
    """Conditions for a made-up schedule, each with its levels or numbers. The trials take the combinations in turn."""
    between: Between = {}
    """Variables that differ only between people: each with levels, which people take in turn, or a distribution."""
    deadline: Deadline | None = omitted()
    """A trial that would take longer than this many seconds has no response."""
    columns: dict[Text, Column] = {}
    """The schedule's column for each role."""
    units: Units = Units()

    def sources(self) -> dict[str, Source]:
        given = {"values": self.values, "schedule": self.schedule}
        return {field: Source.of(data) for field, data in given.items() if not isinstance(data, dict | None)}
