"""What ridge, the elastic net, the Lasso and CPM have in common, so that one validation serves them all.

Each is linear in the features, and fits the intercept and the confounds without a penalty. It is made from everyone's
`features`, a row each, and `confounds`, a column each, but learns only from the people that a call names.
"""

from typing import Literal, NamedTuple, Protocol

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.curve import Rule

Name = Literal["ridge", "elastic_net", "lasso", "cpm"]
CLOSED_FORM: tuple[Name, ...] = ("ridge", "cpm")
"""These fit one more outcome to a training set at little cost."""


class Settings(NamedTuple):
    standardize: bool = True
    lambdas: Floats | None = None
    """These descend. If they are not given, each training set has a grid of its own."""
    steps: int = 100
    ratio: float = 0.01
    """A grid has so many `steps`, and its last is this share of its first."""
    rule: Rule = "min"
    l1_ratio: float = 1.0
    threshold: float = 0.01
    """CPM takes the features whose correlation with the outcome has a p below this."""


class HeldOut(NamedTuple):
    errors: Floats
    """Each outcome has a row, with everyone's value less its prediction, in the training set or not."""
    chosen: list[Ints]
    """These features have a weight, for each outcome. The list is empty for ridge, which gives all of them one."""


class Curve(NamedTuple):
    """The cross-validation that chose a lambda."""

    lambdas: Floats
    mse: Floats
    se: Floats


class SparsePath(NamedTuple):
    """The weights that are not 0, at every lambda."""

    steps: Ints
    features: Ints
    weights: Floats
    shares: Floats
    """This share of the folds chose the same feature at the same lambda."""


class FinalModel(NamedTuple):
    weights: Floats
    """Every feature has one, on its own scale."""
    step: int = 0
    """This is the place of the chosen lambda."""
    curve: Curve | None = None
    path: SparsePath | None = None


class Estimator(Protocol):
    def hold_out(self, outcomes: Floats, inner: Ints) -> HeldOut:
        """Fit each row of `outcomes` without the people whose `inner` fold is -1, and predict it for everyone."""

    def final(self, outcome: Floats, folds: Ints) -> FinalModel:
        """Fit everyone, with the lambda that these folds choose."""

    def residuals(self, outcomes: Floats, step: int) -> Floats:
        """Fit each row of `outcomes` to everyone, at one place in its grid, and return what the fit leaves."""


def make(name: Name, features: Floats, confounds: Floats, settings: Settings) -> Estimator:
    """The estimators are imported only here, since two of them load Numba."""
    if name == "ridge":
        from cogfit_science.regression.ridge import Ridge

        return Ridge(features, confounds, settings)
    if name == "cpm":
        from cogfit_science.regression.cpm import Cpm

        return Cpm(features, confounds, settings)
    from cogfit_science.regression.lasso.elastic_net import ElasticNet

    return ElasticNet(features, confounds, settings._replace(l1_ratio=1.0) if name == "lasso" else settings)
