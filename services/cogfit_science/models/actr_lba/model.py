"""ACT-R retrieval as a linear ballistic accumulator (van der Velde, Sense, Borst & van Rijn, 2021).

The chunk `c`, which gives the correct answer, races the chunk `f`, which gives any error. Each starts at U(0, A) and
climbs to b at a rate whose log is its activation, N(mu, sigma). The latency factor is the mean distance, F = b - A/2,
so that without a range of starts a retrieval takes ACT-R's F e^-activation. The RT is that plus t_er.

`likelihoods.race.lognormal` has an accumulator's density and survivor.
"""

from collections.abc import Mapping
from functools import partial
from typing import Literal

import numpy as np

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.likelihoods.race import starts
from cogfit_science.likelihoods.race.starts import Sketch
from cogfit_science.models.actr_lba import figures
from cogfit_science.models.actr_lba.race import RACE
from cogfit_science.models.choice import choice_model
from cogfit_science.models.learning.spec import LearningSpec
from cogfit_science.models.shared_parameters import LAPSE
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.reporting import references


def _people(mean: float) -> Distribution:
    """People follow the paper's Table 1, but stay 0.1 from zero, so that all have noise and a non-retrieval time."""
    return Distribution(normal=(mean, 0.5), bounds=(0.1, 10) if mean > 0 else (-10, -0.1))


def _activation(name: str, answer: str, mean: float) -> Parameter:
    meaning, prior = f"Mean activation of {answer}", Prior(normal=(mean, 2.5))
    return Parameter(name, meaning, mean, (-20, 20), prior, open_ends=(True, True), population=_people(mean - 0.5))


def _noise(name: str, answer: str, population: Distribution | None = None) -> Parameter:
    meaning, prior = f"Standard deviation of the activation of {answer}", Prior(lognormal=(0.25, 0.75))
    return Parameter(name, meaning, 1, (0.05, 10), prior, link=Link.LOG, open_ends=(False, True), population=population)


PARAMETERS = (
    _activation("mu_c", "the correct answer", 0),
    _activation("mu_f", "a wrong answer", -1),
    _noise("sigma_c", "the correct answer"),
    _noise("sigma_f", "a wrong answer", _people(1.5)),
    Parameter(
        "F",
        "Latency factor, b - A/2, in seconds",
        1,
        (1e-3, 1e3),
        Prior(gamma=(2, 1)),
        fixed=True,
        link=Link.LOG,
        open_ends=(True, True),
        population=_people(1),
    ),
    Parameter(
        "start_range",
        "A / b; 0 is a lognormal race",
        0.5,
        (0, 1),
        Prior(beta=(2, 2)),
        link=Link.SQUARE,
        forks=True,
        median_prior=Prior(beta=(4, 4)),
    ),
    Parameter(
        "t_er",
        "Non-retrieval time, in seconds",
        0.5,
        (0, 60),
        Prior(normal=(0.5, 2)),
        forks=True,
        population=_people(0.75),
    ),
    LAPSE,
)

DERIVED = (
    Derived("A", "Upper end of the starting points", ("F", "start_range")),
    Derived("b", "Threshold", ("F", "start_range")),
    Derived("mu_difference", "mu_c - mu_f", ("mu_c", "mu_f")),
    Derived("speed", "mu_c - ln F", ("mu_c", "F")),
)

TRADE_OFF = TradeOff(
    parameters=("F", "mu_c", "mu_f"),
    direction=(1, 1, 1),
    multiplied=("F",),
    carries=("A", "b"),
    cause="The data cannot tell F, mu_c and mu_f apart: multiplying F by k and adding ln k to both "
    "activations leaves the likelihood as it was.",
    anchors=(
        'Fix F, as the default does: "F": {"fixed": 1}.',
        'Fix one activation and free F: "mu_c": {"fixed": -0.5}, "F": {"free": true}.',
        'Let F differ between conditions while an activation is shared: "F": {"formula": "~ condition"}.',
        "Use the method 'map', whose priors then place all three.",
    ),
)


def _derived() -> int:
    from cogfit_science.models.actr_lba import kernel

    return kernel.derived.address


def _from_sketch(sketch: Sketch, fixed: Mapping[str, float]) -> Floats:
    log_F = np.full(len(sketch.t0), np.log(fixed.get("F", 1)))
    if "F" not in fixed and "mu_c" in fixed:
        log_F = fixed["mu_c"] - sketch.speeds[0]
    elif "F" not in fixed and "mu_f" in fixed:
        log_F = fixed["mu_f"] - sketch.speeds[1]
    rest = sketch.start_range, sketch.t0, sketch.lapse
    return np.array([*sketch.speeds + log_F, *sketch.sigmas, np.exp(log_F), *rest]).T


MODEL = choice_model(
    name="actr_lba",
    summary="ACT-R memory retrieval as a race of two linear ballistic accumulators with lognormal rates.",
    references=(references.VAN_DER_VELDE, references.LBA),
    parameters=PARAMETERS,
    process=RACE,
    starts=partial(starts.draw_starts, "t_er", _from_sketch),
    scales=lambda typical_rt: np.array([1, 1, 0.5, 0.5, 1, 0.5, typical_rt / 4, 0.05]),
    derived=DERIVED,
    derived_kernel=_derived,
    trade_offs=(TRADE_OFF,),
    figures={"race": figures.race},
)


class ActrLbaSpec(LearningSpec):
    name: Literal["actr_lba"]

    def build(self) -> Model:
        return self.with_learning(MODEL)
