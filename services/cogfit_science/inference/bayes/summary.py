"""From the chains to each person's fit, the population's tables, and the file of draws."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.inference.bayes import draws, kernel
from cogfit_science.inference.bayes.diagnostics import LOOSE_RHAT, Verdict, describe, moments
from cogfit_science.inference.bayes.population import width
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import Arrays, Fit, Pooled
from cogfit_science.inference.statuses import Evidence, judge
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.batches import evaluate_each

_NUMBERS = ("estimate", "se", "lower", "upper", "ess", "rhat")
_PRIOR_LED = math.sqrt(0.5)  # of the prior's SD, where the prior gives half the precision


def summarise(spec: BayesSpec, posterior: Posterior, chains: Arrays, verdict: Verdict) -> Pooled:
    population, people = posterior.population, posterior.people
    (means, sds, correlations), diverged = moments(population, chains), int(chains["diverging"].sum())
    terms = np.stack([_terms(posterior, i, chains) for i in range(posterior.count)], axis=2)
    widths = {spread.parameter.name: width(spread.parameter, spread.parameter.prior) for spread in population.matrices}
    fits = [_fit(posterior, i, chains["us"][:, :, i], terms[:, :, i], widths, verdict) for i in range(posterior.count)]
    for spread in (spread for spread in population.matrices if not spread.varies):
        k = population.all_names.index(spread.parameter.name)
        terms[..., k] = spread.parameter.formula_link.natural(terms[..., k])

    names = [term.name for term in population.terms]
    varying = [names[k] for k in population.varying]
    variables = {
        "mean": (["term"], means),
        "sd": (["varying"], sds),
        "correlation": (["varying", "other"], correlations),
        "individual": (["participant", "own_term"], terms),
    }
    labels = {
        "term": names,
        "varying": varying,
        "other": varying,
        "participant": people.names,
        "own_term": population.all_names,
    }
    stats = {name: chains[name] for name in ("diverging", "energy", "n_steps", "step_size")} | {"lp": chains["logp"]}
    alarms = [" ".join(["The run has not converged, so do not rely on it.", *verdict.faults])] if verdict.faults else []
    if diverged and not verdict.diverges:
        advice = "A few do little harm; a higher method.target_accept removes them."
        alarms.append(f"{diverged:,} of {chains['diverging'].size:,} draws diverged. {advice}")
    sampler = {
        "chain": np.arange(spec.chains),
        "draws": [means.shape[1]] * spec.chains,
        "divergences": chains["diverging"].sum(axis=1),
        "mean_steps": chains["n_steps"].mean(axis=1),
        "step_size": chains["step_size"][:, -1],
        "converged": [not verdict.faults] * spec.chains,
    }
    tables = _population(spec, posterior, means, sds, correlations) | {"sampler": pa.table(sampler)}
    return Pooled(fits, tables, alarms, {draws.FILE: draws.write(variables, labels, stats)})


def _terms(posterior: Posterior, person: int, chains: Arrays) -> Floats:
    """The draws of all of a person's terms: the population's, plus their own departures."""
    own, population = chains["means"].copy(), posterior.population
    own[..., population.varying] += chains["us"][:, :, person] - chains["means"] @ posterior.packed.expected[person].T
    offset, matrix = population.own_terms(posterior.people.each[person][0])
    terms: Floats = offset + own @ matrix.T
    return terms


def _fit(
    posterior: Posterior, person: int, us: Floats, terms: Floats, widths: dict[str, float], verdict: Verdict
) -> Fit:
    design, flat = posterior.people.each[person][0], us.reshape(-1, posterior.size)
    values = posterior.values(person, flat)
    derived = [
        evaluate_each(design.kernels.derived, values, np.append(float(k), design.selector[1:]))
        for k in range(len(design.derived))
    ]
    numbers = describe(np.column_stack([values, *derived]).reshape(*us.shape[:2], -1))
    names = posterior.population.all_names
    open_terms = [q.name for q, row in zip(design.quantities, design.rows, strict=True) if row < 0 and q.name in names]
    lent = {name: describe(terms[..., [names.index(name)]])[0] for name in open_terms}

    spreads = (flat @ posterior.bases[person][:, kernel.ROWS :].T).std(axis=0)
    owners = [spread.parameter.name for spread in design.matrices for _ in spread.basis]
    each = zip(design.settings, owners, spreads, strict=True)
    led = {name for name, owner, spread in each if spread > _PRIOR_LED * widths.get(owner, math.inf)}
    rhats = np.nan_to_num(numbers[:, 5])
    message = "The run has not converged." if verdict.faults else None
    if rhats.max() > LOOSE_RHAT:
        message = f"The chains disagree on this participant's {design.names[rhats.argmax()]} (R-hat {rhats.max():.2f})."
    centre = posterior.values(person, np.median(flat, axis=0)[None])[0]
    statuses, _ = judge(design, Evidence(set(), set(), led))
    return Fit(numbers, centre, statuses, math.nan, message is None, message, lent=lent)


def _population(
    spec: BayesSpec, posterior: Posterior, means: Floats, sds: Floats, correlations: Floats
) -> dict[str, pa.Table]:
    terms, numbers = posterior.population.terms, describe(means)
    varying = [terms[k] for k in posterior.population.varying]
    scales = [term.spread.parameter.formula_link for term in terms]
    ridges = {name.partition("[")[0] for ridge in posterior.people.design.trade_offs for name in ridge.parameters}
    priors = [
        0 if term.is_level and term.spread.parameter.name in ridges
        else width(term.spread.parameter, term.spread.setting.prior) if term.is_level and term.spread.setting.prior
        else (spec.effects[term.name].normal or (0, 0))[1]
        for term in terms
    ]  # fmt: skip
    labels = [{"parameter": term.spread.parameter.name, "term": term.term} for term in terms]
    naturals = [
        {"scale": scale.name.lower(), "natural": float(scale.natural(row[0])) if term.is_level else None}
        for term, scale, row in zip(terms, scales, numbers, strict=True)
    ]
    spreads = [math.sqrt(1 - 2 / math.pi) * spec.sds[term.name] for term in varying]
    tables = {
        "population": _table(labels, numbers, priors, naturals),
        "population_sds": _table([labels[k] for k in posterior.population.varying], describe(sds), spreads),
    }
    if spec.correlations and len(varying) > 1:
        pairs = np.triu_indices(len(varying), 1)
        names = [{"first": varying[i].name, "second": varying[j].name} for i, j in zip(*pairs, strict=True)]
        prior = [(2 * spec.lkj + len(varying) - 1) ** -0.5] * len(names)
        tables["population_correlations"] = _table(names, describe(correlations[..., *pairs]), prior)
    return tables


def _table(
    labels: list[dict[str, str]], numbers: Floats, priors: list[float], more: list[dict[str, Any]] | None = None
) -> pa.Table:
    rows = [
        label
        | dict(zip(_NUMBERS, row.tolist(), strict=True))
        | {"status": "prior" if row[1] > _PRIOR_LED * prior else "estimated"}
        | extra
        for label, row, prior, extra in zip(labels, numbers, priors, more or [{}] * len(labels), strict=True)
    ]
    return pa.Table.from_pylist([{k: None if v != v else v for k, v in row.items()} for row in rows])
