"""The criteria by which fits are compared, for one participant and in total.

    aic   = 2 k - 2 L
    bic   = k ln n - 2 L
    delta = a fit's criterion - the best fit's
    se    = sqrt(n) sd_j(elpd_j - elpd*_j)

L is a participant's log-likelihood, k the number of free parameters and n the number of trials, each summed over the
participant's fits if the job had `by`. folds.py defines cv_loglik, and loo.py defines elpd_loo as the sum of elpd_j
over the trials j. se is the standard error of delta_elpd_loo: elpd*_j is the best fit's, and sd divides by n. A total
is the sum over the participants who have that criterion in every fit.

Sources: Akaike (1974), A new look at the statistical model identification, IEEE Transactions on Automatic Control 19;
Schwarz (1978), Estimating the dimension of a model, Annals of Statistics 6; and for se, Vehtari, Gelman and Gabry
(2017), Practical Bayesian model evaluation using leave-one-out cross-validation and WAIC, Statistics and Computing 27.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import nan
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats


class Criterion(NamedTuple):
    name: str
    title: str
    higher_is_better: bool


AIC = Criterion("aic", "AIC", higher_is_better=False)
BIC = Criterion("bic", "BIC", higher_is_better=False)
CV_LOGLIK = Criterion("cv_loglik", "cross-validated log-likelihood", higher_is_better=True)
ELPD_LOO = Criterion("elpd_loo", "PSIS-LOO", higher_is_better=True)
LOG_EVIDENCE = Criterion("log_evidence", "log evidence", higher_is_better=True)
"""Only a total has this, since it is not a sum over participants."""
CRITERIA = (AIC, BIC, CV_LOGLIK, ELPD_LOO, LOG_EVIDENCE)


@dataclass
class Scores:
    """How one job did on one participant's trials, or on everyone's. A number that is lacking is NaN."""

    participant: str | None
    job: str
    label: str
    n_trials: int = 0
    n_parameters: float = 0
    bic_surcharge: float = 0
    """What BIC adds because shared parameters rest on the whole study's trials."""
    loglik: float = 0.0
    criteria: dict[Criterion, float] = field(default_factory=lambda: dict.fromkeys(CRITERIA, nan))
    deltas: dict[Criterion, float] = field(default_factory=dict)
    elpd_by_trial: Floats = field(default_factory=lambda: np.zeros(0))
    se_delta_elpd_loo: float = nan
    se_log_evidence: float = nan
    n_doubtful: int | None = None
    n_best: int | None = None
    """In a total, the number of people for whom this job is best by the main criterion."""
    message: str | None = None


Contest = list[Scores]
"""Every job's scores on the same trials, in the order of the spec's jobs."""


def add_information_criteria(scores: Scores) -> None:
    scores.criteria[AIC] = 2 * scores.n_parameters - 2 * scores.loglik
    scores.criteria[BIC] = np.log(scores.n_trials) * scores.n_parameters + scores.bic_surcharge - 2 * scores.loglik


def add_deltas(contest: Contest) -> None:
    for criterion in CRITERIA:
        values = np.array([scores.criteria[criterion] for scores in contest])
        best = values.max() if criterion.higher_is_better else values.min()
        for scores, value in zip(contest, values, strict=True):
            scores.deltas[criterion] = value - best
    if _has(contest, ELPD_LOO):
        elpds = np.array([scores.elpd_by_trial for scores in contest])
        for scores, differences in zip(contest, elpds - elpds[elpds.sum(axis=1).argmax()], strict=True):
            scores.se_delta_elpd_loo = differences.std() * np.sqrt(len(differences))


def totals(people: Sequence[Contest]) -> Contest:
    complete = {criterion: [contest for contest in people if _has(contest, criterion)] for criterion in CRITERIA}
    # The counts and the log-likelihood are of the same people as the main criterion.
    counted = complete[ELPD_LOO] or complete[AIC]
    summed = [Scores(None, scores.job, scores.label, loglik=nan) for scores in people[0]]
    for index, total in enumerate(summed):
        for criterion, contests in complete.items():
            if contests:
                total.criteria[criterion] = sum(contest[index].criteria[criterion] for contest in contests)
        if parts := [contest[index] for contest in counted]:
            total.n_trials = sum(scores.n_trials for scores in parts)
            total.n_parameters = sum(scores.n_parameters for scores in parts)
            total.loglik = sum(scores.loglik for scores in parts)
        if complete[ELPD_LOO]:
            total.elpd_by_trial = np.concatenate([scores.elpd_by_trial for scores in parts])
            total.n_doubtful = sum(scores.n_doubtful or 0 for scores in parts)
    return summed


def main_criterion(summed: Contest) -> Criterion:
    """Held-out trials judge best, where there are any."""
    return next((criterion for criterion in (ELPD_LOO, CV_LOGLIK) if _has(summed, criterion)), AIC)


def add_wins(summed: Contest, people: Sequence[Contest]) -> None:
    criterion = main_criterion(summed)
    for index, total in enumerate(summed):
        total.n_best = sum(int(contest[index].deltas[criterion] == 0) for contest in people)


def _has(contest: Contest, criterion: Criterion) -> bool:
    return all(np.isfinite(scores.criteria[criterion]) for scores in contest)
