"""What a `predict` job asks for."""

from typing import Literal

from cogfit_science.people.table import PeopleSpec
from cogfit_science.regression.estimator import Name
from cogfit_science.specs.fields import Data, JobId, Source, Switch, TaskSpec, omitted
from cogfit_science.tasks.regress.spec import Features, OutcomeTable


class NewCovariates(PeopleSpec):
    data: Data


class PredictSpec(TaskSpec):
    task: Literal["predict"]
    job: JobId
    """This job must be a `regress` or a `lasso`, and need not have finished."""
    estimator: Name | None = omitted()
    """By default, each of the job's estimators predicts."""
    features: Features
    covariates: NewCovariates | None = omitted()
    """This table has the new people's confounds, if the model had any. By default it is the outcome's."""
    outcome: OutcomeTable | None = omitted()
    """The predictions are scored against this. By default, its columns are named as the model's outcomes were."""
    ids_reused: Switch | None = omitted()
    """If true, someone with the id of a person whom the model was fitted to may be another person."""

    def sources(self) -> dict[str, Source]:
        tables = {"features": self.features, "covariates": self.covariates, "outcome": self.outcome}
        return {"job": Source.whole(self.job)} | {
            f"{field}/data": Source.of(table.data) for field, table in tables.items() if table
        }
