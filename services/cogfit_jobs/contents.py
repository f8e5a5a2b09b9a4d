"""What a job has made so far, and how each step adds to it."""

from typing import NamedTuple, Self

from cogfit_db.resources import Row
from cogfit_science.tasks.protocol import Step


class Contents(NamedTuple):
    """These are a job's warnings, its reading and the names of its results, in the order in which users see them."""

    tables: list[str]
    warnings: list[str]
    figures: list[str]
    files: list[str]
    reading: list[str]
    stage: str | None = None
    """What it is doing now."""

    @classmethod
    def empty(cls) -> Self:
        return cls([], [], [], [], [])

    @classmethod
    def of(cls, job: Row) -> Self:
        return cls(job.tables, job.warnings, job.figures, job.files, job.reading, job.stage)

    def after(self, step: Step) -> Self:
        """Adds a step. Its tables go first, since the first of all is the main result, and so do its alarms."""
        return self._replace(
            tables=list(dict.fromkeys([*step.tables, *self.tables])),
            warnings=[*step.alarms, *self.warnings, *step.warnings],
            figures=[*self.figures, *step.figures],
            files=list(dict.fromkeys([*self.files, *step.files])),
            reading=[*self.reading, *step.reading],
            stage=step.stage,
        )
