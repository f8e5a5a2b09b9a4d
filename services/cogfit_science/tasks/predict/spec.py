"""What a `predict` job asks for."""

from typing import Literal

from cogfit_science.people.table import PeopleSpec
from cogfit_science.specs.fields import Data, JobId, Source, TaskSpec, omitted
from cogfit_science.tasks.lasso.spec import Features


class NewCovariates(PeopleSpec):
    data: Data


class PredictSpec(TaskSpec):
    task: Literal["predict"]
    job: JobId
    """This job must be a lasso, and need not have finished."""
    features: Features
    covariates: NewCovariates | None = omitted()
    """This table has the new people's confounds, if the lasso had any."""

    def sources(self) -> dict[str, Source]:
        covariates = {"covariates/data": Source.of(self.covariates.data)} if self.covariates else {}
        return {"job": Source.whole(self.job), "features/data": Source.of(self.features.data), **covariates}
