"""A pipeline: named steps that read each other's results, accepted together or not at all."""

import graphlib
from typing import Annotated, Any

from pydantic import Field

from cogfit_db import resources
from cogfit_db.requests import Once
from cogfit_db.resources import Caller, Row
from cogfit_jobs.service import Service
from cogfit_jobs.submit import Submission, parse, redirected, submit
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.specs.fields import Seed, Source, Spec, omitted
from cogfit_science.tasks.registry import JobSpec

StepName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]  # it becomes a folder's name


class PipelineSpec(Spec):
    steps: Annotated[dict[StepName, JobSpec], Field(min_length=1, max_length=50)]
    """Steps come in any order. One reads another as `{"step": NAME, "table": NAME}`, or as `"job": {"step": NAME}`."""
    seed: Seed | None = omitted()
    """This seeds each step that has no seed of its own."""


def submit_pipeline(service: Service, caller: Caller, as_written: dict[str, Any], once: Once) -> dict[str, Row]:
    pipeline = PipelineSpec.model_validate(as_written)
    ids, submissions = {name: resources.new_id("job") for name in pipeline.steps}, []
    for name in _in_order(pipeline):
        sources = pipeline.steps[name].sources().items()
        jobs_read = {field: Source(job=ids[each.step], table=each.table) for field, each in sources if each.step}
        spec = redirected(pipeline.steps[name], jobs_read)
        spec["seed"] = pipeline.seed if spec["seed"] is None else spec["seed"]
        submissions.append(Submission(parse(spec), as_written["steps"][name], ids[name], ("steps", name)))
    jobs = submit(service, caller, submissions, once)
    return {name: jobs[name] for name in ids}


def _in_order(pipeline: PipelineSpec) -> list[str]:
    needs: dict[str, list[str]] = {name: [] for name in pipeline.steps}
    for name, spec in pipeline.steps.items():
        for field, source in spec.sources().items():
            if source.step is not None and source.step not in needs:
                message = f"There is no step {quoted(source.step)}. {choices(source.step, needs)}"
                raise InputError(message, at=("steps", name, *field.split("/"), "step"))
            if source.step is not None:
                needs[name].append(source.step)
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as cycle:
        raise InputError(f"These steps wait for each other: {listed(cycle.args[1][1:])}.", at=("steps",)) from None
