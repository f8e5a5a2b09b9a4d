"""The `lasso` task: predicts an outcome from many features, and says honestly how well.

The first round fits the final model, the nested one and a few permutations. Later rounds add
permutations for as long as they could still show significance.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.brain import atlas
from cogfit_science.brain.edges import as_lists
from cogfit_science.numerics.arrays import Ints
from cogfit_science.numerics.streams import stream
from cogfit_science.regression import folds
from cogfit_science.regression.confounds import adjusted
from cogfit_science.regression.curve import r_squared
from cogfit_science.regression.permutation import ALPHA, permutation_p
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.lasso import figures, tables, units
from cogfit_science.tasks.lasso.brain_figure import glass_brain
from cogfit_science.tasks.lasso.report import report_text
from cogfit_science.tasks.lasso.sample import gather
from cogfit_science.tasks.lasso.spec import LassoSpec
from cogfit_science.tasks.protocol import Inputs, Step, Tables, Task

_MOST_FOR_LOO = 500
_FIRST_PERMUTATIONS = 20
_EXCLUDED = pa.schema(dict.fromkeys(("participant", "feature", "reason"), pa.string()))


def check(spec: LassoSpec) -> None:
    if spec.outer_folds == 1:
        raise InputError("Give 2 or more, or 0 for no nesting.", at=("outer_folds",))
    if spec.outer_folds == 0 and spec.permutations:
        raise InputError("Permutations test the nested R squared, so they need outer folds.", at=("permutations",))


def _complete(spec: LassoSpec, families: Ints) -> LassoSpec:
    count, what = int(families.max()) + 1, "families" if np.bincount(families).max() > 1 else "people"
    outer = min(10, count) if spec.outer_folds is None else spec.outer_folds
    chosen = spec.folds or ("loo" if count <= _MOST_FOR_LOO else 10)
    for field, wanted in (("folds", 2 if chosen == "loo" else chosen), ("outer_folds", outer)):
        if wanted > count:
            raise InputError(f"There are only {count} {what} to put in {wanted} folds.", at=(field,))
    update: dict[str, Any] = {"folds": chosen, "outer_folds": outer}
    update["permutations"] = 199 * bool(outer) if spec.permutations is None else spec.permutations
    update["lambdas"] = sorted(set(spec.lambdas), reverse=True) if isinstance(spec.lambdas, list) else spec.lambdas
    return spec.model_copy(update=update)


def plan(spec: LassoSpec, inputs: Inputs) -> tuple[LassoSpec, Step]:
    check(spec)
    sample = gather(spec, inputs)
    spec, families = _complete(sample.spec, sample.families), sample.families
    regions = atlas.bare([]) if sample.regions is None else sample.regions
    spec = spec.model_copy(update={"network_test": atlas.networks_named(regions, spec.network_test, "network_test")})
    assert spec.seed is not None

    people = {"participant": sample.ids, "outcome": sample.outcome, "family": families}
    people["adjusted"] = adjusted(sample.outcome, sample.confounds)
    people["fold"] = (
        folds.assign(families, spec.folds, stream(spec.seed, "folds")) if isinstance(spec.folds, int) else families
    )
    if spec.outer_folds:
        people["outer_fold"] = outer = folds.assign(families, spec.outer_folds, stream(spec.seed, "outer"))
        fewest = min(len(set(families[outer != fold])) for fold in range(spec.outer_folds))
        if spec.inner_folds > fewest:
            raise InputError(
                f"An outer fold leaves only {fewest} to put in {spec.inner_folds} folds.", at=("inner_folds",)
            )
    ends = {} if sample.ends is None else {"first": sample.ends[0], "second": sample.ends[1]}
    carried = {
        "people": pa.table(people),
        "features": pa.table({"feature": sample.names, **ends}),
        "terms": sample.terms,
        "notes": pa.table({"json": [json.dumps(sample.notes)]}),
    } | ({"regions": regions} if ends else {})
    shared = {
        "people": carried["people"],
        "features": pa.table({"values": as_lists(sample.features)}),
        "confounds": pa.table({str(k): column for k, column in enumerate(sample.confounds.T)}),
    }
    first = range(min(spec.permutations or 0, _FIRST_PERMUTATIONS) + 1)
    work = units.cross_validation(carried) + (units.nesting(spec, carried, first) if spec.outer_folds else [])
    excluded = {"excluded": pa.Table.from_pylist(sample.roster.excluded, _EXCLUDED)}
    later = ((spec.permutations or 0) - first[-1]) * (spec.outer_folds or 0) * units.split_seconds(spec, carried)
    return spec, Step(excluded, sample.roster.warnings, work, carried, shared, later=later)


def combine(spec: LassoSpec, results: Sequence[Tables], carried: Tables) -> Step:
    results, null = list(results), np.empty(0)
    if "summary" in carried:
        made, summary, warnings = Tables(), carried["summary"].to_pylist()[0], list[str]()
        null = carried["null"]["r2"].to_numpy()
    else:
        made, summary, warnings = tables.final_model(spec, results, carried)
        placed = {"x_1", "y_1", "z_1"} <= set(made["weights"].column_names)
        carried = carried | {"figures": pa.table({"name": ["predictions", "cv", *["brain"] * placed]})}

    if spec.permutations:
        nested = tables.joined(results, "nested")
        numbers, targets, errors = (nested[name].to_numpy() for name in ("permutation", "target", "error"))
        null = np.append(
            null, [r_squared(targets[numbers == k], errors[numbers == k]) for k in np.setdiff1d(numbers, [0])]
        )
        p, used = permutation_p(summary["r2_out_of_sample"], null, spec.permutations)
        if p is None:
            more = range(len(null) + 1, min(3 * len(null), spec.permutations) + 1)
            carried = carried | {
                "summary": pa.Table.from_pylist([summary], tables.SUMMARY),
                "null": pa.table({"r2": null}),
            }
            return Step(made, warnings, units.nesting(spec, carried, more), carried)
        summary |= {"p_permutation": p, "n_permutations": used}
        made["permutations"] = pa.table({"permutation": range(1, used + 1), "r2": null[:used]})
    made = {"summary": pa.Table.from_pylist([summary], tables.SUMMARY)} | made
    return Step(made, warnings + _verdict(summary), figures=carried["figures"]["name"].to_pylist())


def _verdict(summary: dict[str, Any]) -> list[str]:
    r2, p = summary.get("r2_out_of_sample"), summary.get("p_permutation")
    if not summary["n_selected"]:
        return []
    if r2 is None:
        return ["With outer_folds 0 there is only r_in_sample, which can be high on pure noise."]
    if r2 <= 0 or (p or 0) > ALPHA:
        tested = f", p = {p:.2f}" if p else ""
        return [
            f"There is no evidence that the model predicts new people (R² = {r2:.3f}{tested}), whatever r_in_sample is."
        ]
    return []


TASK = Task(
    "lasso",
    "Predicts an outcome from edges or any wide table, with nested cross-validation and a permutation test.",
    plan,
    report_text,
    units.run,
    combine,
    check=check,
    takes_model=False,
    figures={"predictions": figures.predictions, "cv": figures.cv, "brain": glass_brain},
    tables=("summary", "weights", "predictions", "cv", "path", "confounds", "networks", "permutations", "excluded"),
)
