"""The `effects` task: a mixed model of each outcome, with a random intercept for each participant."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.brain.edges import as_matrix
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.effects import designs, figures
from cogfit_science.tasks.effects.outcomes import Reader
from cogfit_science.tasks.effects.report import report_text
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated
from cogfit_science.trials import choices as choice_trials
from cogfit_science.trials.factors import Factor
from cogfit_science.trials.roles import TrialFormat
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.spec import TrialsSpec


def plan(spec: EffectsSpec, inputs: Inputs) -> tuple[EffectsSpec, Step]:
    reader = Reader(spec, inputs.jobs.get("data"))
    reading = TrialsSpec(columns=spec.columns, units=spec.units, select=spec.select)
    form = TrialFormat(choice_trials.ROLES, reader.find, reader.read)
    chosen = select_trials(inputs.datasets["data"], form, reading, set())
    if not reader.families:
        raise InputError("No parameter varies.", at=("outcomes",))
    people, units, means = np.repeat(np.arange(len(chosen.keys)), chosen.sizes), [], []
    for name, family in reader.families.items():
        values = chosen.trials[f" {name}"].to_numpy()
        known = ~np.isnan(values)
        variables = designs.within(reader.variables, chosen.trials[" "].to_numpy()[known])
        units.append(designs.unit(spec, name, family, values[known], people[known], variables))
        if factors := {key: factor for key, factor in variables.items() if isinstance(factor, Factor)}:
            means.append(
                designs.means(
                    name, values[known], chosen.trials["participant"].filter(known), *next(iter(factors.items()))
                )
            )
    resolved = {"columns": chosen.resolved.columns, "units": chosen.resolved.units, "outcomes": list(reader.families)}
    resolved["family"] = reader.families
    tables = {"excluded": chosen.excluded} | ({"means": pa.concat_tables(means)} if means else {})
    carried = {"figures": pa.table({"name": pa.array(["means"] * bool(means), pa.string())})}
    return spec.model_copy(update=resolved), Step(tables, list(dict.fromkeys(chosen.warnings)), units, carried)


def run(spec: EffectsSpec, unit: Tables, reach: Reach) -> Tables:
    from scipy.special import stdtr

    from cogfit_science.regression.mixed import gaussian, generalised

    terms, rows = unit["terms"], unit["rows"]
    data, family = (as_matrix(rows["x"]), rows["y"].to_numpy(), rows["person"].to_numpy()), terms["family"][0].as_py()
    fit = gaussian.fit(*data) if family == "gaussian" else generalised.fit(*data, is_gamma=family == "gamma")
    statistics = fit.estimates / fit.errors
    numbers = {"estimate": fit.estimates, "se": fit.errors, "df": fit.df, "statistic": statistics}
    numbers["p"] = 2 * stdtr(fit.df, -np.abs(statistics))
    spread = {"participant_sd": fit.participant_sd, "dispersion": fit.dispersion, "loglik": fit.loglik}
    counts = {"n": [len(rows)], "n_participants": [int(data[2].max()) + 1], "converged": [fit.converged]}
    return {
        "effects": pa.table(
            batching.columns(terms.select(["outcome", "term"])) | {k: batching.nullable(v) for k, v in numbers.items()}
        ),
        "models": pa.table(
            batching.columns(terms.select(["outcome", "family"])[:1])
            | counts
            | {k: batching.nullable(np.array([v])) for k, v in spread.items()}
        ),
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
