"""The `recover` task: simulates people, fits them, and sets the estimates beside the truth."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.design.design import Designer
from cogfit_science.inference import registry
from cogfit_science.inference.bayes.population import Population
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import Findings, Participant, Summary
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Floats, Ints, scored
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts import cohort, values
from cogfit_science.tasks.cohorts.person import Person
from cogfit_science.tasks.fit import task as fit
from cogfit_science.tasks.fitting import fit_tables, lessons
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.fitting.scheduling import scheduler
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated
from cogfit_science.tasks.recover import figures, population, scores
from cogfit_science.tasks.recover.report import report_text
from cogfit_science.tasks.recover.spec import RecoverSpec


def plan(spec: RecoverSpec, inputs: Inputs) -> tuple[RecoverSpec, Step]:
    model_spec, method_spec = registry.resolve(spec.model, spec.method)
    counts = sorted(set(spec.trials)) if spec.trials else None
    spec, people = cohort.gather(spec, inputs, counts)
    if clash := set(people.keys.column_names) & {"trials", "truth", *fit_tables.COLUMNS}:
        raise InputError(f"The results have a column {quoted(clash.pop())} of their own. Rename it.", at=("values",))
    model_spec, design = fit.resolve_design(
        model_spec, method_spec, people.sample, [*people.keys.column_names, "trials", "truth"]
    )
    method = METHODS[method_spec.name]
    method_spec = method.resolve(method_spec, design, people.each_schedule(), len(people.keys))
    counts = None if spec.schedule else counts or [cohort.DEFAULT_TRIALS]
    each: Sequence[int | None] = counts or [None]
    work = {n: resolution.effort(design, people.sizes(n)) * method.evaluations(method_spec) for n in each}
    cohorts = [people.units(n, work[n], together=scheduler(spec).together) for n in each]
    step = lessons.plan(method_spec, design, cohorts)
    resolved = spec.model_copy(update={"model": model_spec, "method": method_spec, "trials": counts})
    return resolved, replace(step, warnings=people.warnings + fit.cautions(model_spec, method_spec))


def run(spec: RecoverSpec, unit: Tables, reach: Reach) -> Tables:
    if lessons.is_round(unit):
        return lessons.run(spec.method, unit, partial(_entrants, spec))
    method, people = METHODS[spec.method.name], list(cohort.people(spec, Designer(spec.model), unit))
    participants = [Participant(person.design, person.trials) for person in people]
    attempts, findings = scheduler(spec).fit_here(unit, participants, [person.rng for person in people])
    sizes = np.array([scored(person.trials).sum() for person in people])
    truths = [person.design.with_derived(person.design.anchored(person.values)) for person in people]

    truths_in: dict[str, list[float]] = {"estimates": [], "coefficients": []}
    for attempt, truth in zip(attempts, truths, strict=True):
        if isinstance(attempt, Fitted):
            for quantity, row in zip(attempt.design.quantities, attempt.design.rows, strict=True):
                truths_in["coefficients" if quantity.term else "estimates"].append(truth[row] if row >= 0 else np.nan)
    keys, tables = unit["keys"].add_column(0, "trials", pa.array(sizes)), {}
    for name, table in fit_tables.estimates(method, spec.model.parameters, keys, attempts).items():
        place, column = table.column_names.index("estimate"), tabular.nullable(np.array(truths_in[name]))
        tables["recovered" if name == "estimates" else name] = table.add_column(place, "truth", column)
    if isinstance(spec.method, BayesSpec):
        tables["population"] = _population_table(spec, people, findings, int(np.median(sizes)))
    return tables | {
        "fits": fit_tables.summary(method, keys, sizes, attempts),
        "scoring": _scoring_table(people, truths, attempts, sizes),
        "alarms": pa.table({"text": pa.array(findings.alarms, pa.string())}),
    }


def _population_table(spec: RecoverSpec, people: Sequence[Person], findings: Findings, trials: int) -> pa.Table:
    assert isinstance(spec.method, BayesSpec)
    gathered = Attempts(spec.model, spec.method).gather(list(map(str, range(len(people)))), [p.trials for p in people])
    fitted = [people[int(name)] for name in gathered.people.names]
    truths = [(person.design, person.design.anchored(person.values)) for person in fitted]
    return population.tabulate(Population(gathered.people.design, spec.method), truths, findings.tables, trials)


def _entrants(spec: RecoverSpec, batch: Tables) -> list[lessons.Entrant]:
    people = list(cohort.people(spec, Designer(spec.model), batch))
    return scheduler(spec).entrants([Participant(p.design, p.trials) for p in people], [p.rng for p in people])


def _scoring_table(
    people: Sequence[Person], truths: Sequence[Floats], attempts: Sequence[Fitted | str], sizes: Ints
) -> pa.Table:
    """Makes a row for each person and each quantity that depends on a free parameter."""
    names, counts, numbers = list[str](), list[int](), list[Floats]()
    for person, truth, attempt in zip(people, truths, attempts, strict=True):
        design = person.design
        summary = attempt.fit.summary if isinstance(attempt, Fitted) else Summary.of_estimates(truth * np.nan)
        guess = design.with_derived(values.prior_medians(design))
        each = zip(design.quantities, design.rows, strict=True)
        free = [(quantity.name, row) for quantity, row in each if row >= 0 and quantity.weights[design.free].any()]
        scoring = scores.Scoring(truth, summary.estimate, summary.lower, summary.upper, guess)
        numbers.append(np.array(scoring)[:, [row for _, row in free]])
        names += [name for name, _ in free]
        counts.append(len(free))
    labels = {"trials": sizes.repeat(counts), "name": pa.array(names, pa.string())}
    return pa.table(labels | dict(zip(scores.Scoring._fields, np.hstack(numbers), strict=True)))


def combine(spec: RecoverSpec, results: Sequence[Tables], carried: Tables) -> Step:
    if lessons.is_round(carried):
        return lessons.combine(spec.method, results, carried)
    tables = concatenated(results)
    recovered, scoring, alarms = tables["recovered"], tables.pop("scoring"), tables.pop("alarms")["text"].to_pylist()
    intervals = recovered["lower"].null_count + recovered["upper"].null_count < 2 * len(recovered)
    recovery = scores.recovery(scoring, sorted(pc.unique(tables["fits"]["trials"]).to_pylist()), intervals)
    warnings = fit_tables.warnings({"fits": tables["fits"], "estimates": recovered})
    return Step(
        {"recovery": recovery, **tables},
        warnings,
        alarms=alarms,
        figures=list(TASK.figures) if len(recovered) and len(recovery) else [],
    )


def check(spec: RecoverSpec) -> None:
    registry.resolve(spec.model, spec.method)
    cohort.check(spec)


TASK = Task(
    "recover",
    "Simulates people, fits them, and compares the estimates with the truth.",
    plan,
    report_text,
    run,
    combine,
    check=check,
    figures={"recovery": figures.recovery, "errors": figures.errors},
    tables=("recovery", "recovered", "coefficients", "population", "fits"),
)
