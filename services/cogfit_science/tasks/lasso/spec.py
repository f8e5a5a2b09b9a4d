"""What a `lasso` job asks for."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from cogfit_science.brain.atlas import POWER, AtlasSpec
from cogfit_science.people.table import PeopleSpec
from cogfit_science.regression.curve import Rule
from cogfit_science.specs.fields import Count, Data, Number, Source, Spec, Switch, TaskSpec, Text, omitted

MOST_LAMBDAS = 1000


class Features(PeopleSpec):
    data: Data
    """A connectome's `edges`, or any table with a row for each person."""
    exclude: Annotated[list[Text], Field(max_length=1000)] = []
    """Columns that are not features, besides the ids, the outcome and the covariates."""


class Outcome(PeopleSpec):
    data: Data
    column: Text | None = omitted()
    parameter: Text | None = omitted()
    """Of a fit, whose `estimates` are the data."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.column is None) == (self.parameter is None):
            raise ValueError("Give either the outcome's column, or a fit's parameter.")
        return self


class Covariates(PeopleSpec):
    data: Data | None = omitted()
    """By default, the outcome's."""
    confounds: Annotated[list[Text], Field(max_length=50)] = []
    """Regressed out of the outcome and every feature, within each training fold. A column of text is a factor."""
    family: Text | None = omitted()
    """Relatives share a fold, and are permuted together."""


class Grid(Spec):
    count: Annotated[Count, Field(ge=1, le=MOST_LAMBDAS)] = 100
    ratio: Annotated[Number, Field(ge=1e-6, lt=1)] = 0.01
    """Of the last lambda to the first, which is the least that leaves the model empty."""


def _kind_of_lambdas(given: Any) -> str:
    return "a list" if isinstance(given, list) else "a grid"


_Listed = Annotated[list[Annotated[Number, Field(ge=1e-100, le=1e100)]], Field(min_length=1, max_length=MOST_LAMBDAS)]
_Lambdas = Annotated[
    Annotated[Grid, Tag("a grid")] | Annotated[_Listed, Tag("a list")], Discriminator(_kind_of_lambdas)
]
_Folds = Annotated[
    Annotated[Literal["loo"], Tag("a word")] | Annotated[Annotated[Count, Field(ge=2)], Tag("a number")],
    Discriminator(lambda given: "a word" if isinstance(given, str) else "a number"),
]


class LassoSpec(TaskSpec):
    task: Literal["lasso"]
    features: Features
    outcome: Outcome
    covariates: Covariates | None = omitted()
    standardize: Switch = True
    lambdas: _Lambdas = Grid()
    folds: _Folds | None = None
    """Choose the final model's lambda. By default leave-one-out for up to 500 people, and otherwise 10."""
    rule: Rule = "min"
    outer_folds: Annotated[Count, Field(le=1000)] | None = None
    """For the out-of-sample r and R squared; by default 10, and 0 for none."""
    inner_folds: Annotated[Count, Field(ge=2, le=100)] = 5
    permutations: Annotated[Count, Field(le=10_000)] | None = None
    """By default 199, unless `outer_folds` is 0."""
    atlas: AtlasSpec | None = omitted()
    """For features named REGION-REGION. A connectome's edges bring their own."""
    network_test: Annotated[list[Text], Field(max_length=100)] = []
    """Networks to test together."""
    network_share: Annotated[Number, Field(gt=0, lt=1)] | None = omitted()
    """What the paper's chi-squared expects of them; by default, their share of the eligible regions."""

    def sources(self) -> dict[str, Source]:
        given = {
            "features/data": self.features.data,
            "outcome/data": self.outcome.data,
            "covariates/data": self.covariates.data if self.covariates else None,
            "atlas": None if self.atlas == POWER else self.atlas,
        }
        return {field: Source.of(data) for field, data in given.items() if data is not None}
