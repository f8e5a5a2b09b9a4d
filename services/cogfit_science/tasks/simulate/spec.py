"""What a `simulate` job asks for."""

from typing import Literal

from cogfit_science.specs.fields import omitted
from cogfit_science.tasks.cohorts.spec import CohortSpec, TrialCount


class SimulateSpec(CohortSpec):
    task: Literal["simulate"]
    trials: TrialCount | None = omitted()
    """How many trials each person runs, unless a schedule is given; by default 80."""
