"""The table `comparison`: each participant's criteria under each job, and their totals."""

from collections.abc import Sequence
from math import nan

import numpy as np
import pyarrow as pa

from cogfit_science.specs.errors import quoted
from cogfit_science.tasks.compare import across_people, criteria, evidence, loo
from cogfit_science.tasks.compare.criteria import CRITERIA, CV_LOGLIK, ELPD_LOO, Contest, Scores
from cogfit_science.tasks.compare.spec import CompareSpec
from cogfit_science.tasks.protocol import Step, Tables

_People = dict[str, dict[int, Scores]]
"""Scores by participant, and then by the job's place in the spec."""


def combine(spec: CompareSpec, results: Sequence[Tables], carried: Tables) -> Step:
    people = _sum_fits(spec, carried["fits"])
    of_terms, of_evidence = [], []
    for result in results:
        if across_people.is_part(result):
            of_terms.append(result)
        elif evidence.is_part(result):
            of_evidence.append(result)
        elif spec.folds:
            _add_folds(people, result["held_out"])
        else:
            _add_loo(people, result["loo"])
    contests = [list(jobs.values()) for jobs in people.values() if len(jobs) == len(spec.jobs) and jobs[0].n_trials]
    for contest in contests:
        for scores in contest:
            criteria.add_information_criteria(scores)
    totals = criteria.totals(contests)
    on_evidence = evidence.add(totals, of_evidence)
    for contest in (totals, *contests):
        criteria.add_deltas(contest)
    criteria.add_wins(totals, contests)
    rows = [scores for contest in (totals, *contests) for scores in contest]
    tests = across_people.tabulate(totals, contests, of_terms, carried)
    return Step({"comparison": _tabulate(rows), "across_people": tests}, _warnings(totals, rows) + on_evidence)


def _sum_fits(spec: CompareSpec, fits: pa.Table) -> _People:
    """Sums over each participant's fits, of which a job with `by` has several."""
    people: _People = {}
    for fit in fits.to_pylist():
        blank = Scores(fit["participant"], fit["job"], fit["label"])
        blank.criteria[CV_LOGLIK] = 0.0 if spec.folds else nan
        scores = people.setdefault(fit["participant"], {}).setdefault(fit["index"], blank)
        scores.n_trials += fit["n_trials"]
        scores.n_parameters += fit["n_parameters"] or 0
        scores.bic_surcharge += fit.get("bic_surcharge") or 0
        scores.loglik += fit["loglik"] or 0
        if fit["n_trials"] and fit["loglik"] is None:
            scores.loglik, scores.criteria[CV_LOGLIK], scores.message = nan, nan, fit["message"]
    return people


def _add_folds(people: _People, held_out: pa.Table) -> None:
    for fit in held_out.to_pylist():
        scores = people[fit["participant"]][fit["index"]]
        scores.criteria[CV_LOGLIK] += fit["cv_loglik"]
        scores.message = scores.message or fit["message"]


def _add_loo(people: _People, by_trial: pa.Table) -> None:
    grouped = by_trial.sort_by("trial").group_by(["participant", "index"], use_threads=False)
    for fit in grouped.aggregate([("elpd", "list"), ("shape", "list")]).to_pylist():
        scores = people[fit["participant"]][fit["index"]]
        scores.elpd_by_trial = np.array(fit["elpd_list"])
        scores.criteria[ELPD_LOO] = scores.elpd_by_trial.sum()
        scores.n_doubtful = sum(shape > loo.DOUBTFUL for shape in fit["shape_list"])
        scores.message = None


def _tabulate(rows: Sequence[Scores]) -> pa.Table:
    def numbers(values: list[float]) -> pa.Array:
        return pa.array(values, pa.float64(), from_pandas=True)

    # A total that is over nobody has no counts.
    is_empty = np.array([not row.n_trials for row in rows])
    return pa.table(
        {
            "participant": pa.array([row.participant for row in rows], pa.string()),
            "job": [row.job for row in rows],
            "label": [row.label for row in rows],
            "n_trials": pa.array([row.n_trials for row in rows], pa.int64(), is_empty),
            "n_parameters": pa.array([round(row.n_parameters, 6) for row in rows], pa.float64(), is_empty),
            "loglik": numbers([row.loglik for row in rows]),
            **{criterion.name: numbers([row.criteria[criterion] for row in rows]) for criterion in CRITERIA},
            **{f"delta_{criterion.name}": numbers([row.deltas[criterion] for row in rows]) for criterion in CRITERIA},
            "se_delta_elpd_loo": numbers([row.se_delta_elpd_loo for row in rows]),
            "se_log_evidence": numbers([row.se_log_evidence for row in rows]),
            "n_doubtful": pa.array([row.n_doubtful for row in rows], pa.int64()),
            "n_best": pa.array([row.n_best for row in rows], pa.int64()),
            "message": pa.array([row.message for row in rows], pa.string()),
        }
    )


def _warnings(totals: Contest, rows: Sequence[Scores]) -> list[str]:
    warnings = []
    if faults := [f"{quoted(row.participant)} in {row.job}: {row.message}" for row in rows if row.message]:
        warnings.append(
            f"{len(faults):,} figures are missing, and the totals leave those people out. {' '.join(faults[:5])}"
        )
    if doubtful := max(total.n_doubtful or 0 for total in totals):
        warnings.append(
            f"Up to {doubtful:,} trials of a fit sway it too much for their elpd_loo to be exact "
            f"(Pareto k > {loo.DOUBTFUL})."
        )
    return warnings
