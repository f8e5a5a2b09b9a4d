"""What a task does for a job: plan it, run each unit, and combine the units' results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pyarrow as pa

from cogfit_science.readers.table import Dataset
from cogfit_science.spec import TaskSpec

S = TypeVar("S", bound=TaskSpec)
Tables = dict[str, pa.Table]


@dataclass(frozen=True)
class Step:
    """What planning or combining adds to a job. The job ends at the first step without units."""

    tables: Tables = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    units: list[Tables] = field(default_factory=list)


@dataclass(frozen=True)
class Task(Generic[S]):
    name: str
    plan: Callable[[S, Mapping[str, Dataset]], tuple[S, Step]]
    """Checks a seeded spec against its datasets and fills in all that it leaves out. Raises InputError."""
    run: Callable[[S, Tables], Tables]
    """Its result depends on its arguments alone."""
    combine: Callable[[S, Sequence[Tables]], Step]
    """From the results of one round of units, in their order."""
    warm_up: Callable[[], Any]
    """Compiles or loads what `run` needs, so that no job waits for it."""
