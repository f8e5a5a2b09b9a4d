"""What a task does for a job: plan it, run each unit, and combine the units' results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import pyarrow as pa

from cogfit_science.files.archive import Archive
from cogfit_science.files.table import Dataset
from cogfit_science.reporting.drawing import Drawing, Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import TaskSpec

Tables = dict[str, pa.Table]


@dataclass(frozen=True)
class Result:
    """A job that has succeeded."""

    spec: dict[str, Any]
    table: Callable[[str], pa.Table]
    file: Callable[[str], bytes]
    tables: Sequence[str] = ()
    """The names of its tables."""


@dataclass(frozen=True)
class Inputs:
    """A spec's sources, by field. A job's table comes as a dataset, and its job is there too."""

    datasets: Mapping[str, Dataset] = field(default_factory=dict)
    jobs: Mapping[str, Result] = field(default_factory=dict)

    def job(self, path: str, task: str) -> Result:
        """Returns the job in a field, which must be of that task."""
        if (actual := self.jobs[path].spec["task"]) != task:
            raise InputError(f"This must be a {task}, but its task is {actual}.", at=path.split("/"))
        return self.jobs[path]


@dataclass(frozen=True)
class Reach:
    """What is too large to copy into every unit, and is fetched by those that need it."""

    shared: Callable[[], Tables]
    files: Callable[[str], Archive]
    """Opens the files of the dataset in a field."""


@dataclass(frozen=True)
class Step:
    """What planning or combining adds to a job. The job ends at the first step without units."""

    tables: Tables = field(default_factory=dict)
    """The first table of the last step is the job's main result. A large one may be a RecordBatchReader.

    A table or file replaces an earlier step's of the same name, so that a cancelled job keeps what it had found.
    """
    warnings: list[str] = field(default_factory=list)
    units: list[Tables] = field(default_factory=list)
    carried: Tables = field(default_factory=dict)
    """What combining these units will need besides their results."""
    shared: Tables = field(default_factory=dict)
    """What any unit of the job may fetch. Only the plan gives it."""
    figures: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    alarms: list[str] = field(default_factory=list)
    """Warnings that come before all the job's others."""
    later: float = 0
    """The seconds of one core that later rounds may take."""
    reading: list[str] = field(default_factory=list)
    """Short lines on how the data were read. Only the plan gives them."""
    counts: dict[str, int] = field(default_factory=dict)
    """How much the job has to work on, such as its participants and trials. Only the plan gives them."""
    stage: str | None = None
    """What these units do, and why."""

    @property
    def seconds(self) -> list[float]:
        """Estimates how long each unit will take. One that has no `costing` is brief."""
        return [unit["cost"]["seconds"][0].as_py() if "cost" in unit else 0.0 for unit in self.units]


def costing(seconds: float) -> Tables:
    """Added to a unit, this says roughly how long it will keep a core."""
    return {"cost": pa.table({"seconds": [float(seconds)]})}


def _no_units(*_: object) -> NoReturn:
    raise AssertionError("This task plans no units.")


@dataclass(frozen=True)
class Task[S: TaskSpec]:
    name: str
    summary: str
    plan: Callable[[S, Inputs], tuple[S, Step]]
    """Checks a seeded spec against its inputs and fills in all that it leaves out. Raises InputError."""
    report_text: Callable[[S, Lookup], ReportText]
    """Writes what a finished job's report says."""
    run: Callable[[S, Tables, Reach], Tables] = _no_units
    """Runs one unit. The result depends on the arguments alone."""
    combine: Callable[[S, Sequence[Tables], Tables], Step] = _no_units
    """Makes the next step from the results of one round of units, in their order, and what their step carried.

    Each result is fetched whenever it is looked at, so that all need not be held at once.
    """
    check: Callable[[S], object] = lambda spec: None
    """Raises for the faults that need no inputs to see, so that a job which has to wait is refused at once."""
    takes_model: bool = True
    tables: Sequence[str] = field(kw_only=True)
    """Names every table that the task can make, so that a mistyped one is refused before the job has run."""
    figures: Mapping[str, Drawing] = field(default_factory=dict)

    def caption(self, figure: str) -> str:
        """A stored job may have a figure that the task no longer draws, whose name then serves."""
        return self.figures[figure].caption if figure in self.figures else figure


def concatenated(results: Sequence[Tables]) -> Tables:
    """Joins the tables that have the same name, in the order of the results."""
    fetched = list(results)
    names = dict.fromkeys(name for result in fetched for name in result)
    return {name: pa.concat_tables(result[name] for result in fetched if name in result) for name in names}
