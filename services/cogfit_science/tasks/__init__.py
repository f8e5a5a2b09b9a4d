"""The registry of tasks."""

from typing import Annotated, Any

from pydantic import Field

from cogfit_science.tasks import compare, connectome, effects, fit, importance, lasso, predict, recover, simulate
from cogfit_science.tasks.protocol import Task

_TASKS: list[Task[Any]] = [
    fit.TASK,
    simulate.TASK,
    recover.TASK,
    importance.TASK,
    compare.TASK,
    effects.TASK,
    connectome.TASK,
    lasso.TASK,
    predict.TASK,
]

TASKS = {task.name: task for task in _TASKS}
JobSpec = Annotated[
    fit.FitSpec
    | simulate.SimulateSpec
    | recover.RecoverSpec
    | importance.ImportanceSpec
    | compare.CompareSpec
    | effects.EffectsSpec
    | connectome.ConnectomeSpec
    | lasso.LassoSpec
    | predict.PredictSpec,
    Field(discriminator="task"),
]
