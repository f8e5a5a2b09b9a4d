"""Frees the rate of lapses where a study plainly has more of them than the default allows for."""

from collections.abc import Iterable

from cogfit_science.design.settings import Setting
from cogfit_science.inference import registry
from cogfit_science.inference.registry import METHODS, AnyMethod
from cogfit_science.likelihoods.contaminants import has_more_guesses
from cogfit_science.models.registry import AnyModel
from cogfit_science.models.shared_parameters import LAPSE
from cogfit_science.numerics.arrays import Trials
from cogfit_science.trials.spec import Select

FREED = f"More RTs are too fast for a decision than {LAPSE.typical:.0%} of lapses would give, so lapse is estimated."

_LEVEL, _JOINT_LEVEL = 1e-3, 0.05
"""A population's intervals are narrow enough for a few guesses to spoil, and a needless rate costs it only time."""


def with_free_lapse(given: AnyModel, method_spec: AnyMethod, select: Select, each: Iterable[Trials]) -> AnyModel | None:
    """Takes the model as the spec gave it. Returns it resolved with a free lapse, or None to leave it as it is."""
    method = METHODS[method_spec.name]
    # One person's few lapses need a prior to hold them.
    may_free = select.infer_limits and method.uses_priors and LAPSE.name not in given.parameters
    level = _JOINT_LEVEL if method.joint else _LEVEL
    if not (may_free and not given.build().trials.history and has_more_guesses(each, LAPSE.typical, level)):
        return None
    freed = given.model_copy(update={"parameters": given.parameters | {LAPSE.name: Setting(free=True)}})
    return registry.resolve(freed, method_spec)[0]
