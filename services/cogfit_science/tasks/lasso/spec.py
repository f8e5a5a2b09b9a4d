"""What a `lasso` job asks for."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from cogfit_science.brain.atlas import POWER, AtlasSpec
from cogfit_science.people.table import PeopleSpec
from cogfit_science.regression.curve import Rule
from cogfit_science.specs.fields import Count, Data, Number, Source, Spec, Switch, TaskSpec, Text, omitted

MOST_LAMBDAS = 1000


class Features(PeopleSpec):
    data: Data
    """This is a connectome's `edges`, or any table with a row for each person."""
    exclude: Annotated[list[Text], Field(max_length=1000)] = []
    """These columns are not features, and nor are the ids, the outcome and the covariates."""


class Outcome(PeopleSpec):
    data: Data
    column: Text | None = omitted()
    parameter: Text | None = omitted()
    """If the data are a fit's `estimates`, this parameter is the outcome."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.column is None) == (self.parameter is None):
            raise ValueError("Give either the outcome's column, or a fit's parameter.")
        return self


class Covariates(PeopleSpec):
    data: Data | None = omitted()
    """By default, the covariates are in the outcome's table."""
    confounds: Annotated[list[Text], Field(max_length=50)] = []
    """These are regressed out of the outcome and the features within each training fold. One of text is a factor."""
    family: Text | None = omitted()
    """This column names each person's family. Relatives share a fold, and are permuted together."""


class Grid(Spec):
    count: Annotated[Count, Field(ge=1, le=MOST_LAMBDAS)] = 100
    ratio: Annotated[Number, Field(ge=1e-6, lt=1)] = 0.01
    """The last lambda is this share of the first, which is the least that leaves the model empty."""


def _kind_of_lambdas(given: object) -> str:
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
    """These folds choose the final lambda. The default is leave-one-out for up to 500 people, and otherwise 10."""
    rule: Rule = "min"
    outer_folds: Annotated[Count, Field(le=1000)] | None = None
    """These folds give the out-of-sample r and R squared. The default is 10, and 0 turns them off."""
    inner_folds: Annotated[Count, Field(ge=2, le=100)] = 5
    permutations: Annotated[Count, Field(le=10_000)] | None = None
    """The default is 199, unless `outer_folds` is 0."""
    atlas: AtlasSpec | None = omitted()
    """The atlas describes features that are named REGION-REGION. A connectome's edges bring their own."""
    network_test: Annotated[list[Text], Field(max_length=100)] = []
    """These networks are tested together."""
    network_share: Annotated[Number, Field(gt=0, lt=1)] | None = omitted()
    """The paper's chi-squared expects this share of those networks. The default is theirs of the eligible regions."""

    def sources(self) -> dict[str, Source]:
        given = {
            "features/data": self.features.data,
            "outcome/data": self.outcome.data,
            "covariates/data": self.covariates.data if self.covariates else None,
            "atlas": None if self.atlas == POWER else self.atlas,
        }
        return {field: Source.of(data) for field, data in given.items() if data is not None}
