"""The registry of tasks."""

from typing import Any

from cogfit_science.tasks import fit
from cogfit_science.tasks.protocol import Task

TASKS: dict[str, Task[Any]] = {task.name: task for task in [fit.TASK]}
JobSpec = fit.FitSpec
