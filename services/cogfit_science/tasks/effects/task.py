"""The `effects` task: a mixed model of each outcome, with a random intercept for each participant."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.brain.edges import as_matrix
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.effects import designs, figures, means, outcomes
from cogfit_science.tasks.effects.report import report_text
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated
from cogfit_science.trials import choices as choice_trials
from cogfit_science.trials.roles import TrialFormat
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec


def plan(spec: EffectsSpec, inputs: Inputs) -> tuple[EffectsSpec, Step]:
    reader = outcomes.Reader(spec, inputs.jobs.get("data"))
    reading = TrialsSpec(columns=spec.columns, units=spec.units, select=spec.select)
    form = TrialFormat(choice_trials.ROLES, reader.find, reader.read)
    chosen = select_trials(inputs.datasets["data"], form, reading, set())
    if not reader.families:
        raise InputError("No parameter varies.", at=("outcomes",))
    people, units, level_means = np.repeat(np.arange(len(chosen.keys)), chosen.sizes), [], []
    for name, family in reader.families.items():
        values = chosen.trials[outcomes.column_of(name)].to_numpy()
        known = ~np.isnan(values)
        variables = designs.within(reader.variables, chosen.trials[outcomes.ROW].to_numpy()[known])
        units.append(designs.unit(spec, name, family, values[known], people[known], variables))
        if factors := designs.factors_among(variables):
            first, participants = next(iter(factors)), chosen.trials["participant"].filter(known)
            level_means.append(means.by_level(name, values[known], participants, first, factors[first]))
    resolved = {
        "columns": chosen.resolved.columns,
        "units": chosen.resolved.units,
        "outcomes": list(reader.families),
        "family": reader.families,
    }
    tables = {"excluded": chosen.excluded} | ({"means": pa.concat_tables(level_means)} if level_means else {})
    carried = {"figures": pa.table({"name": pa.array(["means"] if level_means else [], pa.string())})}
    return spec.model_copy(update=resolved), Step(tables, list(dict.fromkeys(chosen.warnings)), units, carried)


def run(spec: EffectsSpec, unit: Tables, reach: Reach) -> Tables:
    from scipy.special import stdtr

    from cogfit_science.regression.mixed import gaussian, generalised

    terms, rows, family = unit["terms"], unit["rows"], unit["terms"]["family"][0].as_py()
    x, y, people = as_matrix(rows["x"]), rows["y"].to_numpy(), rows["person"].to_numpy()
    if family == "gaussian":
        fit = gaussian.fit(x, y, people)
    else:
        fit = generalised.fit(x, y, people, is_gamma=family == "gamma")
    statistics = fit.estimates / fit.errors
    p = 2 * stdtr(fit.df, -np.abs(statistics))
    effects = {"estimate": fit.estimates, "se": fit.errors, "df": fit.df, "statistic": statistics, "p": p}
    model = {
        **batching.columns(terms.select(["outcome", "family"])[:1]),
        "n": [len(rows)],
        "n_participants": [int(people.max()) + 1],
        "converged": [fit.converged],
    }
    numbers = {"participant_sd": fit.participant_sd, "dispersion": fit.dispersion, "loglik": fit.loglik}
    return {
        "effects": batching.tabulate(terms.select(["outcome", "term"]), [*effects], np.transpose([*effects.values()])),
        "models": batching.tabulate(pa.table(model), [*numbers], np.array([[*numbers.values()]], dtype=float)),
    }


def combine(spec: EffectsSpec, results: Sequence[Tables], carried: Tables) -> Step:
    tables, warnings = concatenated(results), []
    models = tables["models"].to_pylist()
    if failed := [row["outcome"] for row in models if not row["converged"]]:
        cause = "as happens when a level has only yeses or only noes"
        warnings.append(
            f"The models of {listed(failed)} have no proper maximum, {cause}, so their effects are not tested."
        )
    if singular := [row["outcome"] for row in models if not row["participant_sd"]]:
        warnings.append(
            f"Participants differ no more than by chance in {listed(singular)}, so their SD is 0 (a singular fit)."
        )
    return Step(tables, warnings, figures=carried["figures"]["name"].to_pylist())


TASK = Task(
    "effects",
    "Tests effects on trials or on a fit's estimates, with a random intercept for each participant.",
    plan,
    report_text,
    run,
    combine,
    takes_model=False,
    figures={"means": figures.means},
    tables=("effects", "models", "means", "excluded"),
)
