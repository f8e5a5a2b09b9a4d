"""The sentence that says how people were simulated."""

from cogfit_science.numerics.priors import Distribution
from cogfit_science.reporting.phrases import family_of, joined
from cogfit_science.tasks.cohorts.spec import CohortSpec


def describe_people(spec: CohortSpec) -> str:
    variables = (
        f"{name} ~ {family_of(given)}" if isinstance(given, Distribution) else f"{name} ({', '.join(map(str, given))})"
        for name, given in spec.between.items()
    )
    between = f" They differed in {joined(variables)}." * bool(spec.between)
    if not isinstance(spec.values, dict):
        return f"Each simulated participant's parameters came from a table.{between}"
    values = (
        f"{name} ~ {family_of(value)}" if isinstance(value, Distribution) else f"{name} = {value:g}"
        for name, value in spec.values.items()
    )
    return f"Participants were simulated with {joined(values)}.{between}"
