"""A model in plain NumPy, beside the compiled one that it restates."""

import numpy as np
import pytest
from scipy import special

from cogfit_science.authoring import Parameter, Prior, plain_model
from cogfit_science.design import resolution
from cogfit_science.design.design import Designer
from cogfit_science.design.settings import Setting, resolve_settings
from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.models.lnr.model import LnrSpec

PARAMETERS = [
    Parameter("wrong", "", -0.4, (-20, 20), Prior(normal=(0, 2))),
    Parameter("gain", "", -0.7, (-20, 20), Prior(normal=(0, 2))),
    Parameter("s", "", 0.5, (0.05, 10), Prior(lognormal=(0, 1))),
]


def density(t, response, answer, wrong, gain, s):
    winner, loser = wrong + gain * (response == answer), wrong + gain * (response != answer)
    z = (np.log(t) - winner) / s
    return np.exp(-z * z / 2) / (np.sqrt(2 * np.pi) * s * t) * special.ndtr((loser - np.log(t)) / s)


def survivor(t, answer, wrong, gain, s):
    return special.ndtr((wrong - np.log(t)) / s) * special.ndtr((wrong + gain - np.log(t)) / s)


def plain(**changes):
    fields = {"parameters": PARAMETERS, "density": density, "sample": None} | changes
    return plain_model(name="plain", summary="", **fields)


def loglik(spec, formulas, trials, named):
    given = {name: Setting(formula=formula) for name, formula in formulas.items()}
    spec = spec.model_copy(update={"parameters": resolve_settings(spec.build(), given, priors=True)})
    design, trials = Designer(resolution.resolve_design(spec, trials)[0])(trials)
    values = design.values_at(named | {"s": 0.4, "s:load": 0.1, "t0": 0.3, "lapse": 0.01})
    total, gradient = evaluate(design.kernels.loglik, values, design.likelihood(trials).data)
    return total, [d for p, d in zip(design.parameters, gradient, strict=True) if p.name[0] in "stl"]


@pytest.mark.parametrize("given_survivor", [None, survivor], ids=["quadrature", "survivor"])
@pytest.mark.parametrize("formulas", [{"s": "~ 1"}, {"s": "~ load"}], ids=["constant", "covariate"])
@pytest.mark.parametrize("observed", ["whole", "deadline", "window"])
def test_it_has_the_likelihood_and_the_gradient_of_the_compiled_model(given_survivor, formulas, observed):
    rng, count = np.random.default_rng(0), 450
    trials = {"rt": rng.uniform(0.25, 1.5, count), "correct": rng.random(count) < 0.8, "load": rng.normal(size=count)}
    if observed == "deadline":
        trials |= {"deadline": np.full(count, 1.2), "rt": np.where(trials["rt"] < 1.2, trials["rt"], np.nan)}
    if observed == "window":
        trials |= {"rt_min": np.full(count, 0.25), "rt_max": np.full(count, 1.5)}
    ours = loglik(plain(survivor=given_survivor)(name="plain"), formulas, trials, {"wrong": -0.4, "gain": -0.7})
    compiled = loglik(LnrSpec(name="lnr"), formulas, trials, {"m": -0.4, "m:match[true]": -0.7})
    assert ours[0] == pytest.approx(compiled[0], rel=1e-8)
    assert ours[1] == pytest.approx(compiled[1], rel=1e-5)


def test_a_density_that_takes_the_wrong_arguments_fails_as_the_model_is_made():
    with pytest.raises(TypeError, match="unexpected keyword argument 'wrong'"):
        plain(density=lambda t, response, answer, m: t)


def test_a_parameter_cannot_take_the_name_of_one_that_is_added():
    with pytest.raises(ValueError, match="distinct parameters besides t0 and lapse"):
        plain(parameters=[Parameter("t0", "", 0.2, (0, 1), Prior(uniform=(0, 1)))])
