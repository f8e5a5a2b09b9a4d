"""The log evidence, or marginal likelihood, of each hierarchical fit.

    log_evidence = ln (integral of the fit's density) - ln P(every participant is within the parameters' bounds)

`inference.bayes.bridge` estimates the integral. The second term normalises the prior, which those bounds cut, and comes
from draws of that prior.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.design import Designer
from cogfit_science.inference.bayes import bridge, draws, prior_draws
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.method import solve
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.compare.criteria import LOG_EVIDENCE, Contest
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.protocol import Result, Tables, costing
from cogfit_science.trials.tables import from_table

_PRIOR_DRAWS = 10_000
_ROUGH = 0.5


def unit(fit: FitSpec, result: Result, trials: pa.Table, *, is_rescored: bool) -> Tables:
    """A fit's draws are those of its own limits on RTs, so one that `is_rescored` under others must sample again."""
    assert isinstance(fit.method, BayesSpec)
    fits = finished.batch(trials, result.table("fits").select(["participant"]))
    design, _ = Designer(fit.model)(from_table(fits["trials"]))
    evaluations = (
        2 * min(fit.method.chains * fit.method.draws, bridge.MOST_DRAWS) * bridge.values_each(len(fits["keys"]))
    )
    evaluations += METHODS[fit.method.name].evaluations(fit.method) * is_rescored
    seconds = resolution.effort(design, finished.sizes(fits), 1).sum() * evaluations / batching.WORK_A_SECOND
    return fits | finished.packed(fit, result) | costing(seconds) | {"evidence": pa.table({"rescored": [is_rescored]})}


def is_part(tables: Tables) -> bool:
    return "evidence" in tables


def run(seed: int, index: int, unit: Tables) -> Tables:
    from cogfit_science.inference.bayes.restoration import restore

    fit, content, converged = finished.unpacked(unit)
    method, rng, restored = fit.method, stream(seed, "evidence", str(index)), None
    assert isinstance(method, BayesSpec)
    people = finished.people(fit.model, unit, content)
    if not unit["evidence"]["rescored"][0].as_py():
        with suppress(InputError):  # An earlier version's file lacks the sampler's coordinates.
            restored = restore(method, people, content)
    if restored is None:
        findings = solve(METHODS[method.name].start(method), method, people, rng).findings
        restored, converged = (
            restore(method, people, findings.files[draws.FILE]),
            findings.tables["sampler"]["converged"][0].as_py(),
        )
    target, posterior = restored.target, restored.target.posterior
    shared, individual = np.split(restored.points, [target.common], axis=2)
    integral = bridge.estimate(
        target.by_person, shared, individual.reshape(*shared.shape[:2], posterior.count, -1), rng
    )
    prior = prior_draws.draw(method, posterior.population, people, _PRIOR_DRAWS, rng)
    within = max(int(prior.is_within_bounds.sum()), 1)
    row = {
        "index": index,
        "log_evidence": integral.log - np.log(within / _PRIOR_DRAWS),
        "se": np.sqrt(integral.se**2 + 1 / within - 1 / _PRIOR_DRAWS),
        "converged": converged,
        "participants": sorted(people.names),
    }
    return {"evidence": pa.Table.from_pylist([row])}


def add(totals: Contest, results: Sequence[Tables]) -> list[str]:
    """Gives the totals their evidence, and returns any warnings."""
    rows = {row["index"]: row for result in results for row in result["evidence"].to_pylist()}
    if len({tuple(row["participants"]) for row in rows.values()}) > 1:
        return ["The fits left out different participants, so their evidence cannot be compared."]
    for index, row in rows.items():
        totals[index].criteria[LOG_EVIDENCE], totals[index].se_log_evidence = row["log_evidence"], row["se"]
    warnings = []
    if jobs := [totals[index].job for index, row in rows.items() if not row["converged"]]:
        warnings.append(f"The chains of {listed(jobs, 5)} did not converge, so do not rely on that log_evidence.")
    if jobs := [totals[index].job for index, row in rows.items() if not row["se"] < _ROUGH]:
        warnings.append(
            f"The log_evidence of {listed(jobs, 5)} is rough, and may be off by more than its error suggests. "
            "Fit with more method.draws."
        )
    return warnings
