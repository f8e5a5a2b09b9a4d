"""The registry of tasks."""

from typing import Annotated, Any

from pydantic import Field

from cogfit_science.tasks import fit, importance, recover, simulate
from cogfit_science.tasks.protocol import Task

_TASKS: list[Task[Any]] = [fit.TASK, simulate.TASK, recover.TASK, importance.TASK]

TASKS = {task.name: task for task in _TASKS}
JobSpec = Annotated[
    fit.FitSpec | simulate.SimulateSpec | recover.RecoverSpec | importance.ImportanceSpec, Field(discriminator="task")
]
