"""Failures that are told to the user in a sentence, with no traceback."""

from typing import Any


class CogfitError(Exception):
    exit_code = 1

    def __init__(self, message: str, problem: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.problem = problem or {}
        """The problem body that the service sent, if the error came from there."""


class UsageError(CogfitError):
    """Something that the user gave was wrong."""

    exit_code = 2


class IncompleteError(CogfitError):
    """A job's results were saved, but for some figures or the report."""


def from_problem(problem: dict[str, Any]) -> CogfitError:
    """Makes the exception for one of the API's problem bodies."""
    lines = [
        f"{fault['pointer']}: {fault['detail']}" if fault.get("pointer") else fault["detail"]
        for fault in problem.get("errors", [problem])
    ]
    return (UsageError if problem["status"] < 500 else CogfitError)("\n".join(lines), problem)
