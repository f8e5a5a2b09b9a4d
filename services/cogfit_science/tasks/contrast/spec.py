"""What a `contrast` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.specs.fields import JobId, Source, TaskSpec, Text

_Expression = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]


class ContrastSpec(TaskSpec):
    task: Literal["contrast"]
    job: JobId
    """A hierarchical fit, which need not have finished."""
    contrasts: Annotated[dict[Text, _Expression], Field(min_length=1, max_length=100)]
    """By name, arithmetic on the population's cells and terms, such as `B[emphasis=speed] - B[emphasis=accuracy]`."""

    def sources(self) -> dict[str, Source]:
        return {"job": Source.whole(self.job)}
