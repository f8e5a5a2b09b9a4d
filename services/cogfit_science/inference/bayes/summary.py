"""From the chains to each person's fit, the population's tables, and the file of draws.

A quantity has the status `prior` where its posterior has over half its prior's variance. The SD of a half-normal prior
is its scale times sqrt(1 - 2 / pi), and that of a correlation among K terms under LKJ(eta) is 1 / sqrt(2 eta + K - 1).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cogfit_science.inference.bayes import draws, kernel
from cogfit_science.inference.bayes.diagnostics import LOOSE_RHAT, Verdict, describe
from cogfit_science.inference.bayes.population import ItemTerm, Moments, Term, width
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Draws, Geometry
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import ITEMS_TABLE, Findings, Fit, Solution, Status, Summary
from cogfit_science.inference.statuses import Doubts, judge
from cogfit_science.models.shared_parameters import is_onset
from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.numerics.batches import evaluate_each
from cogfit_science.specs.errors import listed

_PRIOR_LED = math.sqrt(0.5)
_LEAST_ONSET = 0.1
"""Nobody sees a stimulus and presses a key in fewer seconds."""


def summarise(spec: BayesSpec, posterior: Posterior, geometry: Geometry, chains: Draws, verdict: Verdict) -> Solution:
    tables, alarms, files = findings(spec, posterior, geometry, chains, verdict)
    chains = posterior.reported(chains)
    terms, matrices = _all_terms(posterior, chains), posterior.population.matrices
    widths = {matrix.parameter.name: width(matrix.parameter, matrix.parameter.prior) for matrix in matrices}
    us, tied = chains.us.copy(), slice(posterior.varying, None)
    us[..., tied] = np.matvec(posterior.packed.expected[:, tied], chains.shared[:, :, None, : posterior.terms])
    fits = [_fit(posterior, i, us[:, :, i], terms[:, :, i], widths, verdict) for i in range(posterior.count)]
    if posterior.items.count:
        effects = dict(zip(posterior.items.names, tables[ITEMS_TABLE]["estimate"].to_pylist(), strict=True))
        fits = [replace(fit, item_effects=effects) for fit in fits]
    return Solution(fits, Findings(tables, [*alarms, *_impossible_onsets(posterior, fits)], files))


def findings(spec: BayesSpec, posterior: Posterior, geometry: Geometry, chains: Draws, verdict: Verdict) -> Findings:
    chains = posterior.reported(chains)
    population, terms = posterior.population, _all_terms(posterior, chains)
    moments = population.moments(chains.shared, chains.root)
    for matrix in population.matrices:
        if not matrix.varies:
            k = population.all_names.index(matrix.parameter.name)
            terms[..., k] = matrix.parameter.formula_link.natural(terms[..., k])

    varying = [term.name for term in population.varying_terms]
    variables = {"mean": moments.means, "sd": moments.sds, "correlation": moments.correlations, "individual": terms}
    labels = {
        "term": [term.name for term in population.terms],
        "varying": varying,
        "other": varying,
        "participant": posterior.people.names,
        "own_term": population.all_names,
    }
    effects, item_sds = posterior.items.split(chains.items)
    tables = _population_tables(spec, posterior, moments, item_sds, verdict)
    tables["sampler"] = _sampler_table(chains, verdict)
    if posterior.items.count:
        variables |= {"item_effect": effects, "item_sd": item_sds}
        labels |= {"item": posterior.items.names, "item_term": [term.name for term in population.item_terms]}
        tables[ITEMS_TABLE] = _items_table(posterior, effects, item_sds, verdict)
    files = {draws.FILE: draws.write(variables, labels, chains, geometry)}
    return Findings(tables, _alarms(chains, verdict), files)


def _impossible_onsets(posterior: Posterior, fits: Sequence[Fit]) -> list[str]:
    """Names those whose non-decision time is estimated to be shorter than anyone's can be."""
    people = dict[str, list[str]]()
    for name, (design, _), fit in zip(posterior.people.names, posterior.people.each, fits, strict=True):
        each = zip(design.names, fit.summary.estimate, fit.statuses, strict=True)
        cells = (cell for cell, value, status in each if value < _LEAST_ONSET and status != "fixed")
        for cell in cells:
            if cell in design.settings and is_onset(cell):
                people.setdefault(cell.partition("[")[0], []).append(name)
    return [
        f"{onset} is under {1000 * _LEAST_ONSET:.0f} ms for {listed(list(dict.fromkeys(names)), most=5)}, which is too "
        f"short for a person. The model is using it for something else. For a floor, give {onset} the bounds "
        f"[{_LEAST_ONSET}, 60]."
        for onset, names in people.items()
    ]


def _alarms(chains: Draws, verdict: Verdict) -> list[str]:
    alarms = [" ".join(["The run has not converged, so do not rely on it.", *verdict.faults])] if verdict.faults else []
    if (diverged := int(chains.diverging.sum())) and not verdict.diverges:
        advice = "A few do little harm; a higher method.target_accept removes them."
        alarms.append(f"{diverged:,} of {chains.diverging.size:,} draws diverged. {advice}")
    return alarms


def _items_table(posterior: Posterior, effects: Floats, sds: Floats, verdict: Verdict) -> pa.Table:
    """An item's prior is the distribution of them all."""
    terms, levels = zip(*posterior.items.labels, strict=True)
    labels = {"parameter": [t.parameter.name for t in terms], "variable": [t.variable for t in terms]}
    prior_sds = np.sqrt(np.mean(sds**2, axis=(0, 1)))[posterior.items.term_of_item]
    return _table(labels | {"item": list(levels)}, describe(effects), prior_sds.tolist(), verdict)


def _sampler_table(chains: Draws, verdict: Verdict) -> pa.Table:
    count, length = chains.diverging.shape
    return pa.table(
        {
            "chain": np.arange(count),
            "draws": [length] * count,
            "divergences": chains.diverging.sum(axis=1),
            "mean_steps": chains.n_steps.mean(axis=1),
            "step_size": chains.step_size[:, -1],
            "converged": [not verdict.faults] * count,
        }
    )


def _all_terms(posterior: Posterior, chains: Draws) -> Floats:
    """The result is by chain, draw, person and term."""
    return np.stack([_terms(posterior, i, chains) for i in range(posterior.count)], axis=2)


def _terms(posterior: Posterior, person: int, chains: Draws) -> Floats:
    """Returns the draws of all of a person's terms: the population's, plus that person's departures."""
    means, population = chains.shared[..., : posterior.terms], posterior.population
    terms = means.copy()
    terms[..., population.individual] += chains.us[:, :, person] - means @ posterior.packed.expected[person].T
    offset, weights = population.all_terms(posterior.people.each[person].design)
    all_terms: Floats = offset + terms @ weights.T
    return all_terms


def _fit(
    posterior: Posterior, person: int, us: Floats, terms: Floats, widths: dict[str, float], verdict: Verdict
) -> Fit:
    design, pooled = posterior.people.each[person].design, us.reshape(-1, posterior.size)
    values = posterior.values(person, pooled)
    derived = [
        evaluate_each(design.kernels.derived, values, np.append(float(k), design.selector[1:]))
        for k in range(len(design.derived))
    ]
    summary = describe(np.column_stack([values, *derived]).reshape(*us.shape[:2], -1))
    names = posterior.population.all_names
    open_terms = [q.name for q, row in zip(design.quantities, design.rows, strict=True) if row < 0 and q.name in names]
    borrowed = {name: describe(terms[..., [names.index(name)]]) for name in open_terms}

    sds = (pooled @ posterior.bases[person][:, kernel.WEIGHTS :].T).std(axis=0)
    owners = [matrix.parameter.name for matrix in design.matrices for _ in matrix.basis]
    each = zip(design.settings, owners, sds, strict=True)
    prior_led = {name for name, owner, sd in each if sd > _PRIOR_LED * widths.get(owner, math.inf)}
    assert summary.rhat is not None
    rhats = np.nan_to_num(summary.rhat)
    message = "The run has not converged." if verdict.faults else None
    if rhats.max() > LOOSE_RHAT:
        message = f"The chains disagree on this participant's {design.names[rhats.argmax()]} (R-hat {rhats.max():.2f})."
    (centre,) = posterior.values(person, np.median(pooled, axis=0)[None])
    statuses, _ = judge(design, Doubts(prior_led=prior_led))
    is_doubtful = (rhats > LOOSE_RHAT) | bool(verdict.faults)
    statuses = _unless_unconverged(statuses, is_doubtful & ~np.isnan(summary.se))
    return Fit(summary, centre, statuses, math.nan, message is None, message, borrowed=borrowed)


def _unless_unconverged(statuses: Sequence[Status], is_doubtful: Flags) -> list[Status]:
    return ["unconverged" if doubt else status for status, doubt in zip(statuses, is_doubtful, strict=True)]


def _population_tables(
    spec: BayesSpec, posterior: Posterior, moments: Moments, item_sds: Floats, verdict: Verdict
) -> dict[str, pa.Table]:
    terms, varying, means = posterior.population.terms, posterior.population.varying_terms, describe(moments.means)
    trade_offs = posterior.people.design.trade_offs
    traded = {name.partition("[")[0] for trade_off in trade_offs for name in trade_off.parameters}
    # Only the prior places a level that trades off, however narrow its posterior.
    of_means = [0 if term.is_level and term.parameter.name in traded else _prior_sd(spec, term) for term in terms]
    with_sds: list[Term | ItemTerm] = [*varying, *posterior.population.item_terms]
    of_sds = [math.sqrt(1 - 2 / math.pi) * spec.sds[term.name] for term in with_sds]
    links = [term.parameter.formula_link for term in terms]
    naturals = [
        float(link.natural(mean)) if term.is_level else None
        for term, link, mean in zip(terms, links, means.estimate, strict=True)
    ]
    tables = {
        "population": _table(_labels(terms), means, of_means, verdict)
        .append_column("scale", pa.array([link.name.lower() for link in links]))
        .append_column("natural", pa.array(naturals)),
        "population_sds": _table(_labels(with_sds), describe(np.dstack([moments.sds, item_sds])), of_sds, verdict),
    }
    if spec.correlations and len(varying) > 1:
        first, second = np.triu_indices(len(varying), 1)
        labels = {"first": [varying[i].name for i in first], "second": [varying[j].name for j in second]}
        of_correlations = [(2 * spec.lkj + len(varying) - 1) ** -0.5] * len(first)
        correlations = describe(moments.correlations[..., first, second])
        tables["population_correlations"] = _table(labels, correlations, of_correlations, verdict)
    return tables


def _prior_sd(spec: BayesSpec, term: Term) -> float:
    if term.is_level and term.matrix.setting.prior:
        return width(term.parameter, term.matrix.setting.prior)
    _, sd = spec.effects[term.name].normal or (0, 0)
    return sd


def _labels(terms: Sequence[Term | ItemTerm]) -> dict[str, list[str]]:
    return {"parameter": [term.parameter.name for term in terms], "term": [term.term for term in terms]}


def _table(labels: Mapping[str, list[str]], summary: Summary, prior_sds: Sequence[float], verdict: Verdict) -> pa.Table:
    numbers = {name: pa.array(column, from_pandas=True) for name, column in summary._asdict().items()}
    statuses = np.where(summary.se > _PRIOR_LED * np.array(prior_sds), "prior", "estimated").tolist()
    assert summary.rhat is not None
    statuses = _unless_unconverged(statuses, (summary.rhat > LOOSE_RHAT) | bool(verdict.faults))
    return pa.table({**labels, **numbers, "status": statuses})
