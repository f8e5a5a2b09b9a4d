"""The sentences of a methods section that describe a model."""

from cogfit_science.design.settings import Setting
from cogfit_science.models.registry import AnyModel
from cogfit_science.reporting.phrases import distribution, joined
from cogfit_science.reporting.references import cite


def describe_model(spec: AnyModel, *, priors: bool = True) -> str:
    built, settings = spec.build(), spec.parameters
    summary = built.summary.rstrip(".")
    summary = summary if summary[1].isupper() else summary[0].lower() + summary[1:]
    text = f"The model was {summary} {cite(*built.references)}"
    options = [
        f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in spec.model_dump(exclude={"name", "parameters", "responses"}).items()
    ]
    text += f", with the settings {joined(options)}." if options else "."
    if free := [_free(name, own, priors) for name, own in settings.items() if own.bounds]:
        text += f" Its free parameters were {joined(free)}."
    if fixed := [
        f"{name} = {own.fixed:g}" + " in the reference cell" * own.varies
        for name, own in settings.items()
        if own.fixed is not None
    ]:
        text += f" It fixed {joined(fixed)}."
    return text


def _free(name: str, setting: Setting, priors: bool) -> str:
    details = [f"formula {setting.formula}"] * setting.varies
    details += [f"prior {distribution(setting.prior)[2:]}"] if priors and setting.prior else []
    return f"{name} ({'; '.join(details)})" if details else name
