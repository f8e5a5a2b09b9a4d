"""The sentence that says how people were simulated."""

from cogfit_science.numerics.priors import Distribution
from cogfit_science.reporting.phrases import family_of, joined
from cogfit_science.tasks.cohorts.spec import CohortSpec


def describe_people(spec: CohortSpec) -> str:
    if not isinstance(spec.values, dict):
        return "Each simulated participant's parameters came from a table."
    values = (
        f"{name} ~ {family_of(value)}" if isinstance(value, Distribution) else f"{name} = {value:g}"
        for name, value in spec.values.items()
    )
    return f"Participants were simulated with {joined(values)}."
