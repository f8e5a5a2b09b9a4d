"""What a `reliability` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.specs.fields import Count, JobId, Source, Switch, TaskSpec, Text


class ReliabilitySpec(TaskSpec):
    task: Literal["reliability"]
    job: JobId
    """A fit, which need not have finished."""
    across: Text | None = None
    """One of the fit's `by` columns, such as `session`. Without it, random halves of the trials are compared."""
    splits: Annotated[Count, Field(ge=1, le=100)] = 4
    """How many times each fit's trials are split into halves."""
    remedies: Switch = True
    """Whether to try if sharing one unreliable parameter mends another."""

    def sources(self) -> dict[str, Source]:
        return {"job": Source.whole(self.job)}
