"""The `compare` task: which of several fits of the same trials does best, by AIC, BIC, cross-validation or PSIS-LOO."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from cogfit_science.accounts import analyses as accounts
from cogfit_science.arrays import Floats, Ints, scored
from cogfit_science.errors import InputError, listed, quoted
from cogfit_science.methods import METHODS
from cogfit_science.methods.optimise import OptimiseSpec
from cogfit_science.models.design import survey
from cogfit_science.models.protocol import evaluate
from cogfit_science.readers.trials import from_table, grouped_trials
from cogfit_science.spec import Count, JobId, Source, TaskSpec
from cogfit_science.streams import stream
from cogfit_science.tasks import groups, loo
from cogfit_science.tasks.attempts import Attempts
from cogfit_science.tasks.fit import FitSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Step, Tables, Task, concatenated

_SCORED_BY = ("participant", "rt", "correct", "deadline", "rt_min", "rt_max", "scored", "onset", "item")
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


class CompareSpec(TaskSpec):
    task: Literal["compare"]
    jobs: Annotated[list[JobId], Field(min_length=2, max_length=20)]
    """Fits of the same trials, which need not have finished."""
    folds: Annotated[Count, Field(le=100)] = 10
    """Each person's trials are split into so many, alike for every fit; 0 for no cross-validation."""

    def sources(self) -> dict[str, Source]:
        return {f"jobs/{index}": Source.whole(job) for index, job in enumerate(self.jobs)}


def check(spec: CompareSpec) -> None:
    if spec.folds == 1:
        raise InputError("Give 2 or more, or 0 for no cross-validation.", at=("folds",))


def plan(spec: CompareSpec, inputs: Inputs) -> tuple[CompareSpec, Step]:
    check(spec)
    assert spec.seed is not None
    units, fits, first, choices, kinds = [], [], None, set[int](), set[bool]()
    for index, job in enumerate(spec.jobs):
        result = inputs.job(f"jobs/{index}", "fit")
        fit, trials = _fit_of(result, index), result.table("trials")
        others = {*fit.by, *survey.wanted(fit.model).keys() - {role.name for role in fit.model.build().trials.roles}}
        compared = trials.select([name for name in _SCORED_BY if name in trials.column_names and name not in others])
        if len(choices := choices | {max(fit.model.build().accumulators, 2)}) > 1:
            message = "One fit predicts which of several errors was made, and another only that one was."
            raise InputError(f"{message} Their likelihoods cannot be compared.", at=("jobs", index))
        order = pc.sort_indices(compared, [(name, "ascending") for name in compared.column_names]).to_numpy()
        first = first or compared.take(order)
        _require_same(first, compared.take(order), index)
        label = ", ".join(fit.labels.values()) or _describe(fit)
        fits += [
            row | {"index": index, "job": job, "label": label}
            for row in result.table("fits")
            .select(["participant", "n_trials", "n_parameters", "loglik", "message"])
            .to_pylist()
        ]
        if len(kinds := kinds | {fit.method.name == "bayes"}) > 1:
            raise InputError("A fit by bayes can be compared only with others by bayes.", at=("jobs", index))
        if fit.method.name == "bayes":
            units += loo.units(fit, index, trials.append_column("fold", pa.array(np.argsort(order))), result)
        elif spec.folds:
            trials = trials.append_column("fold", pa.array(_folds(spec, first)[np.argsort(order)]))
            units += _units(spec, fit, index, trials, result.table("fits"))
    carried = {"fits": pa.Table.from_pylist(fits)}
    spec = spec.model_copy(update={"folds": 0}) if True in kinds else spec
    return spec, Step(units=units, carried=carried) if units else combine(spec, [], carried)


def _describe(fit: FitSpec) -> str:
    name = " ".join([fit.model.name, *(f"by {name}" for name in fit.by)])
    return ", ".join(
        [name, *(f"{p} {setting.formula}" for p, setting in fit.model.parameters.items() if setting.varies)]
    )


def _fit_of(result: Result, index: int) -> FitSpec:
    fit = FitSpec.model_validate(result.spec)
    if fit.method.name == "bayes":
        return fit
    if not isinstance(fit.method, OptimiseSpec):
        raise InputError(f"A fit by {fit.method.name} has no likelihood to compare.", at=("jobs", index))
    return fit.model_copy(update={"method": fit.method.model_copy(update={"intervals": False})})


def _require_same(first: pa.Table, other: pa.Table, index: int) -> None:
    if first.column_names != other.column_names:
        difference = f"only one of them has {listed(sorted({*first.column_names} ^ {*other.column_names}))}"
    elif len(first) != len(other):
        difference = f"that has {len(first):,}, and this {len(other):,}"
    elif not first.equals(other):
        difference = f"they differ in {listed(name for name in first.column_names if first[name] != other[name])}"
    else:
        return
    raise InputError(f"This fit is not of the same trials as the first: {difference}.", at=("jobs", index))


def _folds(spec: CompareSpec, ordered: pa.Table) -> Ints:
    """Each person's trials take turns through the folds, in random order."""
    assert spec.seed is not None
    people = ordered["participant"].combine_chunks().dictionary_encode().indices.to_numpy()
    shuffled = np.lexsort((stream(spec.seed, "folds").random(len(people)), people))
    return np.argsort(shuffled) % spec.folds


def _units(spec: CompareSpec, fit: FitSpec, index: int, trials: pa.Table, fits: pa.Table) -> list[Tables]:
    keys = fits.filter(fits["fitted"]).select(["participant", *fit.by])
    if not len(keys):
        return []
    rows, sizes = grouped_trials(trials, keys)
    work = (
        survey.effort(survey.settle(fit.model, from_table(rows))[1], sizes)
        * METHODS[fit.method.name].evaluations(fit.method)
        * spec.folds
    )
    which = pa.table({"index": [index], "spec": [fit.model_dump_json()]})
    return [unit | {"fit": which} for unit in groups.split(rows, sizes, work, keys=keys)]


def run(spec: CompareSpec, unit: Tables, reach: Reach) -> Tables:
    assert spec.seed is not None
    (which,) = unit["fit"].to_pylist()
    fit, rows = FitSpec.model_validate_json(which["spec"]), []
    if "draws" in unit:
        return loo.run(fit, which["index"], unit)
    fitter = Attempts(fit.model, fit.method)
    for key, trials in zip(groups.labels(unit["keys"]), groups.unpack(unit), strict=True):
        total, message, counted, (design, trials) = 0.0, None, scored(trials), fitter.designer(trials)
        for fold in np.unique(trials["fold"][counted]):
            held = trials["fold"] == fold
            found = fitter.within(design, trials | {"scored": counted & ~held}, stream(spec.seed, *key, str(fold)))
            if isinstance(found, str):
                message = f"Without one fold: {found}"
                break
            data = design.likelihood(trials | {"scored": counted & held}).data
            total += evaluate(design.kernels.loglik, found.fit.values, data)[0]
            if not np.isfinite(total):
                message = "A held-out trial is impossible under the fit to the rest, as can happen with lapse 0."
                break
        rows.append(
            {
                "index": which["index"],
                "participant": key[0],
                "cv_loglik": np.nan if message else total,
                "message": message,
            }
        )
    return {"held_out": pa.Table.from_pylist(rows, _HELD_OUT)}


_HELD_OUT = pa.schema(
    {"index": pa.int64(), "participant": pa.string(), "cv_loglik": pa.float64(), "message": pa.string()}
)


def combine(spec: CompareSpec, results: Sequence[Tables], carried: Tables) -> Step:
    people: dict[str, dict[int, dict[str, Any]]] = {}
    for row in carried["fits"].to_pylist():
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
    found, by_trial = concatenated(results) if results else {}, dict[tuple[str, int], Floats]()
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


TASK = Task("compare", "Compares fits of the same trials.", plan, accounts.compare, run, combine, check=check)
