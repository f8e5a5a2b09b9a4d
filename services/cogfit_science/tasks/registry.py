"""The registry of tasks."""

from typing import Annotated, Any

from pydantic import Field

from cogfit_science.tasks.compare.spec import CompareSpec
from cogfit_science.tasks.compare.task import TASK as COMPARE
from cogfit_science.tasks.connectome.spec import ConnectomeSpec
from cogfit_science.tasks.connectome.task import TASK as CONNECTOME
from cogfit_science.tasks.contrast.spec import ContrastSpec
from cogfit_science.tasks.contrast.task import TASK as CONTRAST
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.effects.task import TASK as EFFECTS
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fit.task import TASK as FIT
from cogfit_science.tasks.importance.spec import ImportanceSpec
from cogfit_science.tasks.importance.task import TASK as IMPORTANCE
from cogfit_science.tasks.power.spec import PowerSpec
from cogfit_science.tasks.power.task import TASK as POWER
from cogfit_science.tasks.predict.spec import PredictSpec
from cogfit_science.tasks.predict.task import TASK as PREDICT
from cogfit_science.tasks.protocol import Task
from cogfit_science.tasks.recover.spec import RecoverSpec
from cogfit_science.tasks.recover.task import TASK as RECOVER
from cogfit_science.tasks.regress.spec import LassoSpec, RegressSpec
from cogfit_science.tasks.regress.task import LASSO, REGRESS
from cogfit_science.tasks.reliability.spec import ReliabilitySpec
from cogfit_science.tasks.reliability.task import TASK as RELIABILITY
from cogfit_science.tasks.simulate.spec import SimulateSpec
from cogfit_science.tasks.simulate.task import TASK as SIMULATE

_TASKS: list[Task[Any]] = [
    *(FIT, SIMULATE, RECOVER, IMPORTANCE, COMPARE, CONTRAST, RELIABILITY, POWER, EFFECTS),
    *(CONNECTOME, REGRESS, LASSO, PREDICT),
]

TASKS = {task.name: task for task in _TASKS}
JobSpec = Annotated[
    FitSpec
    | SimulateSpec
    | RecoverSpec
    | ImportanceSpec
    | CompareSpec
    | ContrastSpec
    | ReliabilitySpec
    | PowerSpec
    | EffectsSpec
    | ConnectomeSpec
    | RegressSpec
    | LassoSpec
    | PredictSpec,
    Field(discriminator="task"),
]
