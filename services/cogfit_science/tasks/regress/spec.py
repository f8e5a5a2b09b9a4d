"""What a `regress` or a `lasso` job asks for."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from cogfit_science.brain.atlas import POWER, AtlasSpec
from cogfit_science.people.table import PeopleSpec
from cogfit_science.regression.curve import Rule
from cogfit_science.regression.estimator import Name
from cogfit_science.specs.fields import Count, Data, Number, Source, Spec, Switch, TaskSpec, Text, omitted

MOST_LAMBDAS = 1000


def _one_or_several(given: object) -> str:
    return "a list" if isinstance(given, list) else "a name"


_Names = Annotated[
    Annotated[Text, Tag("a name")] | Annotated[list[Text], Field(min_length=1, max_length=20), Tag("a list")],
    Discriminator(_one_or_several),
]
_Estimators = Annotated[
    Annotated[Name, Tag("a name")] | Annotated[list[Name], Field(min_length=1, max_length=4), Tag("a list")],
    Discriminator(_one_or_several),
]


class Features(PeopleSpec):
    data: Data
    """This is a connectome's `edges`, or any table with a row for each person."""
    exclude: Annotated[list[Text], Field(max_length=1000)] = []
    """These columns are not features, and nor are the ids, the outcome and the covariates."""


class OutcomeTable(PeopleSpec):
    data: Data
    column: _Names | None = omitted()
    """This column is the outcome, or these are. One with two values is two classes."""
    parameter: _Names | None = omitted()
    """If the data are a fit's `estimates`, this parameter is the outcome, or these are."""

    @property
    def names(self) -> list[str]:
        given = self.column or self.parameter or []
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.column and self.parameter:
            raise ValueError("Give either the outcome's column, or a fit's parameter.")
        return self


class Outcome(OutcomeTable):
    ceiling: Switch = True
    """A fitted parameter is refitted on halves of the trials, whose agreement gives the ceiling on r."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not self.names:
            raise ValueError("Give either the outcome's column, or a fit's parameter.")
        return self


class Covariates(PeopleSpec):
    data: Data | None = omitted()
    """By default, the covariates are in the outcome's table."""
    confounds: Annotated[list[Text], Field(max_length=50)] = []
    """These are regressed out within each training fold. `factor(NAME)` or `numeric(NAME)` says how to read one."""
    family: Text | Literal[False] | None = omitted()
    """Relatives share a fold, and are permuted together. If left out, a column such as `Family_ID` names them."""
    site: Text | None = omitted()
    """Each site that this column names is held out whole, and people are compared within their site."""


class Grid(Spec):
    count: Annotated[Count, Field(ge=1, le=MOST_LAMBDAS)] = 100
    ratio: Annotated[Number, Field(ge=1e-6, lt=1)] | None = None
    """The last lambda is this share of the first. The default is 0.01, and for ridge a millionth."""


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


class _Prediction(TaskSpec):
    features: Features
    outcome: Outcome
    covariates: Covariates | None = omitted()
    standardize: Switch = True
    lambdas: _Lambdas = Grid()
    folds: _Folds | None = None
    """These folds choose the final lambda. The default is leave-one-out for up to 500 people, and otherwise 10."""
    rule: Rule = "min"
    outer_folds: Annotated[Count, Field(le=1000)] | None = None
    """These folds give the out-of-sample scores. The default is 10, or one for each site, and 0 turns them off."""
    inner_folds: Annotated[Count, Field(ge=2, le=100)] | None = None
    """These choose lambda within each outer fold. The default is 5, and for ridge leave-one-out."""
    repeats: Annotated[Count, Field(ge=1, le=100)] | None = None
    """The scores are means over this many random splits into folds. The default is 10."""
    permutations: Annotated[Count, Field(le=10_000)] | None = None
    """The default is 199, unless `outer_folds` is 0."""
    atlas: AtlasSpec | None = omitted()
    """The atlas describes features that are named REGION-REGION. A connectome's edges bring their own."""
    network_test: Annotated[list[Text], Field(max_length=100)] = []
    """These networks are tested together."""
    network_share: Annotated[Number, Field(gt=0, lt=1)] | None = omitted()
    """The paper's chi-squared expects this share of those networks. By default, it expects what chance gives."""

    def sources(self) -> dict[str, Source]:
        given = {
            "features/data": self.features.data,
            "outcome/data": self.outcome.data,
            "covariates/data": self.covariates.data if self.covariates else None,
            "atlas": None if self.atlas == POWER else self.atlas,
        }
        return {field: Source.of(data) for field, data in given.items() if data is not None}


class LassoSpec(_Prediction):
    task: Literal["lasso"]

    @property
    def estimators(self) -> list[Name]:
        return ["lasso"]


class RegressSpec(_Prediction):
    task: Literal["regress"]
    estimator: _Estimators = "ridge"
    """Several estimators meet the same folds, and are compared."""
    l1_ratio: Annotated[Number, Field(ge=0.01, le=1)] = 0.5
    """The elastic net gives this share of its penalty to the absolute weights. It is glmnet's alpha."""
    threshold: Annotated[Number, Field(gt=0, lt=1)] = 0.01
    """CPM takes the features whose correlation with the outcome has a p below this."""

    @property
    def estimators(self) -> list[Name]:
        return [self.estimator] if isinstance(self.estimator, str) else self.estimator


PredictionSpec = LassoSpec | RegressSpec
