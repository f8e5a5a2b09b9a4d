"""The `power` task: how often a study would detect an effect, over a grid of people and trials.

With a pilot, a first round measures the errors of its estimates. Each later round simulates more studies of the designs
whose answer is not yet clear.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.design.design_matrix import term_name
from cogfit_science.design.sharing import needs_study
from cogfit_science.inference import registry
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.registry import DEFAULT_METHOD, METHODS
from cogfit_science.models.registry import AnyModel
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.tasks.cohorts import pilot
from cogfit_science.tasks.fit.refits import quick
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.power import analysis, figure, grid, population, studies, terms
from cogfit_science.tasks.power.analysis import Analysis
from cogfit_science.tasks.power.report import report_text
from cogfit_science.tasks.power.spec import PowerSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Step, Tables, Task, concatenated, costing

_FEWEST_IN_PILOT = 3
_WORK_A_TEST, _WORK_A_STUDY_FIT = 1e6, 4
"""The second is how many times dearer a fit is if it shares or pools a parameter."""
_NO_PILOT = pa.table({})


def check(spec: PowerSpec) -> None:
    if (spec.job is None) == (spec.model is None):
        raise InputError("Give either a pilot fit as job, or a model with its values.", at=("model",))
    if spec.method and not isinstance(spec.method, OptimiseSpec):
        message = f"Hundreds of studies would take days by {spec.method.name}. Choose from 'map', 'ml'."
        raise InputError(message, at=("method", "name"))


def plan(spec: PowerSpec, inputs: Inputs) -> tuple[PowerSpec, Step]:
    check(spec)
    spec = spec.model_copy(update={name: sorted(set(getattr(spec, name))) for name in ("participants", "trials")})
    if spec.model:
        spec = _with_method(spec, DEFAULT_METHOD)
        assert spec.model
        return spec, _first_round(spec, spec.model, _NO_PILOT)
    result = inputs.job("job", "fit")
    fit = FitSpec.model_validate(result.spec)
    spec, step = (
        _with_method(population.with_conditions(spec, fit, result.table("trials")), fit.method),
        pilot.plan(fit, result),
    )
    if (count := len(estimates := step.carried[pilot.VALUES])) < _FEWEST_IN_PILOT:
        message = f"A pilot takes {_FEWEST_IN_PILOT} fits with an estimate of every parameter, and this has {count}."
        raise InputError(message, at=("job",))
    if ":" in spec.test and spec.test not in (*estimates.column_names, *spec.values):
        known = ", ".join(name for name in estimates.column_names if ":" in name and "intercept" not in name) or "none"
        advice = "Give its size under values, or fit the pilot with a formula that has it"
        raise InputError(f"The pilot has no term {quoted(spec.test)}; it has {known}. {advice}.", at=("test",))
    # Planning the studies from the bare estimates finds any fault in the spec at once.
    rehearsal = _first_round(spec, _model_of(fit), estimates)
    warnings = [] if spec.test in spec.values else _on_pilot(spec.test, result, estimates)
    if not step.units:
        return spec, replace(rehearsal, warnings=warnings)
    carried = step.carried | {"parent": pa.table({"spec": [fit.model_dump_json()]})}
    return spec, replace(step, carried=carried, warnings=warnings, later=sum(rehearsal.seconds) + rehearsal.later)


def _with_method(spec: PowerSpec, default: registry.AnyMethod) -> PowerSpec:
    method = spec.method or default
    starts = {"starts": spec.method.starts} if isinstance(spec.method, OptimiseSpec) and spec.method.starts else {}
    return spec.model_copy(update={"method": quick(method).model_copy(update=starts)})


def _model_of(fit: FitSpec) -> AnyModel:
    return terms.without(fit.model, fit.model.parameters, ())


def _on_pilot(test: str, pilot_fit: Result, estimates: pa.Table) -> list[str]:
    """Warns if the effect could well be half the pilot's, which would take four times the people."""
    from scipy.special import stdtrit

    if "population" in pilot_fit.tables:
        rows = pilot_fit.table("population").to_pylist()
        lower, upper = next((r["lower"], r["upper"]) for r in rows if term_name(r["parameter"], r["term"]) == test)
    else:
        effects = estimates[test].to_numpy()
        margin = stdtrit(len(effects) - 1, 0.975) * effects.std(ddof=1) / np.sqrt(len(effects))
        lower, upper = effects.mean() - margin, effects.mean() + margin
    if None in (lower, upper) or upper - lower <= abs(upper + lower) / 2:
        return []
    doubt = f"The pilot leaves the size of {test} in doubt: its 95% interval is {lower:.2g} to {upper:.2g}."
    return [f"{doubt} To plan for the smallest effect that would matter, give that under values."]


def _first_round(spec: PowerSpec, model: AnyModel, people: pa.Table) -> Step:
    assert spec.method
    simulated = analysis.simulation(spec, model)
    if people.num_columns:
        people = population.from_pilot(people, spec.values, simulated.spec, simulated.sample)
    summary = population.summary(simulated.spec, people)
    jobs, design = analysis.of(spec, simulated, summary.filter(pc.field("mean") != 0)["name"].to_pylist())
    is_study = needs_study({matrix.parameter.name: matrix.setting for matrix in design.matrices})
    work = resolution.effort(design, np.array(spec.trials)) * METHODS[spec.method.name].evaluations(spec.method)
    work = (work + batching.WORK_A_SIMULATED_FIT) * (_WORK_A_STUDY_FIT if is_study else 1)
    carried = {
        "analysis": pa.table(
            {"json": [jobs.model_dump_json(indent=1)], "are_cut": [not is_study], "has_others": [bool(jobs.others)]}
        ),
        "population": summary,
        "work": pa.table({"a_person": work}),
    }
    step = _round(spec, grid.first(spec), carried | ({"people": people} if people.num_columns else {}))
    return replace(step, later=0 if spec.studies else sum(step.seconds) * grid.USUAL_GROWTH)


def _round(spec: PowerSpec, wanted: grid.Wanted, carried: Tables) -> Step:
    start = pc.max(carried["studies"]["block"]).as_py() + 1 if "studies" in carried else 0
    blocks = list(grid.blocks(wanted, start, are_cut=carried["analysis"]["are_cut"][0].as_py()))
    a_person = dict(zip(spec.trials, carried["work"]["a_person"].to_pylist(), strict=True))
    work = np.array([_work(block["studies"], a_person[block["trials"]]) for block in blocks])
    common = {name: carried[name] for name in ("analysis", "people") if name in carried}
    units = [
        common
        | {"blocks": pa.Table.from_pylist(blocks[first:end])}
        | costing(work[first:end].sum() / batching.WORK_A_SECOND)
        for first, end in batching.batches(work)
    ]
    stage = f"Simulating {sum(wanted.studies.values()):,} studies of {len(wanted.studies)} of the designs"
    return Step(units=units, carried=carried, stage=stage)


def _work(of_block: list[dict[str, int]], a_person: float) -> float:
    """Tests of the unchanged parameters often refit everyone."""
    people = of_block[0]["participants"] + sum(study["participants"] * study["with_others"] for study in of_block)
    return a_person * people + _WORK_A_TEST * len(of_block)


def run(spec: PowerSpec, unit: Tables, reach: Reach) -> Tables:
    assert spec.seed is not None
    if pilot.REFITTED in unit:
        return pilot.run(spec.seed, unit)
    jobs = Analysis.model_validate_json(unit["analysis"]["json"][0].as_py())
    return {"studies": studies.run(spec.seed, jobs, unit.get("people", _NO_PILOT), unit["blocks"])}


def combine(spec: PowerSpec, results: Sequence[Tables], carried: Tables) -> Step:
    made = concatenated(results)
    if pilot.REFITTED in made:
        fit = FitSpec.model_validate_json(carried["parent"]["spec"][0].as_py())
        return _first_round(spec, _model_of(fit), pilot.people(fit, carried | made))
    rows = pa.concat_tables([part["studies"] for part in (carried, made) if "studies" in part])
    effect = carried["population"].filter(pc.field("name") == spec.test)["mean"][0].as_py()
    judged = grid.with_verdicts(rows, spec.alpha, effect)
    tests, power = judged.filter(pc.field("is_test")), grid.power(judged, spec.target)
    failures = tests["message"].drop_null()
    cause = mode(failures.to_pylist() or [""])
    if len(failures) == len(tests):
        raise InputError(f"No simulated study could be analysed. {cause}")
    tables = grid.with_credit(spec, power, judged) | {
        "population": carried["population"],
        "studies": tests.select(["participants", "trials", "estimate", "p", "detected", "message"]).sort_by(
            [("participants", "ascending"), ("trials", "ascending")]
        ),
    }
    (jobs,) = carried["analysis"].to_pylist()
    if (wanted := grid.further(spec, power, judged, has_others=jobs["has_others"])).studies:
        # A job that is cancelled keeps the tables so far.
        return replace(_round(spec, wanted, carried | {"studies": rows}), tables=tables)
    warning = f"{len(failures):,} of {len(tests):,} studies gave no test, and count as detecting nothing. {cause}"
    files = {analysis.FILE: jobs["json"].encode()}
    return Step(tables, [warning] * bool(failures), figures=list(TASK.figures), files=files)


TASK = Task(
    "power",
    "Says how many people and trials a study needs to detect an effect.",
    plan,
    report_text,
    run,
    combine,
    check=check,
    figures={"power": figure.power},
    tables=("power", "credit", "population", "studies"),
)
