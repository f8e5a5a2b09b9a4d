"""The `effects` task: a mixed model of each outcome, with tests that allow for how people differ.

Each outcome is a unit. If some of a fit's estimates must be replaced first, the units do that instead, and the models,
which are then small, are fitted when their results are combined.
"""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from cogfit_science.people.join import join_people, people_beside
from cogfit_science.specs import formulas
from cogfit_science.tasks.effects import (
    adjustments,
    designs,
    figures,
    means,
    models,
    outcomes,
    random_terms,
    replacements,
    warnings,
)
from cogfit_science.tasks.effects.reader import Reader
from cogfit_science.tasks.effects.report import report_text
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fit import caveats
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated
from cogfit_science.trials.roles import TrialFormat
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.spec import TrialsSpec


def plan(spec: EffectsSpec, inputs: Inputs) -> tuple[EffectsSpec, Step]:
    random_terms.check(spec)
    reader, parent = Reader(spec), inputs.jobs.get("data")
    reading = TrialsSpec(columns=spec.columns, units=spec.units, select=spec.select)
    kinds = formulas.parse(spec.formula).kinds | dict.fromkeys([*spec.reference, *(spec.by or ())], "factor")
    beside = parent.table("people") if parent and "people" in parent.tables else people_beside(inputs.datasets["data"])
    joined = join_people(inputs.datasets, spec.people, reading, kinds, beside)
    # Naming the columns in use has practice left out, which a fit has already done for its estimates.
    named = None if caveats.holds_estimates(Sheet(joined.dataset)) else [*kinds, *spec.outcomes]
    form = TrialFormat(reader.roles, reader.find, reader.read)
    chosen = select_trials(joined.dataset, form, reading, set(), named=named)
    fit = adjustments.parent_fit(spec, reader.sheet, parent)
    by, has_draws = outcomes.columns_to_split_by(spec, reader.sheet, reader.variables), adjustments.is_hierarchical(fit)
    tested = outcomes.split(spec, reader, chosen, by, has_draws=has_draws)
    units = [designs.unit(spec, outcome, has_draws=has_draws) for outcome in tested]

    tables = concatenated([means.tables(outcome, chosen.keys["participant"]) for outcome in tested])
    carried = {"figures": pa.table({"name": pa.array(["means"] if tables else [], pa.string())})}
    if fit and parent and (planned := adjustments.Adjuster(spec, reader.sheet, fit, parent).plan(tested, units)).units:
        carried["adjustments"] = pa.table({"name": pa.array(planned.adjustments, pa.string())})
        carried |= {f"{index}/{name}": table for index, unit in enumerate(units) for name, table in unit.items()}
        units = planned.units
    families = {outcome.asked_as: outcome.family for outcome in tested}
    resolved = {
        "people": joined.resolved,
        "columns": chosen.resolved.columns,
        "units": chosen.resolved.units,
        "outcomes": list(families),
        "by": by,
        "family": families,
    }
    said = [*joined.warnings, *chosen.warnings, *warnings.on_estimates(reader.sheet, parent, families)]
    said += warnings.on_download(spec, reader.sheet, parent)
    step = Step({"excluded": chosen.excluded} | tables, list(dict.fromkeys(said)), units, carried)
    if named is not None:
        step = replace(step, reading=chosen.reading, counts=chosen.counts)
    return spec.model_copy(update=resolved), step


def run(spec: EffectsSpec, unit: Tables, reach: Reach) -> Tables:
    return replacements.run(unit) if "wanted" in unit else models.run(spec, unit)


def combine(spec: EffectsSpec, results: Sequence[Tables], carried: Tables) -> Step:
    tables = concatenated(results)
    if "adjustments" in carried:
        fitted = []
        for index, adjustment in enumerate(carried["adjustments"]["name"].to_pylist()):
            unit = {name: carried[f"{index}/{name}"] for name in designs.TABLES}
            values = replacements.values_of(index, unit["rows"]["y"].to_numpy(), tables["replaced"])
            fitted.append(models.run(spec, unit, adjustment, values))
        tables = concatenated(fitted)
    return Step(tables, warnings.on_models(spec, tables), figures=carried["figures"]["name"].to_pylist())


TASK = Task(
    "effects",
    "Tests effects within and between people, on trials or on a fit's estimates.",
    plan,
    report_text,
    run,
    combine,
    check=random_terms.check,
    takes_model=False,
    figures={"means": figures.means},
    tables=("effects", "models", "random_sds", "means", "cell_means", "excluded"),
)
