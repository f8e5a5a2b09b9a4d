"""The tasks `regress` and `lasso`: predict outcomes from many features, and say honestly how well.

The first round fits the final models, the nested ones and some permutations. Later rounds add permutations for as
long as they could still show significance.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.brain import atlas
from cogfit_science.brain.edges import as_lists, as_matrix
from cogfit_science.numerics.arrays import Floats
from cogfit_science.regression.estimator import CLOSED_FORM
from cogfit_science.regression.permutation import ALPHA, permutation_p
from cogfit_science.reporting.phrases import counted
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task
from cogfit_science.tasks.regress import ceiling, figures, final, learning, nesting, scoring, tables
from cogfit_science.tasks.regress.brain_figure import glass_brain
from cogfit_science.tasks.regress.report import report_text
from cogfit_science.tasks.regress.sample import gather
from cogfit_science.tasks.regress.scoring import Row
from cogfit_science.tasks.regress.spec import Grid, PredictionSpec
from cogfit_science.tasks.regress.stored import about
from cogfit_science.tasks.regress.study import Study

_MOST_FOR_LOO = 500
_FIRST_PERMUTATIONS = 20
_REPEATS = 10
_EXCLUDED = pa.schema(dict.fromkeys(("participant", "feature", "reason"), pa.string()))


def check(spec: PredictionSpec) -> None:
    if spec.outer_folds == 1:
        raise InputError("Give 2 or more, or 0 for no nesting.", at=("outer_folds",))
    if spec.outer_folds == 0 and spec.permutations:
        raise InputError("Permutations test the nested R squared, so they need outer folds.", at=("permutations",))
    if len(set(spec.estimators)) < len(spec.estimators):
        raise InputError("An estimator is named twice.", at=("estimator",))


def _complete(spec: PredictionSpec, study: Study) -> PredictionSpec:
    families = int(study.families.max()) + 1
    kinds = {"folds": (families, "families" if families < len(study.ids) else "people")}
    kinds["outer_folds"] = kinds["folds"] if study.sites is None else (int(study.sites.max()) + 1, "sites")
    blocks, is_sparse = kinds["outer_folds"][0], not set(spec.estimators) <= set(CLOSED_FORM)
    outer = max(min(blocks, 1000 if study.site else 10), 2) if spec.outer_folds is None else spec.outer_folds
    chosen = spec.folds or ("loo" if families <= _MOST_FOR_LOO else 10)
    for field, wanted in (("folds", 2 if chosen == "loo" else chosen), ("outer_folds", outer)):
        if wanted > kinds[field][0]:
            raise InputError("There are only {} {} to put in {} folds.".format(*kinds[field], wanted), at=(field,))
    update: dict[str, Any] = {"folds": chosen, "outer_folds": outer}
    update["permutations"] = 199 * bool(outer) if spec.permutations is None else spec.permutations
    splits_vary = outer and (outer < blocks or is_sparse or spec.inner_folds)
    update["repeats"] = spec.repeats or (_REPEATS if splits_vary else 1)
    if not isinstance(spec.lambdas, Grid):
        update["lambdas"] = sorted(set(spec.lambdas), reverse=True)
    elif len(ratios := {learning.default_ratio(name) for name in spec.estimators}) == 1:
        update["lambdas"] = Grid(count=spec.lambdas.count, ratio=spec.lambdas.ratio or ratios.pop())
    if is_sparse and "ridge" not in spec.estimators:
        update["inner_folds"] = spec.inner_folds or learning.INNER_FOLDS
    regions = atlas.bare([]) if study.regions is None else study.regions
    update["network_test"] = atlas.networks_named(regions, spec.network_test, "network_test")
    spec = spec.model_copy(update=update)

    inner = spec.inner_folds or (learning.INNER_FOLDS if is_sparse else 2)
    for repeat in range(update["repeats"] * bool(outer)):
        folds = learning.outer_folds(spec, study, repeat)[np.unique(study.families, return_index=True)[1]]
        if inner > (fewest := families - np.bincount(folds).max()):
            raise InputError(f"An outer fold leaves only {fewest} to put in {inner} folds.", at=("inner_folds",))
    return spec


def plan(spec: PredictionSpec, inputs: Inputs) -> tuple[PredictionSpec, Step]:
    check(spec)
    sample = gather(spec, inputs)
    spec, study, carried = _complete(sample.spec, sample.study), sample.study, sample.study.tables()
    units, later = final.plan(spec, study) + sample.refits, 0.0
    if spec.outer_folds:
        planned = spec.permutations or 0
        first, whole = (nesting.plan(spec, study, 0, last) for last in (min(planned, _FIRST_PERMUTATIONS), planned))
        at_first, in_all = (sum(Step(units=work).seconds) for work in (first, whole))
        # Stopping early saves little if the permutations cost less than setting their folds up again.
        units, later = (units + whole, 0.0) if in_all < 2 * at_first else (units + first, in_all - at_first)
    return spec, Step(
        {"excluded": pa.Table.from_pylist(sample.roster.excluded, _EXCLUDED)},
        list(dict.fromkeys(sample.roster.warnings)),
        units,
        carried,
        carried | {"features": pa.table({"values": as_lists(sample.features)})},
        later=later,
        reading=_reading(study),
        counts={"participants": len(study.ids)},
    )


def _reading(study: Study) -> list[str]:
    lines = [
        f"{target.name} is two classes, {target.classes[0]!r} (0) and {target.classes[1]!r} (1)."
        for target in study.targets
        if target.classes
    ]
    for name, values in study.confounds.items():
        kind = "a number" if values.dtype == float else f"a factor of {counted(len(set(values)), 'level')}"
        lines.append(f"The confound {name} is {kind}.")
    return lines


def run(spec: PredictionSpec, unit: Tables, reach: Reach) -> Tables:
    if ceiling.SOUGHT in unit:
        return ceiling.run(spec.seed, unit, reach)
    shared = reach.shared()
    study, features = Study.of(shared), as_matrix(shared["features"]["values"])
    if "pieces" in unit:
        return nesting.run(spec, study, features, unit["pieces"])
    (model,) = unit["model"].to_pylist()
    return final.run(spec, study, features, model["target"], model["estimator"])


def combine(spec: PredictionSpec, results: Sequence[Tables], carried: Tables) -> Step:
    results, study, is_first = list(results), Study.of(carried), "summary" not in carried
    if is_first:
        runs = nesting.real_runs(spec, study, results) if spec.outer_folds else None
        made, summary, warnings = tables.first_round(spec, study, results, runs)
    else:
        made, summary, warnings = Tables(), carried["summary"].to_pylist(), list[str]()

    if spec.permutations:
        null = nesting.null_scores(spec, study, results)
        if not is_first:
            null = np.dstack([as_matrix(carried["null"]["scores"]).reshape(2, len(summary), -1), null])
        if not (tested := _tested(summary, null, spec.permutations)):
            more = nesting.plan(spec, study, null.shape[-1] + 1, min(3 * null.shape[-1], spec.permutations))
            state = {
                "summary": scoring.tabulate(summary),
                "null": pa.table({"scores": as_lists(null.reshape(-1, null.shape[-1]))}),
            }
            return Step(made, warnings, more, carried | state)
        summary = tested
        made["permutations"] = scoring.tabulate(
            [
                {key: row[key] for key in ("outcome", "estimator")} | {"permutation": k + 1, "r2": r2[k], "r": r[k]}
                for row, r2, r in zip(summary, *null, strict=True)
                for k in range(row["n_permutations"])
            ]
        )
    warnings += [about(row, len(summary)) + text for row in summary for text in _verdict(row)]
    return Step({"summary": scoring.tabulate(summary)} | made, warnings, figures=_figures(spec, study))


def _tested(summary: list[Row], null: Floats, planned: int) -> list[Row] | None:
    """Add each row's p, or return None if that takes more permutations. `null` has their R² and their r."""
    best, tested = np.nan_to_num(null[1], nan=-1).max(axis=0), []
    for row, null_r2 in zip(summary, null[0], strict=True):
        p, used = permutation_p(row["r2_out_of_sample"], null_r2, planned)
        r = np.nan_to_num(np.float64(row["r_out_of_sample"]), nan=-1)
        among_all = permutation_p(r, best, planned)[0] if len(summary) > 1 else p
        if p is None or among_all is None:
            return None
        tested.append(row | {"p_permutation": p, "p_adjusted": max(p, among_all), "n_permutations": used})
    return tested


def _verdict(row: Row) -> list[str]:
    r2, p, adjusted = row["r2_out_of_sample"], row["p_permutation"], row["p_adjusted"]
    if not row["n_selected"]:
        return []
    if r2 is None:
        return ["With outer_folds 0 there is only r_in_sample, which can be high on pure noise."]
    if p > ALPHA if p else r2 <= 0:
        tested = f", p = {p:.2f}" if p else ""
        return [
            f"There is no evidence that the model predicts new people (R² = {r2:.3f}{tested}), whatever r_in_sample is."
        ]
    if p and adjusted > ALPHA:
        return [f"Its p of {p:.3f} does not hold once the number of models is allowed for ({adjusted:.2f})."]
    if r2 <= 0:
        return [f"It beats chance, but its errors are larger than those of the mean (R² = {r2:.3f})."]
    return []


def _figures(spec: PredictionSpec, study: Study) -> list[str]:
    is_placed = study.regions is not None and all(study.regions[axis].null_count < len(study.regions) for axis in "xyz")
    wanted = {
        "predictions": True,
        "scores": spec.outer_folds,
        "cv": spec.estimators != ["cpm"],
        "pattern": True,
        "brain": is_placed,
    }
    return [name for name, is_drawn in wanted.items() if is_drawn]


REGRESS = Task(
    "regress",
    "Predicts outcomes from edges or any wide table by ridge, the elastic net, the Lasso or CPM, tested out of sample.",
    plan,
    report_text,
    run,
    combine,
    check=check,
    takes_model=False,
    figures={
        "predictions": figures.predictions,
        "scores": figures.scores,
        "cv": figures.cv,
        "pattern": figures.pattern,
        "brain": glass_brain,
    },
    tables=(
        *("summary", "weights", "predictions", "cv", "path", "confounds", "networks", "network_pairs", "reference"),
        *("repeats", "baselines", "differences", "sites", "permutations", "excluded"),
    ),
)
LASSO = replace(REGRESS, name="lasso", summary="Is `regress` with the Lasso, as in Rice and Stocco (2021).")
