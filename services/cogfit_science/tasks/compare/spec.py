"""What a `compare` job asks for."""

from typing import Annotated, Literal

from pydantic import Field

from cogfit_science.specs.fields import Count, JobId, Source, Switch, TaskSpec


class CompareSpec(TaskSpec):
    task: Literal["compare"]
    jobs: Annotated[list[JobId], Field(min_length=2, max_length=20)]
    """The fits to compare, which are of the same trials and need not have finished."""
    folds: Annotated[Count, Field(le=100)] = 10
    """Each person's trials are split into this many folds, alike for every fit; 0 for no cross-validation."""
    evidence: Switch = True
    """Whether to estimate the log evidence of hierarchical fits, which can take as long as they did."""

    def sources(self) -> dict[str, Source]:
        return {f"jobs/{index}": Source.whole(job) for index, job in enumerate(self.jobs)}
