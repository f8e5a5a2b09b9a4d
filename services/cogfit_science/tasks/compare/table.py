"""The table `comparison`: each person's criteria under each fit, and their totals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.specs.errors import quoted
from cogfit_science.tasks.compare import loo
from cogfit_science.tasks.compare.spec import CompareSpec
from cogfit_science.tasks.protocol import Step, Tables, concatenated

_CRITERIA = {"aic": 1, "bic": 1, "cv_loglik": -1, "elpd_loo": -1}  # with the sign that makes less better
_SCHEMA = pa.schema(
    {
        "participant": pa.string(),
        "job": pa.string(),
        "label": pa.string(),
        "n_trials": pa.int64(),
        "n_parameters": pa.int64(),
    }
    | dict.fromkeys(["loglik", *_CRITERIA, *(f"delta_{name}" for name in _CRITERIA)], pa.float64())
    | {"se_delta_elpd_loo": pa.float64(), "n_doubtful": pa.int64(), "message": pa.string()}
)
People = dict[str, dict[int, dict[str, Any]]]
"""Rows, by participant and fit."""


def _summed(spec: CompareSpec, fits: pa.Table) -> People:
    """Over each person's groups."""
    people: People = {}
    for row in fits.to_pylist():
        blank = {"participant": row["participant"], "job": row["job"], "label": row["label"], "message": None}
        sums = {
            "elpd_loo": np.nan,
            "n_trials": 0,
            "n_parameters": 0,
            "loglik": 0.0,
            "cv_loglik": 0.0 if spec.folds else np.nan,
        }
        own = people.setdefault(row["participant"], {}).setdefault(row["index"], blank | sums)
        own["n_trials"] += row["n_trials"]
        own["n_parameters"] += row["n_parameters"] or 0
        if row["n_trials"] and row["loglik"] is None:
            own |= {"loglik": np.nan, "cv_loglik": np.nan, "message": row["message"]}
        own["loglik"] += row["loglik"] or 0
    return people


def _add_held_out(people: People, found: Tables) -> dict[tuple[str, int], Floats]:
    """Returns each trial's elpd, by participant and fit, where there is one."""
    by_trial = {}
    if "loo" in found:
        ordered = found["loo"].sort_by("trial").group_by(["participant", "index"], use_threads=False)
        for row in ordered.aggregate([("elpd", "list"), ("shape", "list")]).to_pylist():
            by_trial[row["participant"], row["index"]] = elpd = np.array(row["elpd_list"])
            doubtful = int((np.array(row["shape_list"]) > loo.DOUBTFUL).sum())
            people[row["participant"]][row["index"]] |= {
                "elpd_loo": elpd.sum(),
                "n_doubtful": doubtful,
                "message": None,
            }
    for row in found["held_out"].to_pylist() if "held_out" in found else ():
        own = people[row["participant"]][row["index"]]
        own["cv_loglik"] += row["cv_loglik"]
        own["message"] = own["message"] or row["message"]
    return by_trial


def combine(spec: CompareSpec, results: Sequence[Tables], carried: Tables) -> Step:
    people = _summed(spec, carried["fits"])
    by_trial = _add_held_out(people, concatenated(results))
    each = [list(own.values()) for own in people.values() if len(own) == len(spec.jobs) and own[0]["n_trials"]]
    for row in (row for rows in each for row in rows):
        row["aic"] = 2 * row["n_parameters"] - 2 * row["loglik"]
        row["bic"] = np.log(row["n_trials"]) * row["n_parameters"] - 2 * row["loglik"]

    totals = [row | {"participant": None, "message": None} for row in each[0]]
    for name in ("n_trials", "n_parameters", "loglik", *_CRITERIA):
        # A total is over the people who have that figure in every fit.
        judged_by = name if name in _CRITERIA else "elpd_loo" if by_trial else "loglik"
        whole = [rows for rows in each if np.isfinite([row[judged_by] for row in rows]).all()]
        for index, total in enumerate(totals):
            total[name] = sum(rows[index][name] for rows in whole) if whole else np.nan
    for rows in (totals, *each):
        for name, sign in _CRITERIA.items():
            best = sign * np.min([sign * row[name] for row in rows])
            for row in rows:
                row[f"delta_{name}"] = row[name] - best
    if by_trial:
        loo.add_spreads(
            totals, [rows for rows in each if np.isfinite([row["elpd_loo"] for row in rows]).all()], by_trial
        )
    table = [{k: None if v != v else v for k, v in row.items()} for rows in (totals, *each) for row in rows]
    faults = [f"{quoted(row['participant'])} in {row['job']}: {row['message']}" for row in table if row["message"]]
    warnings = [f"{len(faults):,} figures are missing, and the totals leave those people out. {' '.join(faults[:5])}"]
    warnings = warnings if faults else []
    if doubtful := max(int(total.get("n_doubtful") or 0) for total in totals):
        warnings.append(
            f"Up to {doubtful:,} trials of a fit sway it too much for their elpd_loo to be exact (Pareto k > 0.7)."
        )
    return Step({"comparison": pa.Table.from_pylist(table, _SCHEMA)}, warnings)
