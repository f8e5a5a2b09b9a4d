"""The sentence that says how people were simulated."""

from typing import Any

from cogfit_science.reporting import phrases
from cogfit_science.reporting.phrases import joined


def describe_people(spec: Any) -> str:
    if not isinstance(spec.values, dict):
        return "Each simulated participant's parameters came from a table."
    return (
        f"Participants were simulated with {joined(f'{k} {phrases.distribution(v)}' for k, v in spec.values.items())}."
    )
