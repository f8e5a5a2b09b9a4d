"""The course of a run: find the geometry, run the chains, and go on while that promises convergence."""

import numpy as np

from cogfit_science.inference.bayes import chain, diagnostics, summary
from cogfit_science.inference.bayes.geometry import Geometry, locate
from cogfit_science.inference.bayes.population import Population
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.spec import MOST_VALUES, WARM_UP, BayesSpec
from cogfit_science.inference.protocol import Arrays, People, Pooled, Round
from cogfit_science.numerics.arrays import Floats

_HOPELESS = 1.2  # an R-hat, after a retry


def run(spec: BayesSpec, people: People, part: Arrays, rng: np.random.Generator) -> Arrays:
    posterior = Posterior(spec, people)
    if not part:
        return locate(posterior, rng)._asdict()
    geometry = Geometry(*(np.array(part[name]) for name in Geometry._fields))
    return chain.sample(
        posterior, geometry, WARM_UP, int(part["draws"]), float(part["accept"]), bool(part["fresh"]), rng
    )


def review(spec: BayesSpec, people: People, results: list[Arrays], carried: Arrays) -> Round | Pooled:
    if not carried:
        state = results[0] | {"accept": np.array(spec.target_accept), "retries": np.array(0)}
        return _chains(state, [state["start"]] * spec.chains, spec.draws, 15, {})
    chains = {name: np.array([result[name] for result in results]) for name in results[0]}
    starts, kept = list(chains.pop("last")), {name[1:]: own for name, own in carried.items() if name[0] == "+"}
    chains = {name: np.concatenate([kept[name], own], axis=1) for name, own in chains.items()} if kept else chains
    population, retries = Population(people.design, spec.between or ()), int(carried["retries"])
    verdict = diagnostics.judge(population, chains, float(carried["accept"]))
    count, steps = chains["diverging"].shape[1], float(chains["n_steps"].mean())
    is_worth_more = not (retries and verdict.rhat > _HOPELESS) and steps < 0.75 * 2**chain.DEEPEST
    has_room = 2 * spec.chains * count * len(people.names) * len(population.all_names) <= MOST_VALUES
    if verdict.faults and retries < spec.retries and is_worth_more and has_room:
        state = {name: own for name, own in carried.items() if name[0] != "+"} | {"retries": np.array(retries + 1)}
        if verdict.diverges:  # those draws cannot be trusted
            return _chains(state | {"accept": 1 - (1 - state["accept"]) / 3}, starts, count, 2 * steps, {})
        return _chains(state, starts, count, steps, chains)
    return summary.summarise(spec, Posterior(spec, people), chains, verdict)


def _chains(state: Arrays, starts: list[Floats], draws: int, steps: float, kept: Arrays) -> Round:
    parts = [state | {"start": start, "draws": np.array(draws), "fresh": state["retries"] == 0} for start in starts]
    return Round(parts, (WARM_UP + draws) * steps, state | {f"+{name}": own for name, own in kept.items()})
