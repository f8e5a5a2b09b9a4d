"""The building blocks of every job spec."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Strict, Tag, model_validator
from pydantic_core import PydanticCustomError

from cogfit_science.specs.errors import choices, quoted
from cogfit_science.specs.presets import PresetName, with_preset

LONGEST_TEXT = 200
MOST_LABELS = 50


def _storable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("Text cannot hold a NUL character or half of a surrogate pair.")
    return text


Text = Annotated[str, Field(max_length=LONGEST_TEXT), AfterValidator(_storable)]
Number = Annotated[float, Strict()]  # It is strict so that `true` is not taken for 1.
Count = Annotated[int, Strict(), Field(ge=0)]
Seed = Annotated[Count, Field(lt=2**53)]
Switch = Annotated[bool, Strict()]
Value = Switch | Annotated[int, Strict(), Field(ge=-(2**53), le=2**53)] | Number | Text | None
"""What a cell may be compared with; null stands for a missing value."""


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError(f"Give the lower end first, then a higher one; got {list(pair)}.")
    return pair


Range = Annotated[tuple[Number, Number], AfterValidator(_ordered)]


def omitted() -> Any:
    """Returns the default of an optional field that a resolved spec shows only when it is set."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                text = f"Unknown key {quoted(key)}. {choices(str(key), cls.model_fields)}"
                raise PydanticCustomError("unknown_key", "{text}", {"text": text, "key": ascii(key)[1:-1]})
        return given


class JobTable(Spec):
    """A table of another job, which need not have finished."""

    job: Text
    table: Text


class StepJob(Spec):
    """The job of another step of the same pipeline."""

    step: Text


class StepTable(Spec):
    """A table of another step of the same pipeline."""

    step: Text
    table: Text


def _kind_of_source(given: object) -> str:
    if isinstance(given, StepJob | StepTable) or (isinstance(given, dict) and "step" in given):
        return "of a step"
    return "of a job" if isinstance(given, dict | JobTable) else "an id"


Data = Annotated[
    Annotated[Text, Tag("an id")] | Annotated[JobTable, Tag("of a job")] | Annotated[StepTable, Tag("of a step")],
    Discriminator(_kind_of_source),
]
"""A dataset's id, or a job's table."""

JobId = Annotated[
    Annotated[Text, Tag("an id")] | Annotated[StepJob, Tag("of a step")],
    Discriminator(lambda given: "of a step" if isinstance(given, dict | StepJob) else "an id"),
]


class Source(NamedTuple):
    """What a job reads: a dataset, one table of a job, or a whole job. In a pipeline, a step stands for its job."""

    dataset: str | None = None
    job: str | None = None
    table: str | None = None
    step: str | None = None

    @classmethod
    def of(cls, data: str | JobTable | StepTable) -> Source:
        return cls(dataset=data) if isinstance(data, str) else cls(**dict(data))

    @classmethod
    def whole(cls, job: str | StepJob) -> Source:
        return cls(job=job) if isinstance(job, str) else cls(step=job.step)


class TaskSpec(Spec):
    task: str
    seed: Seed | None = None
    """Sets every random stream. If left out, one is drawn and recorded."""
    labels: Annotated[dict[Text, Text], Field(max_length=MOST_LABELS)] = {}
    """Your own notes on the job."""
    preset: PresetName | None = omitted()
    """A paper's settings, for whatever this spec leaves out."""

    webhook: Annotated[str, Field(max_length=2000, pattern=r"^https?://[!-~]+$")] | None = omitted()
    """A URL that gets a signed POST when the job ends. Its host must be one that the operator has listed."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: object) -> object:
        return with_preset(given) if isinstance(given, dict) else given

    def sources(self) -> dict[str, Source]:
        """Returns what the job reads, by the path to the field that names it, such as `features/data`."""
        return {}
