"""`bayes`: a hierarchical fit, in which the participants share a normal population."""

from collections.abc import Iterable

from cogfit_science.design.design import Design
from cogfit_science.inference.bayes.population import Population, between_people
from cogfit_science.inference.bayes.rounds import RECORDS, Locating
from cogfit_science.inference.bayes.spec import MOST_VALUES, WARM_UP, BayesSpec
from cogfit_science.inference.method import Method
from cogfit_science.numerics.arrays import Trials
from cogfit_science.reporting.references import GUIDED_HMC, LKJ, cite
from cogfit_science.specs.errors import InputError, quoted

_USUAL_EVALUATIONS = 12
"""This is for each draw."""


def _resolve(spec: BayesSpec, design: Design, each: Iterable[Trials], people: int) -> BayesSpec:
    if people < 2:
        raise InputError("A population takes at least two participants. Use the method 'map'.", at=("method", "name"))
    between = between_people(design, each)
    for name in sorted(set(spec.between or ()) - between):
        raise InputError(
            f"{quoted(name)} is not a variable that differs only between people.", at=("method", "between")
        )
    spec = spec.model_copy(update={"between": sorted(between)})
    population = Population(design, spec)
    for term in population.item_terms:
        if term.variable in between:
            message = f"{quoted(term.variable)} never varies within a participant, who has an intercept already."
            at = ("model", "parameters", term.parameter.name, "formula")
            raise InputError(f"{message} Remove {term.term}, or make {quoted(term.variable)} a term.", at=at)
    if (values := population.values(people) * spec.chains * spec.draws) > MOST_VALUES:
        raise InputError(
            f"This would draw {values:,} values, and a job may draw {MOST_VALUES:,}.", at=("method", "draws")
        )
    return population.completed(spec)


def _describe(spec: BayesSpec) -> str:
    effects = ", ".join(
        f"{name} ~ normal({p.normal[0]:g}, {p.normal[1]:g})" for name, p in spec.effects.items() if p.normal
    )
    text = (
        "Participants were fitted together, as drawn from a normal population on each parameter's scale (log for "
        "positive parameters, logit for shares). Each parameter's prior applied to the population's median. "
    )
    text += f"The priors on effects were {effects}. " * bool(effects)
    text += f"These terms were the same in everyone: {', '.join(spec.constant)}. " * bool(spec.constant)
    text += "Items had normal random intercepts on those scales. " * any("|" in name for name in spec.sds)
    text += f"SDs had half-normal priors, with the scales {', '.join(f'{k} {v:g}' for k, v in spec.sds.items())}"
    text += (
        f", and correlations an LKJ({spec.lkj:g}) prior {cite(LKJ)}. "
        if spec.correlations
        else ", and no correlations. "
    )
    return text + (
        f"{spec.chains} chains of generalised Hamiltonian Monte Carlo {cite(GUIDED_HMC)} each gave {spec.draws:,} or "
        "more draws after their warm-up. Estimates are posterior medians, with central 95% intervals."
    )


BAYES = Method[BayesSpec](
    name="bayes",
    summary="Hierarchical Bayes: participants share a population, so that few trials each are enough.",
    uses_priors=True,
    start=lambda spec: Locating(),
    evaluations=lambda spec: spec.chains * (WARM_UP + spec.draws) * _USUAL_EVALUATIONS,
    describe=_describe,
    resolve=_resolve,
    joint=True,
    records=RECORDS,
    columns=("ess", "rhat"),
)
