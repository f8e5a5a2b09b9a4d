"""The registry of methods."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from cogfit_science.design.settings import resolve_settings
from cogfit_science.inference import powell
from cogfit_science.inference.bayes import method as bayes
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.method import Method
from cogfit_science.inference.optimise import method as optimise
from cogfit_science.models.registry import AnyModel
from cogfit_science.specs.errors import InputError, listed

_ALL: list[Method[Any]] = [optimise.MAP, optimise.ML, bayes.BAYES, powell.RMSE_POWELL]

METHODS: dict[str, Method[Any]] = {method.name: method for method in _ALL}
"""Each takes the spec that bears its name."""

DEFAULT_METHOD = optimise.OptimiseSpec()


def _named(given: Any) -> Any:
    return {"name": DEFAULT_METHOD.name} | given if isinstance(given, dict) else given


AnyMethod = Annotated[
    Annotated[optimise.OptimiseSpec | BayesSpec | powell.PowellSpec, Field(discriminator="name")],
    BeforeValidator(_named),
]


def resolve(model_spec: AnyModel, method_spec: AnyMethod) -> tuple[AnyModel, AnyMethod]:
    """Returns both specs in full, once they are known to suit each other."""
    model, method = model_spec.build(), METHODS[method_spec.name]
    if not method.suits(model):
        suitable = listed(name for name, other in METHODS.items() if other.suits(model))
        raise InputError(f"{method.name} does not suit {model.name}. Choose from {suitable}.", at=("method", "name"))
    if method.joint:
        model = replace(model, parameters=tuple(parameter.in_population for parameter in model.parameters))
    settings = resolve_settings(
        model,
        model_spec.parameters,
        priors=method.uses_priors,
        trade_offs=method.allows_trade_offs,
        shares=method.shares,
        items=True,
    )
    model_spec = model_spec.model_copy(update={"parameters": settings})
    return model_spec, method.complete(method_spec, model_spec.build())
