"""The `importance` task: ranks a fit's parameters, by one of two procedures."""

from collections.abc import Sequence
from dataclasses import replace

from cogfit_science.design.settings import anchor_cautions
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.presets import PRESETS
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.importance import decremental, figures, held_out
from cogfit_science.tasks.importance.report import report_text
from cogfit_science.tasks.importance.spec import DEFAULT_RUNS, ImportanceSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task


def plan(spec: ImportanceSpec, inputs: Inputs) -> tuple[ImportanceSpec, Step]:
    result = inputs.job("job", "fit")
    fit = FitSpec.model_validate(result.spec)
    if spec.model not in (None, fit.model):
        raise InputError("The model is that of the fit. Leave it out.", at=("model",))
    inherited = PRESETS[fit.preset].tasks.get("importance", {}) if fit.preset else {}
    procedure = spec.procedure or inherited.get("procedure", "held_out")
    runs = spec.runs or (DEFAULT_RUNS if procedure == "decremental" else None)
    spec = spec.model_copy(update={"model": fit.model, "procedure": procedure, "runs": runs})
    if len(spec.rankable) < 2:
        message = "There is nothing to rank: the fit has fewer than two free parameters that people may differ in."
        raise InputError(message, at=("job",))
    step = (held_out.plan if spec.is_held_out else decremental.plan)(spec, fit, result)
    return spec, replace(step, warnings=step.warnings + anchor_cautions(fit.model.build(), fit.model.parameters))


def run(spec: ImportanceSpec, unit: Tables, reach: Reach) -> Tables:
    return held_out.run(spec, unit, reach) if spec.is_held_out else decremental.run(spec, unit)


def combine(spec: ImportanceSpec, results: Sequence[Tables], carried: Tables) -> Step:
    step = (held_out.combine if spec.is_held_out else decremental.combine)(spec, results, carried)
    return step if step.units else replace(step, figures=list(TASK.figures))


TASK = Task(
    "importance",
    "Ranks a fit's parameters by how much of the differences between people they explain.",
    plan,
    report_text,
    run,
    combine,
    figures={"importance": figures.importance},
    tables=("ranking", "importance"),
)
